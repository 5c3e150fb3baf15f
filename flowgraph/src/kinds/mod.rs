//! The node kinds. Each file has one kind: its config, its ports and what it does.

mod action;
mod extract;
mod work;

pub use action::{Action, Call, CallKind, Ending, Question, Reply, Step};
pub use extract::extract_json;
pub use work::{Contracts, KnownTool, Shapes, Work};

use crate::config::{Field, Reader};
use crate::shape::Shape;
use crate::{Failure, Graph, Object, Text, Value};
use std::borrow::Cow;

macro_rules! register {
    ($($module:ident::$kind:ident,)*) => {
        $(mod $module; pub use $module::$kind;)*
        /// Every node kind.
        pub static KINDS: &[KindInfo] = &[$(KindInfo::of::<$kind>()),*];
    };
}

register! {
    trigger::Trigger,
    transform::Transform,
    condition::Condition,
    filter::Filter,
    switch::Switch,
    merge::Merge,
    split_out::SplitOut,
    aggregate::Aggregate,
    sort::Sort,
    limit::Limit,
    dedup::Dedup,
    repeat::Loop,
    for_each::ForEach,
    sub_workflow::SubWorkflow,
    wait::Wait,
    approval::Approval,
    stop::Stop,
    respond::Respond,
    tool_call::CallTool,
    http_request::SendHttp,
    code::RunCode,
    memory::Remember,
    agent::Agent,
    output_parser::OutputParser,
}

pub use agent::{ASK_USER, Catalog, Outfit, SEAL_PLAN, Team, WRITE_PLAN, Widening, page};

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

type Read = fn(&Value, &mut Reader) -> Option<Box<dyn Kind>>;

/// An entry of [`KINDS`].
#[derive(Debug)]
pub struct KindInfo {
    pub name: &'static str,
    pub example: &'static str,
    pub emits: &'static str,
    pub all_inputs: &'static [&'static str],
    /// The output ports that every node of the kind has.
    pub fixed_outputs: &'static [&'static str],
    pub whole_list: bool,
    pub outputs: fn(&Value) -> Option<Ports>,
    pub inputs: fn(&Value) -> Option<&'static [&'static str]>,
    pub schema: fn() -> Object,
    pub read: Read,
}

impl KindInfo {
    const fn of<K: Declared>() -> Self {
        Self {
            name: K::NAME,
            example: K::EXAMPLE,
            emits: K::EMITS,
            all_inputs: K::INPUTS,
            fixed_outputs: K::OUTPUTS,
            whole_list: K::WHOLE_LIST,
            outputs: K::outputs,
            inputs: K::inputs,
            schema: K::schema,
            read: |config, reader| Some(Box::new(K::read(config, reader)?)),
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn is<K: Declared>(&self) -> bool {
        self.name == K::NAME
    }

    pub fn has_main(&self) -> bool {
        self.fixed_outputs.first() == Some(&"main")
    }

    /// Whether cycles close on this kind.
    pub fn is_loop(&self) -> bool {
        self.fixed_outputs.first() == Some(&"body")
    }
}

/// Requires exactly one of `keys`.
fn one_of(config: &Object, reader: &mut Reader, keys: &'static [&'static str]) {
    let mut given = keys.iter().filter(|key| !config[**key].is_null());
    match given.next() {
        Some(first) => {
            given.for_each(|key| reader.reject(key, format!("cannot go with `{first}`")))
        }
        None => reader.require_one(keys),
    }
}

/// Rejects each of `keys` that is there, because it has no meaning `unless`.
fn only_for(config: &Object, reader: &mut Reader, keys: &[&str], unless: &str) {
    for key in keys.iter().filter(|key| !config[**key].is_null()) {
        reader.reject(key, format!("has a meaning only {unless}"));
    }
}
