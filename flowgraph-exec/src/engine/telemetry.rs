//! What a host can read of a run by its id alone: its usage, and what its models stream.

use super::Engine;
use crate::calls::{Pieces, usage_of};
use crate::error::StoredRunError;
use flowgraph_machine::plan::address::node_id;
use flowgraph_machine::report::UsageRecord;
use flowgraph_session::journal::Record;

impl Engine {
    /// The tokens of each model call whose result a stored run has, oldest first. It replays
    /// nothing. Results that a fork has reused are left out, and so are those of mocks.
    pub async fn usage(&self, run: &str) -> Result<Vec<UsageRecord>, StoredRunError> {
        let journal = self.journal(run).await?;
        if journal.header().is_mocked {
            return Ok(Vec::new());
        }
        let key_prefix = self.scope.qualify(&run.into());
        let usage_in = |(number, record): (usize, &Record)| {
            let Record::Result { call, reply, usage, reused: None, .. } = record else {
                return None;
            };
            let (key, node) = (format!("{key_prefix}:{}#", call.address), node_id(&call.address));
            // The result of a tool may have a `usage` too.
            let own = usage_of(reply, node).filter(|usage| usage.id().starts_with(&key));
            // Release 0.1.0 gave no ids.
            let earlier = || {
                let report = reply.as_ref().ok().filter(|_| !usage.is_null())?;
                UsageRecord::of(format!("{key}{number}").into(), node, report)
            };
            own.or_else(earlier)
        };
        Ok(journal.records().iter().enumerate().filter_map(usage_in).collect())
    }

    /// What the models of a run stream from now on, while this engine or a clone of it drives the run.
    pub fn watch_pieces(&self, run: &str) -> Pieces {
        self.capabilities.readers.clone().add(self.scope.qualify(&run.into()))
    }
}
