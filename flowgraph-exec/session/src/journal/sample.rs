//! What the bindings of one item of a stored run could read.

use super::{Journal, JournalError, Replay, Start};
use flowgraph::Sample;
use flowgraph_machine::plan::address::node_id;

impl Journal {
    /// The sample of the input item with this number, at the step with this address.
    pub async fn sample(&self, step: &str, item: usize) -> Result<Option<Sample>, JournalError> {
        let start = self.start()?;
        let Some(flow) = start.flow.keeping_all_for(node_id(step)) else { return Ok(None) };
        let mut replay = Replay::new(Start { flow, ..start });
        replay.machine.look_out_for(step.into(), item);
        let replayed = replay.feed_all(self, &mut |_, _| {}).await;
        // What it keeps besides may take it past a limit later on, which the run never met.
        match replay.machine.sample() {
            Some(sample) => Ok(Some(sample.clone())),
            None => replayed.map(|()| None),
        }
    }
}
