//! The records of a journal.

use super::hashes::record_hash;
use flowgraph::capability::Answer;
use flowgraph::node::{Reply, Semantics};
use flowgraph::{Object, Text, Timestamp, Value};
use flowgraph_machine::machine::{Attempt, End, Finding, Message};
use flowgraph_machine::report::Report;

/// One entry of a journal. Each but the first has the time `at` which it was made.
#[derive(Clone)]
pub enum Record {
    /// Always the first. It also holds the graphs and the input: see [`Start`](super::Start).
    Start(Header),
    /// A call that is no read is about to go out.
    Sent {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// What it sends.
        request: Value,
    },
    /// An attempt has ended.
    Result {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// What it gave.
        reply: Reply,
        /// The tokens of a model's reply, or else null.
        usage: Value,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// The driver of an attempt ended before the attempt did.
    Interrupted {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// Whether it may have taken effect, and is not safe to repeat.
        doubtful: bool,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A request has opened.
    Asked {
        /// When.
        at: Timestamp,
        /// The request's id.
        id: Text,
        /// All that the person was shown.
        request: Value,
    },
    /// A request was answered.
    Answer {
        /// When.
        at: Timestamp,
        /// The request's id.
        id: Text,
        /// The answer.
        answer: Answer,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A timer or a deadline was due.
    Timer {
        /// When.
        at: Timestamp,
        /// The id of the timer or of the request.
        id: Text,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A person wrote to an agent.
    Message {
        /// When.
        at: Timestamp,
        /// What, and to whom.
        message: Message,
    },
    /// The run has ended.
    Ended {
        /// When.
        at: Timestamp,
        /// How.
        end: End,
        /// The addresses of the calls that were recorded as sent and never went out.
        unsent: Vec<Text>,
        /// How far it had come.
        reach: Reach,
        /// The rest of its outcome. The first release recorded none of it.
        report: Box<Report>,
    },
    /// The run has come to an end, and undoes its writes before it gives that.
    Undoing {
        /// When.
        at: Timestamp,
        /// The end.
        end: End,
        /// The addresses of the open writes that had gone out. No other open write ever did.
        sent: Vec<Text>,
        /// How far it had come.
        reach: Reach,
    },
    /// A run that was ended [without a replay](Reach::Unknown) goes on as after a crash.
    Continued {
        /// When.
        at: Timestamp,
    },
    /// A run that had ended goes on.
    Resumed {
        /// When.
        at: Timestamp,
    },
    /// A fork has cancelled the run and taken its place.
    Replaced {
        /// When.
        at: Timestamp,
        /// The fork's id.
        by: Text,
    },
    /// A later release has taken the run up, and computes all that follows.
    Switched {
        /// When.
        at: Timestamp,
        /// What changes.
        switch: Switch,
    },
    /// The machine has found something out. It holds for all the work since the last input.
    Found {
        /// When.
        at: Timestamp,
        /// What.
        finding: Finding,
    },
    /// A write that goes out, or whose result a fork reuses, counts for some dedup keys. A replay
    /// needs neither this nor `Voided`: they are for a run that is [ended without one](Reach::Unknown).
    Counted {
        /// When.
        at: Timestamp,
        /// Its number among the writes that count for any.
        write: usize,
        /// Where in the run it is.
        address: Text,
        /// The keys, as [`kept_value`](super::kept_value) gives them.
        keys: Value,
    },
    /// Such a write has had no effect, or is safe to repeat, and so counts no longer.
    Voided {
        /// When.
        at: Timestamp,
        /// Its number.
        write: usize,
    },
    /// A write that has an `undo` has changed. A replay does not need this either.
    Undoable {
        /// When.
        at: Timestamp,
        /// All that it takes to undo the write: see [`UndoNotes`](flowgraph_machine::machine::UndoNotes).
        note: Object,
    },
    /// The run is not replayed, and undoes its writes by what its journal says of them. A resume
    /// starts here.
    Salvaged {
        /// When.
        at: Timestamp,
        /// From what.
        salvaged: Box<Salvaged>,
    },
    /// Its checksum holds, but it is none of the others. A replay stops at it.
    NotUnderstood,
}

/// The beginning of an undo without a replay.
#[derive(Clone)]
pub struct Salvaged {
    /// The end that the run gives after it.
    pub end: End,
    /// The run's warnings so far.
    pub report: Report,
    /// So many `Counted` and `Undoable` records come right before it, and replace all earlier ones.
    pub listed: usize,
    /// The addresses of those counted writes that are in doubt.
    pub in_doubt: Vec<Text>,
    /// Set if an undo had begun before, to a number that no earlier one has.
    pub round: Option<u64>,
}

/// How far a run had come when it ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// A replay finds that out: the run has ended by itself, or the first release has ended it.
    Unstated,
    /// It was ended from outside, in the middle of its work.
    Counted {
        /// See [`Machine::nodes_reached`](flowgraph_machine::machine::Machine::nodes_reached).
        nodes: u64,
        /// See [`Machine::units_begun`](flowgraph_machine::machine::Machine::units_begun).
        units: u64,
    },
    /// It was ended without a replay, so its machine knows nothing of this end.
    Unknown,
}

/// The switch of a run to a later semantics.
#[derive(Clone, Copy)]
pub struct Switch {
    /// That semantics.
    pub semantics: Semantics,
    /// From where in the work since the last input it holds.
    pub point: SwitchPoint,
    /// Whether the run is a fork that may no longer match the calls that it can reuse, and so asks
    /// before each write.
    pub asks_before_writes: bool,
}

/// Where a switch lies in the work that follows from an input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SwitchPoint {
    /// Before it, since no trace of it was stored.
    BeforeWork,
    /// In the middle of it, right after the node with this number.
    AfterNode(u64),
    /// After it.
    AfterWork,
}

/// What can be read of the first record without compiling its flow.
#[derive(Clone, Default)]
pub struct Header {
    /// When the run started.
    pub at: Timestamp,
    /// What the host keeps with the run.
    pub metadata: Value,
    /// Whether the run began with mocks.
    pub is_mocked: bool,
    /// Whether another system drives the run, and copies it to a store.
    pub is_stored: bool,
    /// Whether it began on an engine whose layers see completions.
    pub has_layers: bool,
    /// The semantics that the run started with.
    pub semantics: Semantics,
}

/// How records name one attempt of a call.
#[derive(Clone, PartialEq, Eq)]
pub struct CallName {
    /// Where in the run the call is.
    pub address: Text,
    /// Which attempt it is, from 1.
    pub attempt: usize,
    /// Stands for the request.
    pub hash: Text,
}

/// Marks an input that came from a [`ReuseCache`](super::ReuseCache).
#[derive(Clone, Copy)]
pub struct ReuseMark {
    /// The entry that it used up. An approval of a call whose result is reused has none.
    pub entry: Option<usize>,
}

impl CallName {
    pub(super) fn of(attempt: &Attempt, semantics: Semantics) -> Self {
        let hash = record_hash(&attempt.call, semantics);
        Self { address: attempt.address.clone(), attempt: attempt.number, hash }
    }
}

impl Record {
    /// Its `type`, as it is stored.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Sent { .. } => "sent",
            Self::Result { .. } => "result",
            Self::Interrupted { .. } => "interrupted",
            Self::Asked { .. } => "asked",
            Self::Answer { .. } => "answer",
            Self::Timer { .. } => "timer",
            Self::Message { .. } => "message",
            Self::Ended { .. } => "ended",
            Self::Undoing { .. } => "undoing",
            Self::Continued { .. } => "continued",
            Self::Resumed { .. } => "resumed",
            Self::Replaced { .. } => "replaced",
            Self::Switched { .. } => "switched",
            Self::Found { finding: Finding::Zone(_), .. } => "zone",
            Self::Found { finding: Finding::LimitMet(..), .. } => "limit",
            Self::Counted { .. } => "counted",
            Self::Voided { .. } => "voided",
            Self::Undoable { .. } => "undoable",
            Self::Salvaged { .. } => "salvaged",
            Self::NotUnderstood => "unknown",
        }
    }

