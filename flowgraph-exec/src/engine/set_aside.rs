//! Ending a run without the work that follows from its last record, which may kill the process.
//!
//! What the run has written is found in the first of these ways that works:
//!
//! 1. The records since its snapshot, if they tell.
//! 2. All its records.
//! 3. A replay up to its last record, from its snapshot if it has one.
//!
//! It then undoes its writes, or gives back the dedup keys of the items that it has not written. If
//! no way works it does neither, and its outcome says so.

use super::Engine;
use crate::error::StoredRunError;
use crate::remote::{
    Client, Executor, Handover, StoreCopy, Submission, end_from_outside, outside_end,
    store_outside_end,
};
use crate::run::StartMarks;
use crate::store::{commit_of, run_status, wait_for_lease};
use flowgraph::{Object, Value};
use flowgraph_machine::machine::End;
use flowgraph_machine::report::{Report, Status};
use flowgraph_session::journal::{Journal, JournalError, JournalWriter, Salvage};
use flowgraph_store::{Commit, Lease, RunStatus, RunSummary, StoreError};
use std::sync::Arc;

/// What is left to store of such a run.
pub(super) struct Aftermath {
    pub(super) commit: Commit,
    /// `None` if the commit begins an undo.
    pub(super) ending: Option<(End, Report)>,
}

/// Whether the run has one of the ends that can come without a replay.
pub(super) fn may_be_unreplayed(summary: &RunSummary) -> bool {
    summary.status == RunStatus::Cancelled || summary.error_code.as_deref() == Some("set_aside")
}

impl Engine {
    /// Each of the later ways can kill the process too. So it leaves a mark, and does without a way
    /// that has.
    pub(super) async fn salvage_with_care(
        &self,
        run: &str,
        recent: &Journal,
        marks: &mut StartMarks,
    ) -> Result<Option<Salvage>, StoredRunError> {
        let deaths = marks.deaths_in_setting_aside();
        let known = Salvage::from_records(recent);
        if known.is_some() || deaths > 1 {
            return Ok(known);
        }
        marks.add(&**self.store()?, run).await?;
        if deaths > 0 {
            Ok(Salvage::from_replay(recent).await)
        } else {
            self.salvage(run, recent).await
        }
    }

    /// `recent` is the run's journal, perhaps from a snapshot on.
    pub(super) async fn salvage(
        &self,
        run: &str,
        recent: &Journal,
    ) -> Result<Option<Salvage>, StoredRunError> {
        let mut salvage = Salvage::from_records(recent);
        if salvage.is_none() && recent.has_snapshot() {
            salvage = match self.journal_in_turn(run).await {
                Ok((whole, _turn)) => Salvage::from_records(&whole),
                Err(error) if is_damage(&error) => None,
                Err(error) => return Err(error),
            };
        }
        Ok(if salvage.is_some() { salvage } else { Salvage::from_replay(recent).await })
    }

    /// Unless the run is to undo its writes, this gives its keys back. That comes before the commit,
    /// since no one comes back to a run that has ended.
    pub(super) async fn aftermath(
        &self,
        run: &str,
        journal: &Journal,
        salvage: Option<Salvage>,
        end: End,
    ) -> Result<Aftermath, StoredRunError> {
        let now = self.now();
        // Another engine may have the plugin.
        let compiles = || matches!(journal.start(), Ok(_) | Err(JournalError::Plugin(_)));
        let report = match salvage {
            Some(salvage) if salvage.has_undo_due() && !salvage.is_stalled() && compiles() => {
                let mut commit = commit_of(salvage.begin_undo(journal, now, end));
                commit.at = now;
                return Ok(Aftermath { commit, ending: None });
            }
            Some(salvage) => {
                let report = match self.release_unwritten_keys(run, journal, &salvage).await? {
                    true => salvage.report(run, false),
                    false => Report::unknown().keeping_all_keys(run),
                };
                if salvage.has_undo_due() { report.not_undone() } else { report }
            }
            None => journal.unreplayed_report(),
        };
        for warning in report.loose_ends() {
            tracing::warn!(
                run,
                code = warning.code(),
                "a run has ended without a replay; see its warnings"
            );
        }
        let ended = JournalWriter::ended_with_report(journal, now, end.clone(), report.clone());
        let mut commit = ending_with(commit_of(ended), &end);
        commit.at = now;
        Ok(Aftermath { commit, ending: Some((end, report)) })
    }

    /// Tells whether the run has none left.
    async fn release_unwritten_keys(
        &self,
        run: &str,
        journal: &Journal,
        salvage: &Salvage,
    ) -> Result<bool, StoredRunError> {
        if !journal.has_keys() || journal.header().is_mocked {
            return Ok(true);
        }
        let context = journal.run_context().filter(|_| self.capabilities.claims.is_some());
        let Some(context) = context else { return Ok(false) };
        let kept = salvage.kept_keys(run, &context);
        let released = self.capabilities.release_claims(run, &context, &kept).await;
        released.map_err(StoreError::backend)?;
        Ok(true)
    }
}

