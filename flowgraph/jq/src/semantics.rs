//! What earlier releases computed differently. Only the replay of what they recorded gets here.
//!
//! To change what a flow computes, add a [`Change`], and ask [`Semantics::has`] where the two forms
//! part. An old form that is more than the lack of a step lives in this file, and nowhere else.
//! The module is in this crate because it is the lowest that computes, so all others can ask it.

use crate::meter::Meter;
use crate::stop::{Outcome, quoted, shortened};
use flowgraph_value::{ConvertError, Value};

/// The rules by which a release computes a run. Each release has the next number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semantics(u64);

/// One way in which a release computes differently from those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A journal has the zone rules that a run read, the evaluations that met a limit, and how
    /// far the run had come when it was cancelled.
    RecordedFindings,
    /// The hash of a model's turn leaves out what the engine words.
    TurnsWithoutWording,
    /// `index`, `rindex` and `indices` count a text in code points, and not in bytes.
    IndexInCodePoints,
    /// `<`, `<=`, `>` and `>=` do not order two different types, or null.
    TypedComparisons,
    /// A date that is read keeps its offset, and must exist. `fromdate` reads all of RFC 3339.
    ExactDates,
    /// jq is that of release 1.8, and not of 1.7.
    Jq18,
    /// `@base64d` and `@base32d` refuse bytes that are not UTF-8.
    DecodedTextIsWhole,
    /// A number that a float cannot hold keeps its digits, and `tofixed` rounds the decimal.
    ExactNumbers,
    /// The parts of a body's template are escaped for the body's type.
    EscapedBodies,
    /// A 500, 502 or 504 after a write that is not idempotent leaves the write in doubt.
    DoubtfulServerErrors,
    /// A tool's certain failure uses up a number of its call's requests, and with it an early completion.
    FailureDropsCompletion,
    /// A 403 that is a rate limit is retryable, and `x-ratelimit-reset` says how long to wait.
    RateLimitsAreRetried,
    /// The common fields of a node, such as a loop's `approval` and `timeout`, all have an effect.
    FieldsHold,
    /// Under `ask_once`, an approval with a correction covers only that call.
    CorrectionCoversOneCall,
    /// A `merge` that has its winner closes the waits and approvals that lead only to it.
    MergeClosesLosers,
    /// A `wait` that reads the item waits for each item, and refuses a time in milliseconds.
    WaitsPerItem,
    /// To `dedup`, items with a null key are no duplicates.
    NullKeysDiffer,
    /// A run that fails gives back only the dedup keys of items whose writes did not go out.
    WrittenKeysStay,
    /// An agent in a partial run gets the handoffs of pinned items.
    PinnedHandoffs,
    /// Neither a model's reasoning nor a piece of broken JSON is taken for its answer.
    RealAnswers,
    /// A fork makes a read anew behind a new write, and asks before it leaves a path that wrote.
    CarefulForks,
    /// The writes and questions of a model's turn keep their order, and a call that is repeated or
    /// was denied is not made.
    OrderedCalls,
    /// A model's null for an optional property, and its JSON in a text, are mended.
    MendedJson,
    /// The check of a value against a schema has a bound on its steps, and on its message.
    BoundedSchemas,
    /// The arguments of a `tool_call` or an `undo` must fit the tool's schema, and a null that
    /// the schema has no place for is left out.
    CheckedArguments,
    /// A model's empty reply is no answer.
    NoEmptyAnswers,
    /// A model is told when a turn is its last.
    LastTurnAnnounced,
    /// An agent's tools and output schema stay the same through its conversation.
    SteadyTools,
    /// A model call is retried though its node has no `retry`.
    ModelRetries,
    /// Under `ask_once`, an agent's approval covers one tool.
    ConsentPerTool,
    /// Fuel pays for the steps of expressions too, and a node can pause between its items.
    PacedWork,
    /// A run fails when it holds more than the `run_size` limit allows.
    BoundedRuns,
    /// The record of a run's end has all of its outcome.
    WholeOutcomes,
    /// The wait before a retry is longer by a share that depends on the run and the call.
    RetryJitter,
}