    /// Set if a fork took this input from the run that it came from.
    pub fn reused(&self) -> Option<ReuseMark> {
        match self {
            Self::Result { reused, .. }
            | Self::Interrupted { reused, .. }
            | Self::Answer { reused, .. }
            | Self::Timer { reused, .. } => *reused,
            _ => None,
        }
    }

    /// The address of the call, or the id of the request or timer, that it is about.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Sent { call, .. }
            | Self::Result { call, .. }
            | Self::Interrupted { call, .. } => Some(&call.address),
            Self::Asked { id, .. } | Self::Answer { id, .. } | Self::Timer { id, .. } => Some(id),
            _ => None,
        }
    }

    /// Whether it gives the machine new work.
    pub(super) fn is_input(&self) -> bool {
        matches!(
            self,
            Self::Start(_)
                | Self::Result { .. }
                | Self::Interrupted { .. }
                | Self::Answer { .. }
                | Self::Timer { .. }
                | Self::Message { .. }
                | Self::Undoing { .. }
                | Self::Salvaged { .. }
                | Self::Resumed { .. }
        )
    }

    /// Whether it is only there for a run that is not replayed.
    pub(super) fn is_for_salvage(&self) -> bool {
        matches!(self, Self::Counted { .. } | Self::Voided { .. } | Self::Undoable { .. })
    }

    /// Whether it is an end that came from outside.
    pub(super) fn is_imposed_end(&self) -> bool {
        matches!(self, Self::Ended { end, .. } if end.is_imposed())
    }
}
