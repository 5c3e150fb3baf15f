//! What the agents of a run share: context, sealed plans, conversations and handoffs.
//!
//! An agent leaves its conversation and its handoff in lineage slots of its own, so each later item
//! finds those that it descends from.

use crate::machine::tree::flow_run::FlowRun;
use crate::machine::tree::list::Item;
use crate::machine::tree::node_context::{NodeContext, check_value};
use crate::plan::lineage::Ancestor;
use crate::plan::{NodePlan, Plan};
use flowgraph::capability::ArtifactRef;
use flowgraph::node::{
    AgentSetup, ArgumentTest, Environment, Evaluator, Expected, MAIN, Name, Prose, Scope, Team,
    Verdict, Work,
};
use flowgraph::{Failure, Limits, Object, Text, Value};
use std::sync::Arc;

/// What all agents of a flow run are told.
#[derive(Clone, Default)]
pub(crate) struct Briefing {
    pub(crate) context: Option<Text>,
    /// The packets of the flows around it.
    outer_packets: Vec<Value>,
    /// Those of the item that started it.
    handoffs: Vec<Value>,
    /// That of its own planner, once there is one.
    packet: Option<Value>,
    /// The `args` of a grant's test, while that is evaluated.
    pub(crate) tested_args: Value,
}

crate::saved!(struct Briefing { context, outer_packets, handoffs, packet, tested_args });

impl FlowRun {
    /// Whether Plan then Execute lets the node only read.
    pub(crate) fn holds_back(&self, plan: &Plan, node: &NodePlan) -> bool {
        plan.has_planner() && !(node.after_planner && self.briefing.packet.is_some())
    }

    fn packets(&self, node: &NodePlan) -> Vec<Value> {
        let own = self.briefing.packet.iter().filter(|_| node.after_planner);
        self.briefing.outer_packets.iter().chain(own).cloned().collect()
    }

    /// The briefing of a sub-flow that `node` starts, whose own context is `own`.
    pub(crate) fn brief_child(
        &self,
        node: &NodePlan,
        handoffs: Vec<Value>,
        own: Option<Text>,
    ) -> Briefing {
        let context = match (&self.briefing.context, own) {
            (Some(outer), Some(own)) => Some(format!("{outer}\n\n{own}").into()),
            (outer, own) => own.or_else(|| outer.clone()),
        };
        Briefing { context, outer_packets: self.packets(node), handoffs, ..Briefing::default() }
    }
}

struct Inputs<'a>(Value, Option<&'a Environment>);

impl Scope for Inputs<'_> {
    fn environment(&self) -> Option<&Environment> {
        self.1
    }

    fn item(&self) -> &Value {
        &self.0
    }

    fn lookup(&self, _: &Name) -> Result<Value, Failure> {
        Ok(self.0.clone())
    }
}

/// What `settings.context` gives for these inputs, in a run or before one.
pub fn context_of(
    plan: &Plan,
    inputs: &Object,
    limits: &Limits,
    environment: Option<&Environment>,
) -> Result<Option<Text>, Failure> {
    let Some(context) = plan.settings.as_ref().and_then(|settings| settings.context.as_ref())
    else {
        return Ok(None);
    };
    let (scope, on_value) = (&Inputs(inputs.clone().into(), environment), &mut |_: &_, _: &_| {});
    let value = context.binding.eval(&mut Evaluator { scope, limits, on_value })?;
    let null =
        || Failure::new("null_binding", "`settings.context` is null; give the input that it reads");
    Ok(Some(Prose::convert(&value).ok_or_else(null)?.0))
}

/// The artifacts that a value refers to, at any depth.
fn artifacts_in(value: &Value, found: &mut Vec<ArtifactRef>) {
    found.extend(ArtifactRef::from_value(value));
    let inner = value.elements().iter().chain(value.members().map(|(_, member)| member));
    inner.for_each(|inner| artifacts_in(inner, found));
}

impl Team for NodeContext<'_> {
    fn setup(&self) -> Arc<AgentSetup> {
        self.around.node.agent.as_ref().map(|agent| agent.setup.clone()).unwrap_or_default()
    }

    fn context(&self) -> Option<Text> {
        self.flow_run.briefing.context.clone()
    }

    fn packets(&self) -> Vec<Value> {
        self.flow_run.packets(self.around.node)
    }

    /// An item counts only for handoffs that this run has made, so outside data cannot forge one.
    fn handoffs(&mut self) -> Vec<Value> {
        if self.shared.agents.handoffs.is_empty() {
            return Vec::new();
        }
        let (lineage, plan, mut held) = (self.joint(), self.around.plan, Vec::new());
        let inherited = plan.handoffs.iter().flat_map(|slot| lineage.gathered(*slot, plan.height));
        (0..self.count()).for_each(|index| artifacts_in(self.item(index), &mut held));
        let held =
            held.iter().filter_map(|artifact| self.shared.agents.handoffs.get(artifact.id()));
        self.flow_run.briefing.handoffs.iter().chain(inherited).chain(held).cloned().collect()
    }

    fn earlier(&mut self) -> Result<Value, Failure> {
        let Some(slot) = self.around.node.agent.as_ref().and_then(|agent| agent.continues) else {
            return Ok(Value::Null);
        };
        match self.joint().get(slot, self.around.plan.height) {
            Ancestor::None => Ok(Value::Null),
            Ancestor::One(left) => Ok(left.clone()),
            Ancestor::Several => Err(Failure::new(
                "ambiguous_item",
                "this item descends from several conversations of the node in `continue_from`",
            )),
        }
    }

    fn has_messages(&self) -> bool {
        self.shared.agents.messages.unread.contains_key(&(self.id, self.unit))
    }

    fn take_messages(&mut self) -> Vec<Text> {
        self.shared.agents.messages.unread.remove(&(self.id, self.unit)).unwrap_or_default().1
    }

    fn take_verdicts(&mut self) -> Vec<Verdict> {
        std::mem::take(&mut self.shared.agents.verdicts)
    }

    fn test_arguments(&mut self, test: &ArgumentTest, args: &Value) -> Result<bool, Failure> {
        self.flow_run.briefing.tested_args = args.clone();
        let holds = test.0.get(self, 0);
        self.flow_run.briefing.tested_args = Value::Null;
        holds
    }

    fn is_last_model_call(&self) -> bool {
        self.flow_run.budget.has_one_model_call_left(&self.flow_run.spent)
    }

    fn conclude(
        &mut self,
        item: Value,
        conversation: Value,
        handoff: Value,
    ) -> Result<(), Failure> {
        let (node, mut lineage) = (self.around.node, self.joint());
        let Some(agent) = &node.agent else { return Ok(()) };
        check_value(&item, &self.around.flow.limits)?;
        let saved = ArtifactRef::from_value(&handoff["artifact"]);
        let handoff =
            Value::from(handoff.as_object().map(|note| note.clone().with("node", &node.id)));
        self.shared.agents.handoffs.extend(saved.map(|saved| (saved.id().into(), handoff.clone())));
        let (height, passes) =
            (self.around.plan.height, &self.around.passes[self.node_run.pass].path);
        if let Some(slot) = agent.conversation {
            lineage = lineage.marked(slot, height, &conversation, passes);
        }
        if let Some(slot) = agent.handoff.filter(|_| !handoff.is_null()) {
            lineage = lineage.gathering(slot, height, handoff, passes);
        }
        self.push(MAIN, Item { value: item.clone(), lineage })?;
        if agent.setup.is_planner {
            self.flow_run.briefing.packet = Some(item);
        }
        Ok(())
    }
}
