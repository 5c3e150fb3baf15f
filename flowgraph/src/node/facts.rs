//! What a kind states about itself, so that nothing else needs to know it by name.

use crate::{Graph, Schema, Text};

/// The part that a kind plays in the structure of a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A run starts at it. It has no input port and no port `error`.
    Start,
    /// It works on the items that reach it.
    Plain,
    /// It holds a conversation with a model, which may call the `tools` and `toolkits` of its
    /// config. It can be a flow's planner, and another agent can go on with its conversation.
    Agent,
    /// A loop in which each pass gets what the last one fed back.
    Repeat,
    /// A loop in which each pass gets a batch of the input. What is fed back leaves by `done`.
    Iterate,
    /// It ends its flow, and its input is then the flow's output.
    End,
}

impl Role {
    /// Whether it has the ports `body` and `done`, and cycles close on it.
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Repeat | Self::Iterate)
    }
}

/// How the items that leave a node relate to those that came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemFlow {
    /// Each item gives a result, or is passed on.
    Mapped,
    /// A test of each item passes it on or drops it.
    Filtered,
    /// A test of each item chooses its port.
    Routed,
    /// A person chooses the port of each item.
    Reviewed,
    /// Items are dropped for their place among the others, as repeats are.
    Thinned,
    /// One item becomes its parts.
    Split,
    /// Several items become one, which descends from them all.
    Combined,
}

/// Where the values that a node emits come from. A dry run has to make up all but the first two.
#[derive(Clone, Copy, Debug)]
pub enum ResultSource<'a> {
    /// Its input and its bindings.
    Computed,
    /// The flow that it runs.
    SubFlow,
    /// The tool of this name, whose contract may have a schema.
    Tool(&'a Text),
    /// Outside the run, and they fit this schema.
    Schema(&'a Schema),
    /// Outside the run, under keys that the kind itself sets.
    FixedKeys,
    /// Outside the run, and they can be anything.
    Unknown,
}

/// Something that a node needs from the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// A tool.
    Tool {
        /// Its name.
        name: Text,
        /// The connection that it is called with.
        connection: Option<Text>,
    },
    /// HTTP.
    Http {
        /// Whether a request may be more than a read.
        writes: bool,
        /// The connection that requests are sent with.
        connection: Option<Text>,
    },
    /// The running of code.
    Code {
        /// Its language.
        language: Text,
    },
    /// Memory between runs.
    Memory {
        /// Whether the node changes it.
        writes: bool,
    },
    /// The recorded work of the node's own kind, which a plugin has added.
    Plugin {
        /// Whether that is more than a read.
        writes: bool,
    },
    /// The model of this name, or the host's default.
    Model(Option<Text>),
    /// A store of artifacts.
    Artifacts,
    /// A toolkit that was not found.
    Toolkit(Text),
    /// A profile that was not found.
    Profile(Text),
    /// Claims on dedup keys, which last between runs.
    Claims,
    /// The stored flow with this id.
    Flow(Text),
    /// A flow that is written in the node's config.
    Inline(Graph),
}