impl Change {
    /// The first semantics that has it.
    const fn since(self) -> Semantics {
        match self {
            Self::RecordedFindings
            | Self::TurnsWithoutWording
            | Self::IndexInCodePoints
            | Self::TypedComparisons
            | Self::ExactDates
            | Self::Jq18
            | Self::DecodedTextIsWhole
            | Self::ExactNumbers
            | Self::EscapedBodies
            | Self::DoubtfulServerErrors
            | Self::FailureDropsCompletion
            | Self::RateLimitsAreRetried
            | Self::FieldsHold
            | Self::CorrectionCoversOneCall
            | Self::MergeClosesLosers
            | Self::WaitsPerItem
            | Self::NullKeysDiffer
            | Self::WrittenKeysStay
            | Self::PinnedHandoffs
            | Self::RealAnswers
            | Self::CarefulForks
            | Self::OrderedCalls
            | Self::MendedJson
            | Self::BoundedSchemas
            | Self::CheckedArguments
            | Self::NoEmptyAnswers
            | Self::LastTurnAnnounced
            | Self::SteadyTools
            | Self::ModelRetries
            | Self::ConsentPerTool
            | Self::PacedWork
            | Self::BoundedRuns
            | Self::WholeOutcomes
            | Self::RetryJitter => Semantics(2),
        }
    }
}

impl Semantics {
    /// That of release 0.1.0.
    pub const FIRST: Self = Self(1);
    /// That of this release, which every run has from the moment that it starts or goes on.
    pub const CURRENT: Self = Self(2);

    /// The one that a journal names; `None` if this release does not know it.
    pub fn recorded(number: u64) -> Option<Self> {
        (Self::FIRST.0..=Self::CURRENT.0).contains(&number).then_some(Self(number))
    }

    /// Its number.
    pub const fn number(self) -> u64 {
        self.0
    }

    /// That of the release after it, unless it is the current one.
    pub fn next(self) -> Option<Self> {
        Self::recorded(self.0 + 1)
    }

    /// Whether it computes in the changed way.
    #[inline]
    pub fn has(self, change: Change) -> bool {
        self >= change.since()
    }
}

impl Default for Semantics {
    fn default() -> Self {
        Self::CURRENT
    }
}

/// Before [`Change::Jq18`], what a mark stands for in the message that `catch` receives.
pub(crate) fn quoted_as_in_jq17(mark: &str, value: &Value) -> String {
    match (mark, value) {
        ("d", _) => format!("{} ({})", value.type_name(), shortened(value, 14, "...")),
        ("j", _) => shortened(value, 29, "..."),
        ("i", Value::String(key)) => format!("string \"{key}\""),
        ("i", _) => value.type_name().into(),
        _ => quoted(mark, value),
    }
}

/// Before [`Change::IndexInCodePoints`].
pub(crate) fn positions_in_bytes(meter: &Meter, offsets: Vec<usize>) -> Outcome<Value> {
    meter.array(offsets.into_iter().map(Value::from))
}

/// `tofixed` before [`Change::ExactNumbers`]: it rounded the float's value in binary.
pub(crate) fn fixed_in_binary(float: f64, digits: u32) -> String {
    // Rust rounds a tie to the even digit. A tie is an odd multiple of 2^-(digits + 1).
    let is_tie = (float.abs() * 2_f64.powi(digits as i32 + 1)) % 2.0 == 1.0;
    let size = if is_tie { float.abs().next_up() } else { float.abs() };
    let sign = if float < 0.0 { "-" } else { "" };
    format!("{sign}{size:.*}", digits as usize)
}

/// JSON text before [`Change::ExactNumbers`]: long numbers were rounded, and half a surrogate pair
/// was an error.
pub fn rough_json(text: &str) -> Result<Value, ConvertError> {
    text.parse::<Value>()?;
    Ok(serde_json::from_str(text)?)
}
