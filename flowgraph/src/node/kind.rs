//! The traits that a kind implements.

use super::facts::{ItemFlow, Need, ResultSource, Role};
use super::{Reply, Shapes, Step, Work};
use crate::binding::Bound;
use crate::config::Field;
use crate::shape::Shape;
use crate::{Failure, Schema, Text, Value};
use std::borrow::Cow;
use std::time::Duration;

/// The first output port of a kind.
pub const MAIN: usize = 0;
/// The port by which a loop starts a pass.
pub const BODY: usize = 0;
/// The port by which items leave a loop.
pub const DONE: usize = 1;

/// The names of a node's output ports. Elsewhere a port goes by its place in this list.
pub type Ports = Vec<Cow<'static, str>>;

/// What is known of a kind without a valid config.
///
/// The functions get the config as it is written, with any fault.
pub trait Declared: Field + Kind {
    /// What a node's `kind` is set to.
    const NAME: &'static str;
    /// A config that works, as JSON.
    const EXAMPLE: &'static str;
    /// What it emits, in words.
    const EMITS: &'static str = "its input items";
    /// Its part in the structure of a flow.
    const ROLE: Role = Role::Plain;
    /// The input ports that it can have, less `after`.
    const INPUTS: &'static [&'static str] = &["main"];
    /// The output ports that every node of the kind has, less `error`.
    const OUTPUTS: &'static [&'static str] = &["main"];
    /// Whether the kind works on its whole input at once, whatever `execution` says.
    const WHOLE_LIST: bool = false;
    /// Whether its items are made only of parts of its input and of what its bindings give. A run
    /// then need not take all of an item for new memory.
    const REARRANGES: bool = false;
    /// Whether it calls the tool that its config names in `tool`, with the arguments in `args`.
    const CALLS_TOOL: bool = false;
    /// Whether it makes no call but waits, at most until the `deadline` of its config.
    const WAITS: bool = false;
    /// The keys of its config that say what it calls. Nodes that differ in these do different jobs.
    const TARGET_KEYS: &'static [&'static str] = &[];

    /// The output ports in contract order, less `error`. `None` if a faulty config hides them.
    fn outputs(_config: &Value) -> Option<Ports> {
        Some(Self::OUTPUTS.iter().map(|port| Cow::Borrowed(*port)).collect())
    }

    /// The input ports, less `after`. `None` if a faulty config hides them.
    fn inputs(_config: &Value) -> Option<&'static [&'static str]> {
        Some(Self::INPUTS)
    }

    /// What it does to its items. By default a plain kind routes them, unless `main` is its only port.
    fn item_flow(_config: &Value) -> ItemFlow {
        let branches = Self::ROLE == Role::Plain && Self::OUTPUTS != ["main"];
        if branches { ItemFlow::Routed } else { ItemFlow::Mapped }
    }

    /// The port that delivers whenever the node succeeds. By default `main`, if there is no other.
    fn steady_port(_config: &Value) -> Option<&'static str> {
        (Self::OUTPUTS == ["main"]).then_some("main")
    }

    /// The input ports that must get items for it to emit any.
    fn needed_inputs(_config: &Value) -> &'static [&'static str] {
        &[]
    }

    /// Whether it can act outside its run, so that an edit must not take it from behind an approval
    /// unnoticed. By default it can if it has target keys.
    fn acts_outside(_config: &Value) -> bool {
        !Self::TARGET_KEYS.is_empty()
    }
}

/// The promise that lets a plugin add a kind: [`Kind`]'s methods give the same for the same config,
/// items and replies, always and on any machine. They run inside the machine, and again in a replay.
pub trait Pure: Declared {
    /// A run goes on only with the version that it started with. Raise it when a result changes.
    const VERSION: u32;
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

    /// What each input item must fit, whatever the config.
    fn item_schema(&self) -> Option<&Schema> {
        None
    }

    /// What the items of an output port fit, whatever the input. A dry run makes its own from that.
    fn port_schema(&self, _port: usize) -> Option<&Schema> {
        None
    }

    /// The name that the keys it claims are stored under, if not the node's id.
    fn keys_name(&self) -> Option<&Text> {
        None
    }

    /// What the node needs from the host.
    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    /// What an item must fit that a person gives in place of its failed work.
    fn stand_in_schema(&self, _tools: &super::Contracts) -> Option<crate::Schema> {
        None
    }

    /// Where the values that it emits come from. By default they are unknown if it has needs.
    fn result_source(&self) -> ResultSource<'_> {
        if self.needs().is_empty() { ResultSource::Computed } else { ResultSource::Unknown }
    }

    /// The tests that decide where an item goes. A dry run makes each hold in turn, and then none.
    ///
    /// Where a node has several ports and no test, a dry run sends its items out of each port instead.
    fn tests(&self) -> Vec<&Bound<bool>> {
        Vec::new()
    }

    /// Whether it asks its tests only until one holds.
    fn takes_first_match(&self) -> bool {
        false
    }

    /// Whether a person's no sends an item another way. A dry run then tries a no.
    fn can_be_rejected(&self) -> bool {
        false
    }

    /// How long it waits for an answer before an item goes another way. A dry run lets that pass.
    fn deadline(&self) -> Option<Duration> {
        None
    }

    /// Whether the node also works when it is delivered an empty list.
    fn runs_on_empty(&self) -> bool {
        false
    }

    /// For a kind that [waits](Declared::WAITS) once for its whole list: whether each of these items
    /// needs a wait of its own.
    fn waits_per_item(&self, _work: &mut dyn Work) -> bool {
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

    /// For [`Role::Start`]: the schema that each starting item must fit.
    fn start_schema(&self) -> Option<&Schema> {
        None
    }

    /// For [`Role::Start`]: the item of a run that is given none, if that is not `{}`.
    fn default_item(&self) -> Option<crate::Value> {
        None
    }

    /// For [`Role::Iterate`]: how many items each pass gets.
    fn batch_size(&self) -> Option<usize> {
        None
    }
}

impl dyn Kind {
    /// The config, if the node is of kind `K`. Code that should hold for other kinds asks for a fact.
    pub fn get<K: Kind>(&self) -> Option<&K> {
        (self as &dyn std::any::Any).downcast_ref()
    }
}
