use crate::model::{Model, NodeModel, Read};
use crate::shapes::Inferred;
use crate::validator::Validator;
use flowgraph::capability::ToolContract;
use flowgraph::node::{Need, nearest};
use flowgraph::{Graph, Value};

/// What a [`Rule`](crate::Rule) sees: one graph, which may be a sub-flow, and what the host has.
pub struct Context<'a> {
    pub(crate) model: &'a Model,
    pub(crate) flows: &'a [Model],
    pub(crate) reads: &'a [Read<'a>],
    pub(crate) shapes: &'a Inferred,
    pub(crate) validator: &'a Validator,
}

impl Context<'_> {
    /// The graph, faults and all.
    pub fn graph(&self) -> &Graph {
        &self.model.graph
    }

    /// Whether the graph is a sub-flow of the one being validated.
    pub fn is_sub_flow(&self) -> bool {
        self.model.origin.is_some()
    }

    /// A tool's contract, if the catalog has it.
    pub fn contract(&self, tool: &str) -> Option<&ToolContract> {
        self.validator.catalog.as_ref()?.get(tool)
    }

    /// What is known of the items that reach a node, as a JSON Schema.
    pub fn input_schema(&self, node: &str) -> Option<Value> {
        Some(self.shapes.nodes[self.model.find(node)?].input.to_schema())
    }

    /// The contract of the tool that a `tool_call` node names.
    pub(crate) fn contract_of(&self, node: &NodeModel) -> Option<&ToolContract> {
        node.tool().and_then(|tool| self.contract(tool))
    }

    /// Whether a node can change anything outside the engine. Memory and dedup keys are inside.
    pub(crate) fn is_write(&self, node: &NodeModel) -> bool {
        let is_outside = |need: &&Need| !matches!(need, Need::Claims | Need::Memory { .. });
        node.needs.iter().filter(is_outside).any(|need| self.writes(need))
    }

    /// Whether a call of this need can change anything. When unsure, it can.
    pub(crate) fn writes(&self, need: &Need) -> bool {
        match need {
            Need::Tool { name, .. } => self
                .contract(name)
                .is_none_or(|tool| tool.effect() != flowgraph::capability::Effect::Read),
            Need::Http { writes, .. } | Need::Memory { writes } | Need::Plugin { writes } => {
                *writes
            }
            Need::Code { language } => *language != "javascript",
            Need::Model(_) | Need::Artifacts => false,
            Need::Toolkit(_) | Need::Profile(_) => true,
            Need::Claims | Need::Flow(_) | Need::Inline(_) => true,
        }
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("graph", self.graph()).finish_non_exhaustive()
    }
}

/// The nearest of the names, and the help for a misspelt one: that name, or else `otherwise`.
pub(crate) fn suggest<'a>(
    word: &str,
    names: impl IntoIterator<Item = &'a str>,
    otherwise: impl FnOnce() -> String,
) -> (Option<&'a str>, String) {
    let near = nearest(word, names);
    (near, near.map_or_else(otherwise, did_you_mean))
}

pub(crate) fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}
