//! The executor and the store's copy, kept in step from the client's side.

use super::executor::{Executor, Progress};
use super::handover::Handover;
use super::store_copy::name_of_store;
use crate::error::{AnswerError, MessageError, StoredRunError};
use crate::store::{LEASE, wait_for_lease};
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_machine::machine::Message;
use flowgraph_store::{Commit, Lease, RunStatus, RunStore, StoreError};
use futures::FutureExt;
use futures::future::select;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

/// How long a run that has ended, or is cancelled, may take to leave the executor.
pub(crate) const CLOSING: Duration = Duration::from_secs(5);
/// The time between two looks at a run grows from the first to the second.
pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(50);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A look at the workers now and then tells when there are none.
const LAZY_AT_MOST: Duration = Duration::from_secs(20);

pub(crate) fn longer(pause: Duration) -> Duration {
    (pause * 3 / 2).min(LONGEST_PAUSE)
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) store: Option<Arc<dyn RunStore>>,
}

/// A run that is yet to be given to the executor.
pub(crate) struct Submission {
    pub(crate) run: Handover,
    /// For a new run.
    pub(crate) first: Option<Commit>,
    /// For a resumed run. While it is held, no other resume can get as far as to end the run, so
    /// the journal that is submitted is the latest.
    pub(crate) lease: Option<Lease>,
}

impl Client {
    pub(crate) async fn submit(
        &self,
        Submission { mut run, first, lease }: Submission,
    ) -> Result<(), StoreError> {
        let id = run.run.clone();
        run.store_name = Some(name_of_store(self.store.as_deref()).await?);
        let Some(store) = &self.store else { return self.executor.submit(run).await };
        let lease = match lease {
            Some(lease) => lease,
            None => store.acquire(&id, LEASE).await?,
        };
        match store.run(&id).await {
            Ok(taken) if first.is_some() => return Err(StoreError::Sequence(taken.records)),
            // From here on it can be cancelled, and cannot be pruned.
            Ok(stopped) => {
                let mut running = Commit::default();
                running.at = run.at;
                store.append(&lease, stopped.records, running).await?;
            }
            Err(StoreError::NotFound(_)) if first.is_some() => {}
            Err(error) => return Err(error),
        }
        self.executor.submit(run).await?;
        // The run is safe now, and its workers would store it too.
        if let Some(first) = first {
            store.append(&lease, 0, first).await.unwrap_or_default();
        }
        store.release(lease).await.or(Ok(()))
    }

    /// What has happened since the record `from`, after a `pause` unless the run stops sooner.
    /// While it is `lazy`, it leaves the workers alone if the store shows nothing to act on.
    pub(crate) async fn look(
        &self,
        run: &str,
        from: usize,
        pause: Duration,
        lazy: impl Fn() -> bool,
    ) -> Result<Progress, StoreError> {
        let closed = if self.store.is_some() && lazy() {
            // One long wait. A new one after each pause would flood an executor that is behind.
            let stopped = self.executor.wait_until_stopped(run, LAZY_AT_MOST);
            let news = self.wait_for_news(run, pause, lazy).map(|()| Ok(false));
            select(stopped, pin!(news)).await.factor_first().0?
        } else {
            self.executor.wait_until_stopped(run, pause).await?
        };
        if closed
            && let Some(store) = &self.store
            && let Ok((summary, mut all)) = store.load(run).await
            && summary.status.has_ended()
            && all.len() >= from
        {
            return Ok(Progress::last(all.split_off(from)));
        }
        match self.executor.read(run, from).await {
            Err(StoreError::NotFound(_)) if closed && self.store.is_some() => {
                Ok(Progress::last(Vec::new()))
            }
            read => read,
        }
    }

    async fn wait_for_news(&self, run: &str, mut pause: Duration, lazy: impl Fn() -> bool) {
        loop {
            futures_timer::Delay::new(pause).await;
            if !lazy() || !self.is_plainly_running(run).await {
                return;
            }
            pause = longer(pause);
        }
    }

    async fn is_plainly_running(&self, run: &str) -> bool {
        let Some(store) = &self.store else { return false };
        store.run(run).await.is_ok_and(|summary| summary.status == RunStatus::Running)
            && store.open_requests(Some(run)).await.is_ok_and(|open| open.is_empty())
    }

    pub(crate) async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let result = self.executor.answer(run, request, answer).await;
        let (Err(AnswerError::NotOpen(_)), Some(store)) = (&result, &self.store) else {
            return result;
        };
        // A run that has ended no longer tells which answer stood.
        if let Ok(Some(Value::Object(stood))) =
            store.request(run, request).await.map(|it| it.answer)
        {
            return Err(AnswerError::Answered(stood.into()));
        }
        let closed =
            self.executor.wait_until_stopped(run, Duration::ZERO).await.unwrap_or_default();
        if closed && store.run(run).await.is_ok_and(|summary| !summary.status.has_ended()) {
            return Err(StoredRunError::Terminated.into());
        }
        result
    }

    /// A run that has stopped gets the message as a letter, which a resume takes along.
    pub(crate) async fn message(&self, run: &str, message: &Message) -> Result<(), MessageError> {
        for _ in 0..3 {
            let store =
                match (self.executor.message(run, &message.to, &message.text).await, &self.store) {
                    (Err(MessageError::Ended), Some(store)) => store,
                    (result, _) => return result,
                };
            if let Some(posted) =
                self.post(&**store, run, message).await.map_err(StoredRunError::from)?
            {
                return posted.map(drop).ok_or(MessageError::Ended);
            }
        }
        Err(StoredRunError::from(StoreError::Leased).into())
    }

    /// `None` if the run has been resumed meanwhile. The lease keeps a resume from coming between.
    async fn post(
        &self,
        store: &dyn RunStore,
        run: &str,
        message: &Message,
    ) -> Result<Option<Option<u64>>, StoreError> {
        self.executor.wait_until_stopped(run, CLOSING).await?;
        let _lease = wait_for_lease(store, run).await?;
        if !self.executor.wait_until_stopped(run, Duration::ZERO).await? {
            return Ok(None);
        }
        store.post(run, message.to_object().into()).await.map(Some)
    }
}
