//! The local driver. Its process dies before and after each journal write and each effect, and its
//! store fails before and after each write.

use super::site::Site;
use crate::generate::World;
use flowgraph::capability::{Answer, Request, RequestKind, async_trait};
use flowgraph::{Text, Timestamp, Value};
use flowgraph_exec::{Flow, Outcome, ResumeOptions, Run, RunOptions};
use flowgraph_store::{
    Commit, Inbox, Lease, RunFilter, RunStore, RunSummary, Settled, StoreError, StoredRequest,
};
use futures::FutureExt;
use futures::executor::block_on;
use std::time::Duration;

#[async_trait]
impl RunStore for Site {
    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError> {
        self.may_fail()?;
        self.may_die().await;
        let records = commit.records.clone();
        self.store.append(lease, expected, commit).await?;
        self.note_results(&records);
        self.dawdle().await;
        self.may_die().await;
        self.may_fail()
    }

    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        self.store.acquire(run, ttl).await
    }

    async fn release(&self, lease: Lease) -> Result<(), StoreError> {
        self.store.release(lease).await
    }

    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError> {
        self.store.inbox(lease).await
    }

    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError> {
        self.store.load(run).await
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError> {
        self.store.settle(run, request, answer).await
    }

    async fn settle_ahead(
        &self,
        run: &str,
        request: &Request,
        answer: Value,
    ) -> Result<Settled, StoreError> {
        self.store.settle_ahead(run, request, answer).await
    }

    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError> {
        self.store.post(run, letter).await
    }

    async fn request_cancel(&self, run: &str) -> Result<(), StoreError> {
        self.store.request_cancel(run).await
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        self.store.runs(filter).await
    }

    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError> {
        self.store.request(run, request).await
    }

    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
        self.store.open_requests(run).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
        self.store.due(now, limit).await
    }

    async fn prune(&self, before: Timestamp) -> Result<u64, StoreError> {
        self.store.prune(before).await
    }
}

/// `None` if the process died or its store failed.
fn drive(site: &Site, mut run: Run) -> Option<Outcome> {
    for _ in 0..1_000_000 {
        if site.is_cancelled() {
            run.handle().cancel();
        }
        let outcome = run.outcome().now_or_never();
        if site.has_died() {
            return None;
        } else if let Some(outcome) = outcome {
            let store_failed = outcome.error().is_some_and(|error| error.code() == "store_failed");
            return (!store_failed).then_some(outcome);
        }
    }
    panic!("the run hangs");
}

pub(super) fn finish(site: &Site, flow: &Flow, options: &RunOptions) -> Option<Outcome> {
    let engine = site.engine().with_store(site.clone()).with_store_patience(Duration::ZERO);
    loop {
        let stored = block_on(site.store.load("r")).ok().map(|(summary, _)| summary.status);
        let run = match stored {
            Some(status) if status.has_ended() => {
                return Some(block_on(engine.history("r")).unwrap().outcome().clone());
            }
            Some(_) => block_on(engine.resume("r", ResumeOptions::new())).unwrap(),
            None => engine.run(flow, options.clone()).unwrap(),
        };
        for request in drive(site, run).iter().flat_map(Outcome::waiting) {
            site.see_to(&engine, request)?;
        }
    }
}

/// `None` if the process dies meanwhile.
fn outlive<T>(site: &Site, work: impl Future<Output = T>) -> Option<T> {
    let mut work = std::pin::pin!(work);
    loop {
        let done = work.as_mut().now_or_never();
        if site.has_died() {
            return None;
        } else if done.is_some() {
            return done;
        }
    }
}

/// What a person answers who can look up what each call has done.
fn truth(site: &Site, request: &Request) -> Answer {
    let key = format!("r:{}", request.id().split('~').next().unwrap());
    let state = site.state.lock().unwrap();
    let result = state.arrived.get(&key).and_then(|calls| World::result(&calls[0]).ok());
    match request.kind() {
        RequestKind::Approval => Answer::approve(),
        _ => result.map_or_else(Answer::retry, Answer::value),
    }
}

/// As [`finish`], but each crash sets the run aside.
pub(super) fn finish_setting_aside(
    site: &Site,
    flow: &Flow,
    options: &RunOptions,
) -> Option<Outcome> {
    let engine = site.engine().with_store(site.clone()).with_store_patience(Duration::ZERO);
    let mut has_crashed = false;
    loop {
        let stored = block_on(site.store.load("r")).ok().map(|(summary, _)| summary.status);
        let run = match stored {
            Some(status) if status.has_ended() => {
                let outcome = block_on(engine.history("r")).unwrap().outcome().clone();
                if outcome.warnings().iter().all(|it| it.code() != "not_undone") {
                    return Some(outcome);
                }
                has_crashed = false;
                outlive(site, engine.cancel("r"));
                continue;
            }
            Some(_) => {
                crate::set_aside::die(&site.store, if has_crashed { 3 } else { 0 });
                let resumed =
                    outlive(site, engine.resume("r", ResumeOptions::new().unattended(true)));
                has_crashed = false;
                let Some(Ok(run)) = resumed else { continue };
                run
            }
            None => engine.run(flow, options.clone()).unwrap(),
        };
        let outcome = drive(site, run);
        has_crashed = outcome.is_none();
        for request in outcome.iter().flat_map(Outcome::waiting) {
            block_on(engine.answer("r", request.id(), truth(site, request))).unwrap();
        }
    }
}
