use super::MemoryStore;
use crate::json::check_depth;
use crate::{
    Commit, Inbox, Lease, RunFilter, RunStatus, RunStore, RunSummary, Settled, StoreError,
    StoredRequest,
};
use flowgraph::{Text, Timestamp, Value};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Runs {
    by_id: HashMap<Text, Run>,
    leases: HashMap<Text, Held>,
    /// Numbers leases, requests, answers and letters.
    counter: u64,
}

#[derive(Default)]
struct Run {
    summary: RunSummary,
    journal: Vec<Vec<u8>>,
    open: HashMap<Text, Asked>,
    closed: HashMap<Text, Asked>,
    letters: BTreeMap<u64, Value>,
    cancel: bool,
}

struct Asked {
    number: u64,
    stored: StoredRequest,
    answer: Option<(u64, Value)>,
}

struct Held {
    token: Text,
    ttl: Duration,
    used: Instant,
}

impl Runs {
    fn is_driven(&self, run: &str) -> bool {
        self.leases.get(run).is_some_and(|held| held.used.elapsed() < held.ttl)
    }

    fn renew(&mut self, lease: &Lease) -> Result<(), StoreError> {
        let held = self.leases.get_mut(lease.run()).filter(|held| held.token == lease.token());
        held.ok_or(StoreError::LeaseLost)?.used = Instant::now();
        Ok(())
    }

    fn free(&mut self, run: &str, token: &str) {
        if self.leases.get(run).is_some_and(|held| held.token == token) {
            self.leases.remove(run);
        }
    }

    fn run(&mut self, id: &str) -> Result<&mut Run, StoreError> {
        self.by_id.get_mut(id).ok_or_else(|| StoreError::missing("run", id))
    }
}

impl Run {
    fn asked(&self, id: &str) -> Option<&Asked> {
        self.open.get(id).or_else(|| self.closed.get(id))
    }

    fn can_go_on(&self, now: Timestamp) -> bool {
        let RunSummary { status, wake_at, remote, .. } = self.summary;
        let woken = self.cancel
            || !self.letters.is_empty()
            || wake_at.is_some_and(|at| at <= now)
            || self.open.values().any(|asked| asked.answer.is_some());
        !remote && (status == RunStatus::Running || (status == RunStatus::Waiting && woken))
    }

    fn apply(&mut self, commit: Commit, counter: &mut u64) {
        self.journal.extend(commit.records);
        self.summary.records = self.journal.len() as u64;
        self.summary.status = commit.status;
        self.summary.updated = commit.at;
        self.summary.wake_at = commit.wake_at;
        for (request, form) in commit.opened {
            *counter += 1;
            let id = Text::from(request.id());
            let old = self.open.remove(&id).or_else(|| self.closed.remove(&id));
            let (number, answer) = old.map_or((*counter, None), |old| (old.number, old.answer));
            let stored = StoredRequest::new(&self.summary.id, request, form);
            self.open.insert(id, Asked { number, stored, answer });
        }
        self.closed.extend(commit.closed.iter().filter_map(|id| self.open.remove_entry(id)));
        commit.letters_read.iter().for_each(|number| _ = self.letters.remove(number));
        if commit.status.has_ended() {
            self.closed.extend(self.open.drain());
            self.cancel = false;
        }
    }
}