/// The runs of an executor.
impl Engine {
    /// Ends a run that the workers of `executor` cannot take any further. It fails with `set_aside`,
    /// or is cancelled if it `is_cancelled`. It gives back the dedup keys of the items that it has not
    /// written, and is submitted again if it has writes to undo.
    ///
    /// `stop` must make the executor stop driving the run. It gives `true` only if it knows that the
    /// last task which the run has handed out was a chore, and is done. The store may then have all
    /// records, so that none need be [read](Executor::read).
    pub async fn set_aside(
        &self,
        executor: impl Executor + 'static,
        run: &str,
        is_cancelled: bool,
        stop: impl Future<Output = Result<bool, StoreError>>,
    ) -> Result<(), StoredRunError> {
        let (client, end) = (self.client_to(Arc::new(executor)), end_from_outside(is_cancelled));
        let Some(store) = &self.store else {
            stop.await?;
            return self.clear_up(&client, run, None, end, false).await.map(drop);
        };
        // Who follows or resumes the run waits for the lease. If this process dies from here on, the
        // store has the end, with warnings of all that may be left.
        let lease = wait_for_lease(&**store, run).await?;
        let before = store_outside_end(&**store, &lease, &end, self.now()).await?;
        let is_copied = stop.await? && before == RunStatus::Waiting;
        self.clear_up_stored(&client, run, lease, end, is_copied).await.map(drop)
    }

    /// For a run that has ended: submits the undo that could not be made then. It tells whether it has.
    pub(super) async fn retry_remote_undo(
        &self,
        client: &Client,
        run: &str,
    ) -> Result<bool, StoredRunError> {
        let Some(store) = &self.store else { return Ok(false) };
        if outside_end(&store.run(run).await?).is_none() {
            return Ok(false);
        }
        let lease = wait_for_lease(&**store, run).await?;
        let end = self.recent_journal(run).await?.end_that_lacks_undo().cloned();
        match end {
            Some(end) if store.run(run).await?.status.has_ended() => {
                self.clear_up_stored(client, run, lease, end, false).await
            }
            _ => Ok(store.release(lease).await.map(|()| false)?),
        }
    }

    async fn clear_up_stored(
        &self,
        client: &Client,
        run: &str,
        lease: Lease,
        end: End,
        is_copied: bool,
    ) -> Result<bool, StoredRunError> {
        let cleared = match self.recent_journal(run).await {
            Ok(journal) if !journal.has_loose_ends() => {
                self.store()?.release(lease).await.map(|()| false).map_err(Into::into)
            }
            _ => self.clear_up(client, run, Some(lease), end.clone(), is_copied).await,
        };
        // A submission that has failed, or an update that was under way, may have taken the end back.
        let store = self.store()?;
        if !matches!(cleared, Ok(true)) {
            let lease = wait_for_lease(&**store, run).await?;
            if client.executor.wait_until_stopped(run, Default::default()).await? {
                store_outside_end(&**store, &lease, &end, self.now()).await?;
            }
            store.release(lease).await?;
        }
        cleared
    }

    /// Sees to the keys and the writes of a run that has been stopped, and tells whether it has
    /// submitted an undo. A run has a lease if it is stored.
    async fn clear_up(
        &self,
        client: &Client,
        run: &str,
        lease: Option<Lease>,
        end: End,
        is_copied: bool,
    ) -> Result<bool, StoredRunError> {
        let stored = match &self.store {
            Some(store) => store.load(run).await?.1,
            None => Vec::new(),
        };
        let stored_length = stored.len();
        let Some(mut records) = self.last_records(client, run, stored, is_copied).await? else {
            return Ok(false);
        };
        let journal = self.read_journal(&records)?;
        let salvage = self.salvage(run, &journal).await?;
        let mut commit = match journal.end().filter(|_| !journal.has_ended_unreplayed()) {
            // Only its chores were left.
            Some(own) => {
                if let Some(salvage) = salvage.filter(|_| own.status != Status::Completed) {
                    self.release_unwritten_keys(run, &journal, &salvage).await?;
                }
                let mut commit = ending_with(Commit::default(), own);
                commit.at = self.now();
                commit
            }
            None => self.aftermath(run, &journal, salvage, end).await?.commit,
        };
        records.append(&mut commit.records);
        if commit.status.has_ended() {
            if let Some((store, lease)) = self.store.as_ref().zip(lease) {
                commit.records = records.split_off(stored_length);
                store.append(&lease, stored_length as u64, commit).await?;
                store.release(lease).await?;
            }
            return Ok(false);
        }
        let store_copy = lease.as_ref().map(|_| StoreCopy::new(stored_length, None).to_object());
        let run = Handover {
            run: run.into(),
            records,
            at: commit.at,
            resumed: true,
            store_copy: store_copy.into(),
            mocks: Value::from(journal.header().is_mocked.then(Object::new)),
            ..Handover::default()
        };
        client.submit(Submission { run, first: None, lease }).await?;
        Ok(true)
    }

    /// All records of a run of which the store has these. `None` if it is being driven.
    async fn last_records(
        &self,
        client: &Client,
        run: &str,
        stored: Vec<Vec<u8>>,
        is_copied: bool,
    ) -> Result<Option<Vec<Vec<u8>>>, StoredRunError> {
        if is_copied {
            return Ok(Some(stored));
        }
        let last = client.read(run, 0).await?;
        if !last.closed {
            return Ok(None);
        } else if stored.is_empty() {
            return Ok(Some(last.records));
        } else if last.records.len() < stored.len() {
            return Ok(Some(stored));
        }
        let joined = Journal::joined(&stored, &last.records)?;
        Ok(Some(joined.ok_or_else(|| StoreError::Exists(format!("another run `{run}`")))?))
    }
}

fn ending_with(mut commit: Commit, end: &End) -> Commit {
    commit.status = run_status(end.status);
    commit.error_code = end.error.as_ref().map(|error| error.code().into());
    commit
}

pub(super) fn is_damage(error: &StoredRunError) -> bool {
    matches!(
        error,
        StoredRunError::Journal(JournalError::Damaged(_))
            | StoredRunError::Store(StoreError::Damaged { .. })
    )
}
