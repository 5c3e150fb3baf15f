//! The parts of plugins that a flow uses, which this program lacks and its service has to add.

use super::needs::{inline_graph, nodes};
use flowgraph::contract::NodeKind;
use flowgraph::node::{Kinds, Problem, Reader, SyntaxFault};
use flowgraph::trigger::Auth;
use flowgraph::{Graph, Node, Value, Vocabulary};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Kind,
    Function,
    Source,
    Verifier,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) struct PluginPart {
    #[serde(rename = "type")]
    sort: Sort,
    name: String,
}

impl PluginPart {
    /// The codes of the findings that only say that such a part is missing.
    pub(crate) const CODES: [&str; 3] = ["unknown_kind", "unknown_source", "unknown_verifier"];

    pub(crate) fn all_in<'a>(graphs: impl IntoIterator<Item = &'a Graph>) -> BTreeSet<Self> {
        let mut parts = BTreeSet::new();
        for graph in graphs {
            parts.extend(nodes(graph).iter().filter_map(Self::of));
            parts.extend(Self::functions_in(graph));
        }
        parts
    }

    /// Of each binding, the first function that neither jq nor its flow has.
    fn functions_in(graph: &Graph) -> Vec<Self> {
        let mut reader = Reader::of_flow(&Vocabulary::default(), &graph.as_object()["settings"]);
        let mut parts = Vec::new();
        for node in graph.nodes() {
            if let Some(inner) = inline_graph(&node) {
                parts.extend(Self::functions_in(&inner));
            } else if let Some(kind) = Kinds::builtin().get(node.kind()) {
                (kind.read)(node.config(), &mut reader);
            }
        }
        for fault in reader.faults {
            if let Problem::Syntax(error) = &fault.problem
                && let SyntaxFault::Undefined { name, .. } = &error.fault
                && !name.starts_with('$')
            {
                parts.push(Self { sort: Sort::Function, name: name.to_string() });
            }
        }
        parts
    }

    fn of(node: &Node) -> Option<Self> {
        let config = node.config();
        let (sort, name) = match node.kind() {
            "trigger" if config["on"] == "source" => (Sort::Source, config["source"].as_str()?),
            "trigger" => {
                let auth = config["auth"].as_str();
                (Sort::Verifier, auth.filter(|name| Auth::named(name) == Auth::Plugin)?)
            }
            kind if !kind.is_empty() && NodeKind::named(kind).is_none() => (Sort::Kind, kind),
            _ => return None,
        };
        Some(Self { sort, name: name.into() })
    }
}

/// One line, whatever the name holds, since it goes into a comment of Rust.
impl std::fmt::Display for PluginPart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (what, method) = match self.sort {
            Sort::Kind => ("node kind", "Engine::with_kind"),
            Sort::Function => ("jq function", "Engine::with_function"),
            Sort::Source => ("trigger source", "Flows::with_source"),
            Sort::Verifier => ("webhook verifier", "Flows::with_verifier"),
        };
        write!(f, "the {what} {}, with `{method}`", Value::from(self.name.as_str()))
    }
}

/// A section of the README, if there are any parts.
pub(super) fn readme(parts: &BTreeSet<PluginPart>) -> String {
    if parts.is_empty() {
        return String::new();
    }
    let list: String = parts.iter().map(|part| format!("- {part}\n")).collect();
    format!(
        "\nThe flow uses plugins, so the service does not start until you have put their crates in \
         `Cargo.toml`, and added\nthese in `src/main.rs`:\n\n{list}"
    )
}

/// Comments for `main.rs`.
pub(super) fn comments(parts: &BTreeSet<PluginPart>) -> String {
    parts.iter().map(|part| format!("    // Add {part}.\n")).collect()
}
