//! Edges as a draft has them: with or without ports, or malformed.

use flowgraph::node::port_name;
use flowgraph::{Object, Value, object};
use std::fmt;

/// What an edge joins, however it is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ends<'a> {
    pub(crate) from: &'a str,
    pub(crate) from_port: &'a str,
    pub(crate) to: &'a str,
    pub(crate) to_port: &'a str,
}

impl<'a> Ends<'a> {
    /// `None` for an edge that no op on edges would take.
    pub(crate) fn of(edge: &'a Value) -> Option<Self> {
        let port =
            |key: &str| if edge[key].is_null() { Some("main") } else { port_name(&edge[key]) };
        Some(Self {
            from: edge["from"].as_str()?,
            from_port: port("from_port")?,
            to: edge["to"].as_str()?,
            to_port: port("to_port")?,
        })
    }

    /// Whether the edge carries no items, and only lets its target run.
    pub(crate) fn is_gate(self) -> bool {
        self.to_port == "after"
    }

    /// The edge that leaves as this one does and arrives as `next` does.
    pub(crate) fn joined(self, next: Self) -> Self {
        Self { to: next.to, to_port: next.to_port, ..self }
    }

    pub(crate) fn to_value(self) -> Value {
        let port =
            |edge: Object, key, name| if name == "main" { edge } else { edge.with(key, name) };
        let edge = port(object! {"from" => self.from}, "from_port", self.from_port);
        port(edge.with("to", self.to), "to_port", self.to_port).into()
    }
}

impl fmt::Display for Ends<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |node: &str, port| match port {
            "main" => node.to_owned(),
            port => format!("{node}.{port}"),
        };
        write!(f, "{} -> {}", end(self.from, self.from_port), end(self.to, self.to_port))
    }
}
