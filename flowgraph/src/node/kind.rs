use super::{Reply, Shapes, Step, Work};
use crate::config::Field;
use crate::shape::Shape;
use crate::{Failure, Graph, Text, Value};
use std::borrow::Cow;

/// The first output port of a kind.
pub const MAIN: usize = 0;
/// The ports of `loop` and `for_each`.
pub const BODY: usize = 0;
pub const DONE: usize = 1;

pub type Ports = Vec<Cow<'static, str>>;

/// What is known of a kind without a valid config.
pub trait Declared: Field + Kind {
    const NAME: &'static str;
    /// A config that works, as JSON.
    const EXAMPLE: &'static str;
    /// What it emits, in words.
    const EMITS: &'static str = "its input items";
    /// The input ports that it can have, less `after`.
    const INPUTS: &'static [&'static str] = &["main"];
    const OUTPUTS: &'static [&'static str] = &["main"];
    /// Whether the kind works on its whole input at once, whatever `execution` says.
    const WHOLE_LIST: bool = false;

    /// The output ports in contract order, less `error`. `None` if a faulty config hides them.
    fn outputs(_config: &Value) -> Option<Ports> {
        Some(Self::OUTPUTS.iter().map(|port| Cow::Borrowed(*port)).collect())
    }

    /// The input ports, less `after`. `None` if a faulty config hides them.
    fn inputs(_config: &Value) -> Option<&'static [&'static str]> {
        Some(Self::INPUTS)
    }
}

/// What a node does. It reads no clock and does no I/O: it asks for both through [`Step::Act`].
pub trait Kind: std::any::Any + std::fmt::Debug + Send + Sync {
    /// Starts on one unit of work. What it emitted is dropped if it fails.
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure>;

    /// Goes on when all actions of the last step have ended. By default, emits their results.
    fn resume(
        &self,
        work: &mut dyn Work,
        _state: Value,
        replies: Vec<Reply>,
    ) -> Result<Step, Failure> {
        for reply in replies {
            work.emit(MAIN, reply?)?;
        }
        Ok(Step::Done)
    }

    /// Goes on at a retry, with the state of the step that failed.
    fn revive(&self, work: &mut dyn Work, _state: Value) -> Result<Step, Failure> {
        self.start(work)
    }

    /// What the items of an output port other than `error` are. By default, those of its input.
    fn shape(&self, shapes: &dyn Shapes, _port: usize) -> Shape {
        shapes.input()
    }

    /// What the node needs from the host.
    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    /// Whether the node also works when it is delivered an empty list.
    fn runs_on_empty(&self) -> bool {
        false
    }

    /// Whether all items are in flight at once, whatever `concurrency` says.
    fn all_at_once(&self) -> bool {
        false
    }

    /// How many incoming edges must deliver items before the node runs, if not all.
    fn quorum(&self) -> Option<usize> {
        None
    }
}

impl dyn Kind {
    /// The config, if the node is of kind `K`.
    pub fn get<K: Kind>(&self) -> Option<&K> {
        (self as &dyn std::any::Any).downcast_ref()
    }
}

/// Something that a node needs from the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Tool {
        name: Text,
        connection: Option<Text>,
    },
    Http {
        writes: bool,
        connection: Option<Text>,
    },
    Code {
        language: Text,
    },
    Memory {
        writes: bool,
    },
    Model(Option<Text>),
    Artifacts,
    /// A toolkit or a profile that was not found.
    Toolkit(Text),
    Profile(Text),
    Claims,
    Flow(Text),
    Inline(Graph),
}
