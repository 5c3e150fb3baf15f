//! The executor and the store's copy, kept in step from the client's side.

use super::executor::{Executor, Progress};
use super::handover::Handover;
use super::outside_end::outside_end;
use super::store_copy::name_of_store;
use crate::calls::Capabilities;
use crate::error::{AnswerError, MessageError, StoredRunError};
use crate::store::{LEASE, wait_for_lease};
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_machine::machine::Message;
use flowgraph_store::{Commit, Lease, RunStatus, RunStore, RunSummary, StoreError};
use futures::FutureExt;
use futures::future::select;
use std::ops::Range;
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
/// A store gives only all of a journal, and an executor has only the last part of one this long.
const LONG_JOURNAL: usize = 10_000;

pub(crate) fn longer(pause: Duration) -> Duration {
    (pause * 3 / 2).min(LONGEST_PAUSE)
}

/// How the store has a run that its executor has stopped driving. Who sets a run aside holds its
/// lease until it has ended for good, or has been submitted again for its undo. This fails
/// with `Leased` if that takes more than a moment.
async fn settled_summary(store: &dyn RunStore, run: &str) -> Result<RunSummary, StoreError> {
    let summary = store.run(run).await?;
    if summary.status.has_ended() && outside_end(&summary).is_none() {
        return Ok(summary);
    }
    match wait_for_lease(store, run).await {
        Err(StoreError::Leased) => Err(StoreError::Leased),
        // A store that takes no writes can still be read.
        Err(_) => store.run(run).await,
        Ok(lease) => {
            let summary = store.run(run).await;
            store.release(lease).await.and(summary)
        }
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) store: Option<Arc<dyn RunStore>>,
    pub(crate) vocabulary: flowgraph::Vocabulary,
    /// Completions pass through their layers.
    pub(crate) capabilities: Arc<Capabilities>,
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
    /// While `lazy` says whether the run was last seen waiting, it leaves the workers alone if the
    /// store shows the same and nothing to act on.
    pub(crate) async fn look(
        &self,
        run: &str,
        from: usize,
        pause: Duration,
        lazy: impl Fn() -> Option<bool>,
    ) -> Result<Progress, StoreError> {
        let closed = if self.store.is_some() && lazy().is_some() {
            // One long wait. A new one after each pause would flood an executor that is behind.
            let stopped = self.executor.wait_until_stopped(run, LAZY_AT_MOST);
            let news = self.wait_for_news(run, pause, lazy).map(|()| Ok(false));
            select(stopped, pin!(news)).await.factor_first().0?
        } else {
            self.executor.wait_until_stopped(run, pause).await?
        };
        if closed && let Some(last) = self.last_in_store(run, from).await {
            return Ok(last);
        }
        match self.read(run, from).await {
            Err(StoreError::NotFound(_)) if closed && self.store.is_some() => {
                Ok(Progress::last(Vec::new()))
            }
            // It has closed since the wait, and only the store tells whether it was set aside.
            Ok(read) if read.closed && !closed && self.store.is_some() => Ok(self
                .last_in_store(run, from)
                .await
                .unwrap_or(Progress { closed: false, at_rest: false, ..read })),
            read => read,
        }
    }

    /// As [`Executor::wait_until_stopped`], but a run that is set aside and goes on to undo its
    /// writes has not stopped.
    pub(crate) async fn wait_until_stopped_for_good(
        &self,
        run: &str,
        patience: Duration,
    ) -> Result<bool, StoreError> {
        let has_stopped = self.executor.wait_until_stopped(run, patience).await?;
        let Some(store) = self.store.as_ref().filter(|_| has_stopped) else {
            return Ok(has_stopped);
        };
        match settled_summary(&**store, run).await {
            Err(StoreError::Leased) => Ok(false),
            summary => Ok(summary?.status.has_ended()
                || self.executor.wait_until_stopped(run, Duration::ZERO).await?),
        }
    }

    /// The last records of a run whose end the store has, unless the executor reads them cheaper.
    /// A run that is being set aside has none yet.
    async fn last_in_store(&self, run: &str, from: usize) -> Option<Progress> {
        let store = self.store.as_ref()?;
        let summary = match settled_summary(&**store, run).await {
            Err(StoreError::Leased) => return Some(Progress::default()),
            summary => summary.ok().filter(|it| it.status.has_ended())?,
        };
        let end = outside_end(&summary);
        if from > LONG_JOURNAL && end.is_none() {
            return None;
        }
        let mut all = store.load(run).await.ok()?.1;
        let records = all.split_off(from.min(all.len()));
        Some(Progress { end, ..Progress::last(records) })
    }

    /// The executor's records from `from` on, after those of the store that it no longer has.
    pub(crate) async fn read(&self, run: &str, from: usize) -> Result<Progress, StoreError> {
        let mut progress = self.executor.read_with(run, from, &self.vocabulary).await?;
        if from < progress.first_record {
            let earlier = self.stored_records(run, from..progress.first_record).await?;
            progress.records.splice(..0, earlier);
        }
        Ok(progress)
    }

    pub(crate) async fn stored_records(
        &self,
        run: &str,
        range: Range<usize>,
    ) -> Result<Vec<Vec<u8>>, StoreError> {
        let advice =
            "the run is kept in a store; give the engine that one, by `with_store` or `--db`";
        let store = self.store.as_ref().ok_or_else(|| StoreError::Invalid(advice.into()))?;
        let (_, snapshot, mut records) = store.load_from_snapshot(run).await?;
        let mut first = snapshot.map_or(0, |it| usize::try_from(it.records).unwrap_or(usize::MAX));
        if first > range.start {
            (first, records) = (0, store.load(run).await?.1);
        }
        if first + records.len() < range.end {
            return Err(StoreError::damaged(format!("run `{run}`"), "it lacks records"));
        }
        Ok(records.drain(range.start - first..range.end - first).collect())
    }

    async fn wait_for_news(&self, run: &str, mut pause: Duration, lazy: impl Fn() -> Option<bool>) {
        loop {
            futures_timer::Delay::new(pause).await;
            let Some(was_waiting) = lazy() else { return };
            if !self.is_plainly_running(run, was_waiting).await {
                return;
            }
            pause = longer(pause);
        }
    }

    async fn is_plainly_running(&self, run: &str, was_waiting: bool) -> bool {
        let Some(store) = &self.store else { return false };
        let is_the_same = |summary: RunSummary| {
            summary.status == RunStatus::Running && summary.wake_at.is_some() == was_waiting
        };
        store.run(run).await.is_ok_and(is_the_same)
            && store.open_requests(Some(run)).await.is_ok_and(|open| open.is_empty())
    }

    pub(crate) async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        if answer.is_completion() {
            let advice = "no answer has `result` or `failure`; complete a pending call by its key";
            return Err(AnswerError::Invalid(advice.into()));
        }
        self.send(run, request, answer).await
    }

    pub(super) async fn send(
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
