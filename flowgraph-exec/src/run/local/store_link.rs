//! A run's calls of its store, which outlast an outage. What the store lacks stays in the process,
//! and nothing that follows from it goes out meanwhile.

use super::commons::{Commons, Outage};
use crate::run::RunHandle;
use crate::store::LEASE;
use flowgraph::{Failure, Scope, Value};
use flowgraph_store::{Commit, Inbox, Lease, RunStatus, RunStore, Settled, StoreError};
use futures_timer::Delay;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// What is left of its patience to a run that is suspended or cancelled.
const LAST_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct StoreLink {
    pub(crate) store: Arc<dyn RunStore>,
    pub(crate) scope: Scope,
    pub(crate) commons: Arc<Commons>,
    pub(crate) patience: Duration,
}

pub(super) enum Errand {
    ReadInbox,
    /// After so many records.
    Append(u64, Box<Commit>),
}

impl Errand {
    /// A commit that is not `running` gives the lease up.
    pub(super) fn keeps_lease(&self) -> bool {
        !matches!(self, Self::Append(_, commit) if commit.status != RunStatus::Running)
    }
}

/// The pauses between the tries of one call.
struct Patience<'a> {
    link: &'a StoreLink,
    run: &'a RunHandle,
    left: Duration,
    pause: Duration,
    outage: Option<Outage>,
}

impl Patience<'_> {
    /// Waits for the next try, and tells whether there is to be one.
    async fn wait(&mut self, error: &(dyn std::fmt::Display + Sync)) -> bool {
        if self.run.0.is_suspended() || self.run.0.is_cancelled() {
            self.left = self.left.min(LAST_PATIENCE);
        }
        if self.left.is_zero() {
            return false;
        }
        if self.outage.is_none() {
            tracing::warn!(%error, "the store has failed; the run waits for it");
            let key = (self.link.scope.clone(), self.run.run_id().into());
            self.outage = Some(Outage::new(self.link.commons.clone(), key));
            self.run.0.calls_in_outage.fetch_add(1, Ordering::Relaxed);
        }
        Delay::new(self.pause).await;
        self.left = self.left.saturating_sub(self.pause);
        self.pause = LONGEST_PAUSE.min(2 * self.pause);
        true
    }
}

impl Drop for Patience<'_> {
    fn drop(&mut self) {
        if self.outage.is_some() {
            self.run.0.calls_in_outage.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

impl StoreLink {
    fn patience<'a>(&'a self, run: &'a RunHandle) -> Patience<'a> {
        Patience { link: self, run, left: self.patience, pause: FIRST_PAUSE, outage: None }
    }

    /// Brings the lease back, unless the errand has given that up.
    pub(super) async fn run(
        &self,
        run: &RunHandle,
        mut lease: Option<Lease>,
        errand: Errand,
    ) -> Result<(Option<Lease>, Inbox), StoreError> {
        let mut patience = self.patience(run);
        let keeps_lease = errand.keeps_lease();
        let result = match errand {
            // Nothing has come of the run yet, and who starts it must learn that at once.
            Errand::Append(0, commit) => self.create(run, &mut lease, *commit).await,
            mut errand => loop {
                let is_in_doubt = patience.outage.is_some();
                match self.try_once(run, &mut lease, &errand, is_in_doubt).await {
                    // It may have expired meanwhile. The next append shows whether the run has gone on.
                    Err(StoreError::LeaseLost) if is_in_doubt && lease.take().is_some() => {}
                    Err(error) if error.is_outage() => {
                        // It is only a cache, and may be what the store has no room for.
                        if let Errand::Append(_, commit) = &mut errand {
                            commit.snapshot = None;
                            // A store with no room for the commit may have some to renew the lease.
                            if let Some(lease) = &lease {
                                self.store.inbox(lease).await.map(drop).unwrap_or_default();
                            }
                        }
                        if !patience.wait(&error).await {
                            break Err(error);
                        }
                    }
                    result => break result,
                }
            },
        };
        let inbox = result?;
        if let Some(lease) = lease.take_if(|_| !keeps_lease) {
            // The commit stands, and a lease that is not released expires.
            self.store.release(lease).await.unwrap_or_default();
        }
        Ok((lease, inbox))
    }

    async fn hold<'a>(
        &self,
        run: &RunHandle,
        lease: &'a mut Option<Lease>,
    ) -> Result<&'a Lease, StoreError> {
        let held = match lease.take() {
            Some(held) => held,
            None => self.store.acquire(run.run_id(), LEASE).await?,
        };
        Ok(lease.insert(held))
    }

    async fn create(
        &self,
        run: &RunHandle,
        lease: &mut Option<Lease>,
        commit: Commit,
    ) -> Result<Inbox, StoreError> {
        self.store.append(self.hold(run, lease).await?, 0, commit).await.map(|()| Inbox::default())
    }

    /// If an earlier try `is_in_doubt`, it may have been applied.
    async fn try_once(
        &self,
        run: &RunHandle,
        lease: &mut Option<Lease>,
        errand: &Errand,
        is_in_doubt: bool,
    ) -> Result<Inbox, StoreError> {
        let lease = self.hold(run, lease).await?;
        let Errand::Append(expected, commit) = errand else { return self.store.inbox(lease).await };
        match self.store.append(lease, *expected, Commit::clone(commit)).await {
            Err(StoreError::Sequence(length))
                if is_in_doubt
                    && length == expected + commit.records.len() as u64
                    && self.store.load(run.run_id()).await?.1.ends_with(&commit.records) => {}
            result => result?,
        }
        Ok(Inbox::default())
    }

    /// Makes a call of a capability that a store may serve, and repeats it while that is away.
    /// Such a call is safe to repeat.
    pub(super) async fn outlast<T, Call: Future<Output = Result<T, Failure>>>(
        &self,
        run: &RunHandle,
        call: impl Fn() -> Call,
    ) -> Result<T, Failure> {
        let mut patience = self.patience(run);
        loop {
            let failure = match call().await {
                Err(failure) if failure.code() == "store" && failure.is_retryable() => failure,
                result => return result,
            };
            if !patience.wait(&failure.message()).await {
                return Err(failure);
            }
        }
    }

    /// Lets a request's deadline compete with its answers. In a store, a deadline is the answer null.
    pub(super) async fn expire(&self, run: &RunHandle, request: &str) -> Result<Value, StoreError> {
        let mut patience = self.patience(run);
        loop {
            match self.store.settle(run.run_id(), request, Value::Null).await {
                Ok(Settled::Lost(answer)) => return Ok(answer),
                Ok(_) => return Ok(Value::Null),
                Err(error) if error.is_outage() && patience.wait(&error).await => {}
                Err(error) => return Err(error),
            }
        }
    }
}