#[async_trait::async_trait]
impl RunStore for MemoryStore {
    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        let runs = &mut self.lock().runs;
        if runs.is_driven(run) {
            return Err(StoreError::Leased);
        }
        runs.counter += 1;
        let (run, token) = (Text::from(run), Text::from(runs.counter.to_string()));
        runs.leases.insert(run.clone(), Held { token: token.clone(), ttl, used: Instant::now() });
        let store = self.clone();
        Ok(Lease::new(&run, &token).on_drop(move || store.lock().runs.free(&run, &token)))
    }

    async fn release(&self, lease: Lease) -> Result<(), StoreError> {
        self.lock().runs.free(lease.run(), lease.token());
        Ok(())
    }

    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError> {
        commit.check()?;
        let runs = &mut self.lock().runs;
        runs.renew(lease)?;
        let records = runs.by_id.get(lease.run()).map_or(0, |run| run.summary.records);
        if records != expected {
            return Err(StoreError::Sequence(records));
        }
        let run = runs.by_id.entry(lease.run().into()).or_insert_with_key(|id| {
            let (id, flow, started) = (id.clone(), commit.flow.clone(), commit.at);
            Run {
                summary: RunSummary {
                    id,
                    flow,
                    started,
                    remote: commit.remote,
                    ..Default::default()
                },
                ..Run::default()
            }
        });
        run.apply(commit, &mut runs.counter);
        Ok(())
    }

    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError> {
        let runs = &mut self.lock().runs;
        runs.renew(lease)?;
        let Some(run) = runs.by_id.get(lease.run()) else { return Ok(Inbox::default()) };
        let mut answered: Vec<_> =
            run.open.iter().filter_map(|(id, asked)| Some((id, asked.answer.as_ref()?))).collect();
        answered.sort_by_key(|(_, (number, _))| *number);
        let answers = answered.into_iter().map(|(id, (_, answer))| (id.clone(), answer.clone()));
        let letters = run.letters.clone().into_iter().collect();
        Ok(Inbox { answers: answers.collect(), letters, cancel: run.cancel })
    }

    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError> {
        self.lock().runs.run(run).map(|run| (run.summary.clone(), run.journal.clone()))
    }

    async fn run(&self, run: &str) -> Result<RunSummary, StoreError> {
        self.lock().runs.run(run).map(|run| run.summary.clone())
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError> {
        check_depth(&answer)?;
        let Runs { by_id, counter, .. } = &mut self.lock().runs;
        let missing = || StoreError::missing_request(run, request);
        let run = by_id.get_mut(run).ok_or_else(missing)?;
        if let Some((_, earlier)) = &run.asked(request).ok_or_else(missing)?.answer {
            return Ok(Settled::Lost(earlier.clone()));
        }
        let open = run.open.get_mut(request).filter(|_| !run.cancel);
        let Some(asked) = open else { return Ok(Settled::Closed) };
        *counter += 1;
        asked.answer = Some((*counter, answer));
        Ok(Settled::Won)
    }

    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError> {
        check_depth(&letter)?;
        let runs = &mut self.lock().runs;
        runs.counter += 1;
        let (number, run) = (runs.counter, runs.run(run)?);
        let number = (!run.summary.status.is_final()).then_some(number);
        run.letters.extend(number.map(|number| (number, letter)));
        Ok(number)
    }

    async fn request_cancel(&self, run: &str) -> Result<(), StoreError> {
        self.lock().runs.run(run).map(|run| run.cancel = !run.summary.status.has_ended())
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        let tables = self.lock();
        let passes = |run: &&RunSummary| {
            filter.flow.as_ref().is_none_or(|flow| *flow == run.flow)
                && filter.status.is_none_or(|status| status == run.status)
                && filter.after.as_ref().is_none_or(|(at, id)| (run.started, &run.id) < (*at, id))
        };
        let mut found: Vec<_> =
            tables.runs.by_id.values().map(|run| &run.summary).filter(passes).collect();
        found.sort_by_key(|run| std::cmp::Reverse((run.started, &run.id)));
        Ok(found.into_iter().take(filter.page_size()).cloned().collect())
    }

    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError> {
        let tables = self.lock();
        let asked = tables.runs.by_id.get(run).and_then(|run| run.asked(request));
        let asked = asked.ok_or_else(|| StoreError::missing_request(run, request))?;
        Ok(asked.stored.clone().with_answer(asked.answer.clone().map(|(_, answer)| answer)))
    }

    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
        let tables = self.lock();
        let runs = tables.runs.by_id.iter().filter(|(id, _)| run.is_none_or(|run| **id == run));
        let open = runs.flat_map(|(_, run)| run.open.values());
        let mut unanswered: Vec<_> = open.filter(|asked| asked.answer.is_none()).collect();
        unanswered.sort_by_key(|asked| asked.number);
        Ok(unanswered.into_iter().map(|asked| asked.stored.clone()).collect())
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
        let runs = &self.lock().runs;
        let due = runs.by_id.iter().filter(|(id, run)| run.can_go_on(now) && !runs.is_driven(id));
        let mut due: Vec<_> = due.map(|(id, run)| (run.summary.updated, id)).collect();
        due.sort();
        Ok(due.into_iter().take(limit).map(|(_, id)| id.clone()).collect())
    }

    async fn prune(&self, ended_before: Timestamp) -> Result<u64, StoreError> {
        let runs = &mut self.lock().runs;
        let summaries = runs.by_id.values().map(|run| &run.summary);
        let old = summaries.filter(|run| run.status.has_ended() && run.updated < ended_before);
        let ids: Vec<_> = old.map(|run| run.id.clone()).filter(|id| !runs.is_driven(id)).collect();
        for id in &ids {
            runs.by_id.remove(id);
            runs.leases.remove(id);
        }
        Ok(ids.len() as u64)
    }
}
