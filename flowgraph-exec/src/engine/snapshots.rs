//! Reading no more of a stored run than is needed.

use super::Engine;
use crate::error::StoredRunError;
use crate::options::DriveOptions;
use flowgraph_session::journal::{Header, Journal};
use flowgraph_store::RunSummary;

impl Engine {
    /// Mocks need all of the run's past, and so does a trace unless the snapshot has one.
    pub(super) async fn load_to_drive(
        &self,
        run: &str,
        drive: DriveOptions,
    ) -> Result<(RunSummary, Journal), StoredRunError> {
        let (summary, journal) = self.load(run, !self.is_mocked()).await?;
        if !drive.trace || journal.can_give_trace() {
            return Ok((summary, journal));
        }
        drop(journal);
        self.load(run, false).await
    }

    /// What the run's first record says besides the flow.
    pub(super) async fn header(&self, run: &str) -> Result<Header, StoredRunError> {
        if let Some(store) = &self.store {
            let (summary, snapshot, records) = store.load_from_snapshot(run).await?;
            let header = match snapshot {
                Some(snapshot) => Journal::header_in(&snapshot.bytes),
                None => Some(Journal::read_exactly(&records, summary.records)?.header()),
            };
            if let Some(header) = header {
                return Ok(header);
            }
        }
        Ok(self.journal(run).await?.header())
    }
}
