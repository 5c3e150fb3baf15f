use super::fields::port_name;
use crate::{Text, object};
use flowgraph_value::record;

record! {
    /// A connection from an output port of one node to an input port of another.
    Edge
}

impl Edge {
    /// An edge between the `main` ports of two nodes.
    pub fn new(from: impl Into<Text>, to: impl Into<Text>) -> Self {
        Self(object! {"from" => from.into(), "to" => to.into()})
    }

    /// Leaves by another port, such as `true` or `error`.
    #[must_use]
    pub fn with_source_port(self, port: impl Into<Text>) -> Self {
        Self(self.0.with("from_port", port.into()))
    }

    /// Arrives at another port, such as `left` or `after`.
    #[must_use]
    pub fn with_target_port(self, port: impl Into<Text>) -> Self {
        Self(self.0.with("to_port", port.into()))
    }

    /// The id of the node that the edge leaves.
    pub fn source(&self) -> &str {
        self.0["from"].as_str().unwrap_or_default()
    }

    /// The port that the edge leaves by.
    pub fn source_port(&self) -> &str {
        port_name(&self.0["from_port"]).unwrap_or("main")
    }

    /// The id of the node that the edge reaches.
    pub fn target(&self) -> &str {
        self.0["to"].as_str().unwrap_or_default()
    }

    /// The port that the edge reaches.
    pub fn target_port(&self) -> &str {
        port_name(&self.0["to_port"]).unwrap_or("main")
    }
}
