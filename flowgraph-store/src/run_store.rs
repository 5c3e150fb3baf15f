//! Runs: journals, leases, and what can be asked about a run without replaying it.

use crate::{
    Commit, Deleted, Inbox, Lease, Page, Paging, Reminder, Retention, RunFilter, RunSummary,
    Settled, Snapshot, StoreError, StoredRequest, Topic,
};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Scope, Text, Timestamp, Value};
use std::sync::Arc;
use std::time::Duration;

/// Where runs are kept. Each method is atomic, and a write is durable when it returns.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait RunStore: Send + Sync {
    /// Takes the lease of a run, which need not exist yet. It fails with [`StoreError::Leased`]
    /// while another holder has used it within its `ttl` and is not known to be dead.
    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError>;

    /// Gives a lease up. One that has been lost is no error.
    async fn release(&self, lease: Lease) -> Result<(), StoreError>;

    /// Applies a commit to a journal that has `expected` records, and renews the lease. With 0 it
    /// creates the run.
    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError>;

    /// What others have left for the driver. It renews the lease.
    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError>;

    /// A run's summary and all records of its journal, as of one moment.
    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError>;

    /// A run's summary, its last [snapshot](Commit::snapshot) and the records that came after that,
    /// as of one moment. By default there is no snapshot.
    async fn load_from_snapshot(
        &self,
        run: &str,
    ) -> Result<(RunSummary, Option<Snapshot>, Vec<Vec<u8>>), StoreError> {
        self.load(run).await.map(|(summary, records)| (summary, None, records))
    }

    /// A run's summary alone.
    async fn run(&self, run: &str) -> Result<RunSummary, StoreError> {
        Ok(self.load(run).await?.0)
    }

    /// Answers a request, with no lease. The first answer stands.
    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError>;

    /// As [`Self::settle`], for a request that may have yet to open. If it has, the store keeps it as
    /// a closed one with this answer, unless the run has ended or a cancel has been asked for.
    /// By default such an answer is refused.
    async fn settle_ahead(
        &self,
        run: &str,
        request: &Request,
        answer: Value,
    ) -> Result<Settled, StoreError> {
        match self.settle(run, request.id(), answer).await {
            Err(StoreError::NotFound(_)) => Err(StoreError::Unavailable(
                "this store keeps no completion that comes before its wait; send it again".into(),
            )),
            settled => settled,
        }
    }

    /// Leaves a letter for a run's driver, with no lease, and gives it a number that no earlier
    /// letter of the run has had. A run that has completed or was rejected takes none.
    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError>;

    /// Asks whoever drives a run next to cancel it, with no lease. It does nothing to a run that
    /// has ended.
    async fn request_cancel(&self, run: &str) -> Result<(), StoreError>;

    /// The runs that pass the filter, newest first: by `started` and then by id, both descending.
    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError>;

    /// One request, open or not.
    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError>;

    /// The requests that are open and unanswered, oldest first: of one run, or of all.
    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError>;

    /// One page of [`Self::open_requests`]. By default it is cut from them all by position, so a
    /// request that closes meanwhile shifts the pages.
    async fn open_requests_page(
        &self,
        run: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<StoredRequest>, StoreError> {
        let after = paging.after_number()?;
        let numbered = (1_u64..).zip(self.open_requests(run).await?);
        let rest = numbered.filter(|(number, _)| *number > after);
        Ok(paging.cut(rest.map(|(number, request)| (number.to_string().into(), request))))
    }

    /// Whether a request is among the [open ones](Self::open_requests).
    async fn is_open(&self, run: &str, request: &str) -> Result<bool, StoreError> {
        Ok(self.open_requests(Some(run)).await?.iter().any(|it| it.request.id() == request))
    }

    /// Those of the [open requests](Self::open_requests) that wait for the event with this name.
    async fn open_waits(&self, event: &str) -> Result<Vec<StoredRequest>, StoreError> {
        let mut open = self.open_requests(None).await?;
        open.retain(|it| it.request.kind() == RequestKind::Event && it.request.message() == event);
        Ok(open)
    }

    /// The reminders of a topic that are due at `now`, by their time and then their number. A store
    /// that has this keeps the [reminders of each commit](Commit::reminders) in the same step.
    async fn reminders(
        &self,
        _topic: Topic,
        _now: Timestamp,
        _limit: usize,
    ) -> Result<Vec<Reminder>, StoreError> {
        Err(StoreError::no_reminders())
    }

    /// Keeps a reminder in place of the one with its topic and key. If it has a number, it replaces
    /// only one with that number. One that waits for what is closed, ended or missing is due at once.
    async fn remind(&self, _reminder: Reminder) -> Result<(), StoreError> {
        Err(StoreError::no_reminders())
    }

    /// Deletes the reminder with this topic and key. If this has a number, only one with that number.
    async fn dismiss(&self, _reminder: &Reminder) -> Result<(), StoreError> {
        Err(StoreError::no_reminders())
    }

    /// The scopes that may have [reminders](Self::reminders) that are due, of those that
    /// [`Self::runs_in`] gives.
    async fn scopes_with_reminders(
        &self,
        _topic: Topic,
        _now: Timestamp,
    ) -> Result<Vec<Scope>, StoreError> {
        Err(StoreError::no_reminders())
    }

    /// The ids of runs that have not ended, that no one drives, and that can go on at `now`: a timer
    /// is due, an answer, a letter or a cancel has arrived, or they were interrupted while running.
    /// [Remote](Commit::remote) runs are left out.
    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError>;

    /// Deletes the runs that ended before a time and that no one drives, and tells how many.
    /// A store in a file also erases their data from it.
    async fn prune(&self, ended_before: Timestamp) -> Result<u64, StoreError>;

    /// Deletes these runs as [`Self::retain`] does, and tells how many there were. It deletes none
    /// if one has not ended, or is being driven.
    async fn delete_runs(&self, _runs: &[&str]) -> Result<u64, StoreError> {
        Err(StoreError::Unsupported("delete single runs".into()))
    }

    /// Deletes what is older than the retention allows, and the memory and dedup keys that have
    /// expired. Unlike [`Self::prune`], it is quick enough to be called often.
    async fn retain(&self, _retention: &Retention) -> Result<Deleted, StoreError> {
        Err(StoreError::Unsupported("apply a retention".into()))
    }

    /// Deletes all that the store has in its scope, under any of its traits. It fails with
    /// [`StoreError::Leased`] while a run is being driven.
    async fn erase(&self) -> Result<(), StoreError> {
        Err(StoreError::Unsupported("erase a scope".into()))
    }

    /// Letters and digits that are the same wherever this store is opened, and differ from those of
    /// any other. By default it has none, and so cannot be told from another that has none.
    async fn identity(&self) -> Result<Option<Text>, StoreError> {
        Ok(None)
    }

    /// The runs of a scope, or `None` if those are this store's. By default it refuses any scope but
    /// the default one.
    fn runs_in(&self, scope: &Scope) -> Result<Option<Arc<dyn RunStore>>, StoreError> {
        StoreError::default_only(scope)
    }

    /// The scopes that may have [due](Self::due) runs, of those that [`Self::runs_in`] gives.
    async fn scopes_with_due_runs(&self, _now: Timestamp) -> Result<Vec<Scope>, StoreError> {
        Ok(vec![Scope::default()])
    }
}
