//! The claims of dedup keys that a journal has.

use flowgraph::Value;
use flowgraph::node::Need;
use flowgraph_machine::machine::{Attempt, Input};
use flowgraph_machine::plan::Compiled;
use flowgraph_machine::saved::Lazy;

#[derive(Clone, Default)]
pub(crate) struct ClaimsMade {
    /// Each claim that had a result, with that.
    pub(crate) granted: Lazy<Vec<(Attempt, Value)>>,
    /// Whether any claim has had an input, so that the run may hold keys.
    pub(crate) is_any_settled: bool,
}

flowgraph_machine::saved!(struct ClaimsMade { granted, is_any_settled });

impl ClaimsMade {
    /// Of a run whose past is not replayed. It may hold keys if its flow claims any.
    pub(super) fn unknown(flow: &Compiled) -> Self {
        let is_any_settled = flow.needs.iter().any(|(_, _, need)| matches!(need, Need::Claims));
        Self { granted: Lazy::default(), is_any_settled }
    }

    /// Takes note of the input of a call.
    #[inline]
    pub(super) fn note(&mut self, attempt: &Attempt, input: &Input) {
        if attempt.is_claim() {
            self.is_any_settled = true;
            if let Input::Finished(_, Ok(granted)) = input {
                self.granted.push((attempt.clone(), granted.clone()));
            }
        }
    }
}
