//! A flow in the making.

use crate::{Format, Imported, functions};
use flowgraph::{Diagnostic, Edge, Graph, Node, Object, Value, object};
use std::collections::HashMap;

/// An expression that fails if it is reached.
pub(crate) const UNTRANSLATED: &str = "untranslated_expression";
/// A node or option that fails if it is reached.
pub(crate) const UNSUPPORTED: &str = "unsupported";
/// A secret that was not copied. Its node fails if it is reached.
pub(crate) const SECRET: &str = "secret_left_out";
/// Something with no effect here.
pub(crate) const IGNORED: &str = "ignored";
/// Something that runs, but not quite as it did.
pub(crate) const DIFFERS: &str = "behaviour_differs";
pub(crate) const ORDER: &str = "execution_order";
/// Something that the host has to supply.
pub(crate) const SETUP: &str = "needs_setup";
/// A mocked run that does not complete.
pub(crate) const MOCKED_RUN: &str = "mocked_run_incomplete";

const LONGEST_ID: usize = 48;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Port {
    pub(crate) node: String,
    pub(crate) name: String,
}

impl Port {
    pub(crate) fn new(node: &str, name: &str) -> Self {
        Self { node: node.into(), name: name.into() }
    }

    pub(crate) fn main(node: &str) -> Self {
        Self::new(node, "main")
    }

    pub(crate) fn to(&self, node: &str) -> Edge {
        let edge = Edge::new(&*self.node, node);
        if self.name == "main" { edge } else { edge.with_source_port(&*self.name) }
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) name: Option<String>,
    pub(crate) inputs: Object,
    pub(crate) settings: Object,
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) ids: Object,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) zone: Option<String>,
    /// Whether the flow runs, but cannot do its job until a person has changed it.
    pub(crate) needs_edit: bool,
    /// Each id, and the last number that was tried behind it.
    taken: HashMap<String, usize>,
}

/// A name in lower case, with `_` for all that an id cannot have.
pub(crate) fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    slug.truncate(LONGEST_ID);
    if slug.starts_with(|c: char| c.is_ascii_digit()) { format!("n{slug}") } else { slug }
}

/// A node whose id is given later.
pub(crate) fn node(kind: &str) -> Node {
    Node::new("", kind)
}

pub(crate) trait SetSome {
    /// Sets a key of the config, if there is a value.
    fn set_some(self, key: &str, value: Option<impl Into<Value>>) -> Self;
}

impl SetSome for Node {
    fn set_some(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with_config(key, value),
            None => self,
        }
    }
}

pub(crate) fn transform(code: impl std::fmt::Display) -> Node {
    node("transform").with_config("value", crate::jq::program(code))
}

impl Draft {
    /// An id that no other node has: this one, if it is free.
    pub(crate) fn reserve(&mut self, wanted: &str) -> String {
        let mut id = wanted.to_owned();
        while self.taken.contains_key(&id) {
            let tried = self.taken.entry(wanted.into()).or_default();
            *tried += 1;
            id = format!("{wanted}_{}", *tried + 1);
        }
        self.taken.insert(id.clone(), 0);
        id
    }

    /// Adds a node behind these ports, and gives its `main`.
    pub(crate) fn add(&mut self, id: &str, node: Node, from: &[Port]) -> Port {
        self.nodes.push(node.with_field("id", id));
        self.edges.extend(from.iter().map(|port| port.to(id)));
        Port::main(id)
    }

    /// `node` and `field` may be empty.
    pub(crate) fn warn(&mut self, code: &str, node: &str, field: &str, message: impl Into<String>) {
        let warning = Diagnostic::warning(code, message);
        let warning = if node.is_empty() { warning } else { warning.with_node(node) };
        self.diagnostics.push(if field.is_empty() { warning } else { warning.with_field(field) });
    }

    /// A name for the connection with a webhook's token, which other flows do not share by chance.
    pub(crate) fn webhook_connection(&self, id: &str) -> String {
        match slug(self.name.as_deref().unwrap_or_default()).as_str() {
            "" => id.into(),
            flow => format!("{flow}_{id}"),
        }
    }

    /// Names the tool and the connection that a call needs, on the node that makes the call.
    pub(crate) fn warn_of_needs(&mut self, id: &str, call: &Node, field: &str, remark: &str) {
        let config = call.config();
        let message = match (config["tool"].as_str(), config["connection"].as_str()) {
            _ if call.as_object()["disabled"] == true || call.kind() == "trigger" => return,
            (Some(tool), Some(connection)) => format!(
                "the host must supply the tool `{tool}` and its connection `{connection}`{remark}"
            ),
            (Some(tool), None) => format!("the host must supply the tool `{tool}`{remark}"),
            (None, Some(connection)) => {
                format!("set up `[connections.http.{connection}]` in the config file")
            }
            (None, None) => return,
        };
        self.warn(SETUP, id, field, message);
    }

    pub(crate) fn into_graph(mut self) -> (Graph, Object, Vec<Diagnostic>) {
        let configs = self.nodes.iter().map(Node::config);
        let functions = functions::needed(configs, self.zone.as_deref().unwrap_or("UTC"));
        let is_scheduled = self
            .nodes
            .iter()
            .any(|it| it.config().get("cron").is_some() && it.config()["timezone"].is_null());
        if self.zone.is_none()
            && (is_scheduled || functions.iter().any(|it| it.starts_with("def zone:")))
        {
            let message =
                "the flow names no time zone, so times are in UTC; n8n took its server's zone";
            self.warn(DIFFERS, "", "settings.timezone", message);
        }
        self.settings.extend((!functions.is_empty()).then_some(("functions", functions)));
        let mut graph = object! {"format" => 1};
        graph.extend(self.name.map(|name| ("name", name)));
        graph.extend((!self.inputs.is_empty()).then_some(("inputs", self.inputs)));
        graph.extend([("nodes", Value::from(self.nodes)), ("edges", self.edges.into())]);
        graph.extend((!self.settings.is_empty()).then_some(("settings", self.settings)));
        (graph.into(), self.ids, self.diagnostics)
    }

    pub(crate) fn finish(self, format: Format) -> Imported {
        let runnable = !self.needs_edit;
        let (graph, ids, diagnostics) = self.into_graph();
        Imported { format, graph, ids, diagnostics, runnable }
    }
}
