//! The parts of plugins that a flow uses, which this program lacks and its service has to add.

use super::needs::nodes;
use flowgraph::contract::NodeKind;
use flowgraph::trigger::Auth;
use flowgraph::{Graph, Node, Value};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Kind,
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
        graphs.into_iter().flat_map(nodes).filter_map(|node| Self::of(&node)).collect()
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
