//! What a run may spend, and what it has.

use super::Outcome;
use flowgraph::capability::{CallKind, Usage};
use flowgraph::node::BudgetFields;
use flowgraph::{Failure, Text, Value};
use serde::{Deserialize, Serialize};

/// The most that a run may spend, with its loops and sub-flows. A call past it does not go out, and
/// fails with `budget_exceeded`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Budget {
    tokens: Option<u64>,
    model_calls: Option<u64>,
    tool_calls: Option<u64>,
}

crate::saved!(struct Budget { tokens, model_calls, tool_calls });

impl Budget {
    /// No bound on anything.
    pub fn new() -> Self {
        Self::default()
    }

    /// No model call starts once so many tokens were sent and received. Calls in flight finish.
    pub fn tokens(self, most: u64) -> Self {
        Self { tokens: Some(most), ..self }
    }

    /// Bounds the attempts of model calls.
    pub fn model_calls(self, most: u64) -> Self {
        Self { model_calls: Some(most), ..self }
    }

    /// Bounds the attempts of tool calls, by agents and by `tool_call` nodes.
    pub fn tool_calls(self, most: u64) -> Self {
        Self { tool_calls: Some(most), ..self }
    }

    /// The lower of each bound.
    pub(crate) fn within(self, flow: Option<&BudgetFields>) -> Self {
        let Some(flow) = flow else { return self };
        let least = |ours: Option<u64>, its: Option<flowgraph::node::Count>| {
            ours.into_iter().chain(its.map(|count| count.0 as u64)).min()
        };
        Self {
            tokens: least(self.tokens, flow.tokens),
            model_calls: least(self.model_calls, flow.model_calls),
            tool_calls: least(self.tool_calls, flow.tool_calls),
        }
    }

    pub(crate) fn bounds_tokens(&self) -> bool {
        self.tokens.is_some()
    }

    pub(crate) fn has_one_model_call_left(&self, spent: &Spending) -> bool {
        self.model_calls == Some(spent.model_calls + 1)
    }

    /// Why one more call of this kind may not start.
    pub(crate) fn refusal(&self, spent: &Spending, kind: CallKind) -> Option<Failure> {
        let used = |key, most: Option<u64>, spent| Some((key, most.filter(|most| spent >= *most)?));
        let (key, most) = match kind {
            CallKind::Tool => used("tool_calls", self.tool_calls, spent.tool_calls),
            CallKind::Model => used("model_calls", self.model_calls, spent.model_calls)
                .or_else(|| used("tokens", self.tokens, spent.tokens())),
            _ => None,
        }?;
        let message = format!("the budget of {most} `{key}` is used up; raise it or ask for less");
        Some(Failure::new("budget_exceeded", message))
    }
}

/// What a run or one node has spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spending {
    input_tokens: u64,
    output_tokens: u64,
    model_calls: u64,
    tool_calls: u64,
}

crate::saved!(struct Spending { input_tokens, output_tokens, model_calls, tool_calls });

impl Spending {
    /// The tokens that were sent to models.
    pub fn input_tokens(&self) -> u64 {
        self.input_tokens
    }

    /// The tokens that came from models.
    pub fn output_tokens(&self) -> u64 {
        self.output_tokens
    }

    /// Both.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The attempts of model calls.
    pub fn model_calls(&self) -> u64 {
        self.model_calls
    }

    /// The attempts of tool calls.
    pub fn tool_calls(&self) -> u64 {
        self.tool_calls
    }

    pub(crate) fn of_call(kind: CallKind) -> Self {
        let one = |of| u64::from(kind == of);
        Self {
            model_calls: one(CallKind::Model),
            tool_calls: one(CallKind::Tool),
            ..Self::default()
        }
    }

    pub(crate) fn of_tokens(usage: Usage) -> Self {
        let (input_tokens, output_tokens) = (usage.input_tokens(), usage.output_tokens());
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.model_calls += more.model_calls;
        self.tool_calls += more.tool_calls;
    }
}

/// What a run has spent. As JSON it is the total, with `nodes`.
#[derive(Clone, Debug, Default, Eq, Serialize)]
pub struct RunUsage {
    #[serde(flatten)]
    total: Spending,
    /// Sorted by name.
    #[serde(serialize_with = "as_map")]
    nodes: Vec<(Text, Spending)>,
    /// The total when the run was resumed, or last gave an outcome.
    #[serde(skip)]
    earlier: Spending,
}

/// How often a run was resumed makes no difference.
impl PartialEq for RunUsage {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
    }
}

impl RunUsage {
    /// Over the whole run.
    pub fn total(&self) -> Spending {
        self.total
    }

    /// What has been added to the total since the run was resumed, or last gave an outcome.
    pub fn added(&self) -> Spending {
        let (total, earlier) = (self.total, self.earlier);
        Spending {
            input_tokens: total.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: total.output_tokens.saturating_sub(earlier.output_tokens),
            model_calls: total.model_calls.saturating_sub(earlier.model_calls),
            tool_calls: total.tool_calls.saturating_sub(earlier.tool_calls),
        }
    }

    /// Of one node, over all its items and passes. A node of an inline sub-flow is `parent.node`,
    /// and one of a stored sub-flow `flow/node`.
    pub fn node(&self, node: &str) -> Spending {
        let place = self.nodes.binary_search_by(|(own, _)| own.as_str().cmp(node));
        place.map(|place| self.nodes[place].1).unwrap_or_default()
    }

    /// Each node that has called a model or a tool, by name.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, Spending)> {
        self.nodes.iter().map(|(node, spent)| (node.as_str(), *spent))
    }

    pub(crate) fn of(mut nodes: Vec<(Text, Spending)>) -> Self {
        let mut total = Spending::default();
        nodes.iter().for_each(|(_, spent)| total.add(*spent));
        nodes.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self { total, nodes, earlier: Spending::default() }
    }
}

impl Outcome {
    /// Leaves what was spent `earlier` out of [`RunUsage::added`].
    #[doc(hidden)]
    #[must_use]
    pub fn after_spending(mut self, earlier: Spending) -> Self {
        self.usage.earlier = earlier;
        self
    }
}

/// The tokens of one model call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UsageRecord {
    id: Text,
    node: Text,
    model: Option<Text>,
    #[serde(flatten)]
    tokens: Usage,
}

impl UsageRecord {
    /// From a model's reply, or the details of its failure. `None` if that reports no tokens.
    #[doc(hidden)]
    pub fn of(id: Text, node: &str, report: &Value) -> Option<Self> {
        let reply = flowgraph::capability::ModelReply::from(report.as_object()?.clone());
        let (model, tokens) = (reply.model().map(Text::from), reply.usage());
        (tokens != Usage::default()).then(|| Self { id, node: node.into(), model, tokens })
    }

    /// The same wherever this usage is reported, and for no other.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id of the node that called.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The model that answered, if the host has said.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// What the model has reported.
    pub fn tokens(&self) -> Usage {
        self.tokens
    }
}

fn as_map<S: serde::Serializer>(
    nodes: &[(Text, Spending)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(nodes.iter().map(|(node, spent)| (node, spent)))
}
