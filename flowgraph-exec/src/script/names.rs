//! The nodes and tools that a test can name, and what to say of any other name.

use flowgraph::Text;
use flowgraph::node::{ASK_USER, Need, listing, nearest};
use flowgraph_machine::plan::{Flow, NodePlan};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Names<'a> {
    /// By id, what the nodes of the flow and of its sub-flows call, even if they never run.
    nodes: BTreeMap<&'a str, Vec<Need>>,
    /// Those that the flow has.
    tools: BTreeSet<Text>,
    catalog: &'a [Text],
}

fn needs_of(node: &NodePlan) -> impl Iterator<Item = Need> {
    let of_agent = node.agent.iter().flat_map(|agent| agent.setup.needs());
    let of_undo = node.fields.undo.iter().flat_map(|undo| undo.needs());
    node.kind.needs().into_iter().chain(of_agent).chain(of_undo)
}

fn tools_in(needs: &[Need]) -> impl Iterator<Item = &Text> {
    needs.iter().filter_map(|need| match need {
        Need::Tool { name, .. } => Some(name),
        _ => None,
    })
}

/// The section of the mocks that has the replies for a need.
fn section_of(need: &Need) -> Option<&'static str> {
    match need {
        Need::Tool { .. } => Some("tools"),
        Need::Http { .. } => Some("http"),
        Need::Model(_) => Some("model"),
        Need::Code { .. } => Some("code"),
        Need::Memory { .. } | Need::Claims => Some("memory"),
        Need::Plugin { .. } => Some("plugin"),
        _ => None,
    }
}

impl<'a> Names<'a> {
    pub(crate) fn new(flow: &'a Flow, catalog: &'a [Text]) -> Self {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for node in flow.tables().plans.iter().flat_map(|plan| &plan.nodes) {
            nodes.entry(node.id.as_str()).or_default().extend(needs_of(node));
        }
        let tools = nodes.values().flat_map(|needs| tools_in(needs)).cloned().collect();
        Self { nodes, tools, catalog }
    }

    /// Whether the flow has a tool or a node that could take these replies.
    pub(super) fn is_in_flow(&self, section: &str, name: &str) -> bool {
        match section {
            "tools" => self.tools.contains(name),
            _ => self.nodes.contains_key(name) && self.section_fault(section, name).is_none(),
        }
    }

    fn all_tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().chain(self.catalog).map(Text::as_str)
    }

    /// Set if no node has this id.
    pub(crate) fn node_fault(&self, id: &str) -> Option<String> {
        if self.nodes.contains_key(id) {
            return None;
        }
        let callers = self.nodes.iter().filter(|(_, needs)| tools_in(needs).any(|it| *it == id));
        let callers: Vec<_> = callers.map(|(id, _)| *id).collect();
        let advice = match nearest(id, self.nodes.keys().copied()) {
            _ if !callers.is_empty() => {
                format!("that is a tool, so name the node that calls it: {}", listing(callers))
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("its nodes are {}", listing(self.nodes.keys())),
        };
        Some(format!("the flow has no node `{id}`; {advice}"))
    }

    /// Set if neither the flow nor the host has such a tool.
    pub(crate) fn tool_fault(&self, name: &str) -> Option<String> {
        if self.all_tools().any(|tool| tool == name) {
            return None;
        }
        let of_node = self.nodes.get(name).map(Vec::as_slice).unwrap_or_default();
        let advice = match nearest(name, self.all_tools()) {
            _ if name == ASK_USER => "an agent's question takes one of its `answers`".into(),
            _ if tools_in(of_node).next().is_some() => {
                format!("that is a node, so name its tool: {}", listing(tools_in(of_node)))
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "its tools are {}. To name one that it does not use, add that to `contracts`",
                listing(&self.tools)
            ),
        };
        Some(format!("the flow has no tool `{name}`; {advice}"))
    }

    /// Set if no node has this id, or if that node makes no calls of its own.
    pub(crate) fn caller_fault(&self, id: &str) -> Option<String> {
        let calls = |needs: &Vec<Need>| needs.iter().any(|need| section_of(need).is_some());
        let Some(needs) = self.nodes.get(id) else { return self.node_fault(id) };
        (!calls(needs)).then(|| {
            let callers = self.nodes.iter().filter(|(_, needs)| calls(needs)).map(|(id, _)| id);
            format!("`{id}` makes no calls of its own; the nodes that do are {}", listing(callers))
        })
    }

    /// Set if the node with this id makes no call that a section of the mocks answers.
    pub(super) fn section_fault(&self, section: &str, id: &str) -> Option<String> {
        let needs = self.nodes.get(id).filter(|_| section != "answers")?;
        let own: BTreeSet<_> = needs.iter().filter_map(section_of).collect();
        let advice = match (own.iter().find(|own| **own != "tools"), tools_in(needs).next()) {
            _ if own.contains(section) => return None,
            (Some(own), _) => format!("put its replies under `{own}`"),
            (None, Some(tool)) => format!("put its replies under `tools.{tool}`"),
            (None, None) => "to replace what it emits, pin it".into(),
        };
        Some(format!("`{id}` makes no such call; {advice}"))
    }
}
