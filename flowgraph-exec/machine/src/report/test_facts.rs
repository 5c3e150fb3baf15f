//! What a test must know of a run beside its result.

use crate::plan::Flow;
use flowgraph::Text;

/// The names that a test of a run can use, and how the run has used its mocks.
#[derive(Clone, Debug)]
pub struct TestFacts {
    /// The flow that has run.
    pub flow: Flow,
    /// The names of the host's tools.
    pub catalog: Vec<Text>,
    /// It is empty for a run with no mocks.
    pub script: ScriptFaults,
}

/// What fails a test of a run with mocks, whatever the run's result.
#[derive(Clone, Debug, Default)]
pub struct ScriptFaults {
    /// Where the run and its script do not fit, as with a call that no reply matches.
    pub misfits: Vec<String>,
    /// The replies that nothing has taken.
    pub unused: Vec<UnusedReply>,
}

/// A reply or an answer that nothing has taken.
#[derive(Clone, Debug)]
pub struct UnusedReply {
    /// Where it is in the mocks, such as `answers.review[0]`.
    pub place: String,
    /// Whether it is an answer to a request.
    pub is_answer: bool,
    /// Why it was not taken.
    pub reason: String,
}
