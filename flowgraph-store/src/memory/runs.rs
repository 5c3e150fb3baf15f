use super::{InMemory, Tables};
use crate::backend::{
    Append, Journal, Name, Opened, Payload, RawInbox, RawRequest, RawSettled, Runs, SharedPart,
    Stored,
};
use crate::{Lease, Reminder, RunFilter, RunStatus, RunSummary, Snapshot, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Run {
    pub(super) summary: RunSummary,
    journal: Vec<Vec<u8>>,
    /// The name and the offset of what its first record lacks.
    graph: Option<(Name, u64)>,
    snapshot: Option<Snapshot>,
    open: HashMap<Text, Asked>,
    /// Those of the open requests that have an answer.
    answered: HashSet<Text>,
    closed: HashMap<Text, Asked>,
    /// Its time in the agenda.
    due_at: Option<Timestamp>,
    letters: BTreeMap<u64, Vec<u8>>,
    cancel: bool,
    /// With each artifact, whether the run was given it.
    pub(super) mentions: HashMap<Name, bool>,
}

struct Asked {
    raw: RawRequest,
    /// It orders the answers.
    answered: u64,
    event: Option<Name>,
}

pub(super) struct Held {
    token: Text,
    ttl: Duration,
    used: Instant,
}

impl Tables {
    pub(super) fn is_driven(&self, run: &str) -> bool {
        self.leases.get(run).is_some_and(|held| held.used.elapsed() < held.ttl)
    }

    fn renew(&mut self, lease: &Lease) -> Stored<()> {
        let held = self.leases.get_mut(lease.run()).filter(|held| held.token == lease.token());
        held.ok_or(StoreError::LeaseLost)?.used = Instant::now();
        Ok(())
    }

    fn free(&mut self, run: &str, token: &str) {
        if self.leases.get(run).is_some_and(|held| held.token == token) {
            self.leases.remove(run);
        }
    }

    fn run(&mut self, id: &str) -> Stored<&mut Run> {
        self.runs.get_mut(id).ok_or_else(|| StoreError::missing("run", id))
    }

    fn due(&self, now: Timestamp) -> impl Iterator<Item = &RunSummary> {
        let ready = self.agenda.iter().take_while(move |(at, _)| *at <= now.max(Reminder::AT_ONCE));
        let undriven = ready.filter(|(_, id)| !self.is_driven(id));
        undriven.filter_map(|(_, id)| Some(&self.runs.get(id)?.summary))
    }

    fn update_agenda(&mut self, id: &str) {
        let Some(run) = self.runs.get_mut(id) else { return };
        if let Some(old) = run.due_at {
            self.agenda.remove(&(old, run.summary.id.clone()));
        }
        run.due_at = run.can_go_on_at();
        self.agenda.extend(run.due_at.map(|at| (at, run.summary.id.clone())));
    }
}

impl Run {
    fn new(id: &str, first: &Append) -> Self {
        let summary = RunSummary {
            id: id.into(),
            flow: first.flow.clone(),
            flow_version: first.flow_version,
            started: first.at,
            remote: first.remote,
            ..RunSummary::default()
        };
        Self { summary, ..Self::default() }
    }

    pub(super) fn graph_key(&self) -> Option<(Text, Name)> {
        self.graph.map(|(name, _)| (self.summary.flow.clone(), name))
    }

    pub(super) fn payloads(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        let requests = self.open.values_mut().chain(self.closed.values_mut());
        requests
            .flat_map(|Asked { raw, .. }| std::iter::once(&mut raw.request).chain(&mut raw.answer))
            .chain(&mut self.journal)
            .chain(self.letters.values_mut())
            .chain(self.snapshot.iter_mut().map(|snapshot| &mut snapshot.bytes))
    }

    fn asked(&self, id: &str) -> Option<&Asked> {
        self.open.get(id).or_else(|| self.closed.get(id))
    }

    pub(super) fn has_open(&self, request: &str) -> bool {
        self.open.contains_key(request)
    }

    fn unanswered(&self) -> impl Iterator<Item = &Asked> {
        self.open.values().filter(|asked| asked.raw.answer.is_none())
    }

    fn can_go_on_at(&self) -> Option<Timestamp> {
        let RunSummary { status, wake_at, remote, .. } = self.summary;
        let is_woken = self.cancel || !self.letters.is_empty() || !self.answered.is_empty();
        match status {
            _ if remote || status.has_ended() => None,
            RunStatus::Waiting if !is_woken => wake_at,
            _ => Some(Reminder::AT_ONCE),
        }
    }

    fn mention(&mut self, names: Vec<Name>, is_given: bool) {
        for name in names {
            self.mentions.entry(name).or_insert(is_given);
        }
    }

    fn settle_ahead(
        &mut self,
        id: &str,
        request: Vec<u8>,
        answer: Payload,
        number: u64,
    ) -> RawSettled {
        if self.cancel || self.summary.status.has_ended() {
            return RawSettled::Closed;
        }
        let raw = RawRequest {
            number,
            run: self.summary.id.clone(),
            request,
            answer: Some(answer.bytes),
        };
        self.closed.insert(id.into(), Asked { raw, answered: number, event: None });
        self.mention(answer.mentions, false);
        RawSettled::Won
    }

    fn apply(&mut self, append: Append, counter: &mut u64) {
        self.journal.extend(append.records);
        let summary = &mut self.summary;
        summary.records = self.journal.len() as u64;
        summary.status = append.status;
        let earlier_code = summary.error_code.take().filter(|_| append.status == RunStatus::Failed);
        summary.error_code = append.error_code.or(earlier_code);
        summary.updated = append.at;
        summary.wake_at = append.wake_at;
        if let Some(bytes) = append.snapshot {
            self.snapshot = Some(Snapshot { records: summary.records, bytes });
        }
        for Opened { id, bytes, event } in append.opened {
            *counter += 1;
            let old = self.open.remove(&id).or_else(|| self.closed.remove(&id));
            let mut asked = old.unwrap_or_else(|| {
                let run = self.summary.id.clone();
                let raw = RawRequest { number: *counter, run, request: Vec::new(), answer: None };
                Asked { raw, answered: 0, event }
            });
            (asked.raw.request, asked.event) = (bytes, event);
            self.answered.extend(asked.raw.answer.is_some().then(|| id.clone()));
            self.open.insert(id, asked);
        }
        for id in &append.closed {
            self.closed.extend(self.open.remove_entry(id));
            self.answered.remove(id);
        }
        for number in &append.letters_read {
            self.letters.remove(number);
        }
        self.cancel &= !append.cancel_read;
        if append.status.has_ended() {
            self.closed.extend(self.open.drain());
            self.answered.clear();
            self.cancel = false;
        }
        self.mention(append.given, true);
        self.mention(append.mentions, false);
    }
}

#[async_trait::async_trait]
impl Runs for InMemory {
    async fn acquire(&self, scope: &Scope, run: &str, ttl: Duration) -> Stored<Lease> {
        let token = self.with(scope, |tables, counter| {
            if tables.is_driven(run) {
                return Err(StoreError::Leased);
            }
            *counter += 1;
            let token = Text::from(counter.to_string());
            tables
                .leases
                .insert(run.into(), Held { token: token.clone(), ttl, used: Instant::now() });
            Ok(token)
        })?;
        let (store, scope, run) = (self.clone(), scope.clone(), Text::from(run));
        let lease = Lease::new(&run, &token);
        Ok(lease.on_drop(move || store.with(&scope, |tables, _| tables.free(&run, &token))))
    }

    async fn release(&self, scope: &Scope, lease: Lease) -> Stored<()> {
        self.with(scope, |tables, _| tables.free(lease.run(), lease.token()));
        Ok(())
    }

    async fn append(&self, scope: &Scope, lease: &Lease, mut append: Append) -> Stored<()> {
        self.with(scope, |tables, counter| {
            tables.renew(lease)?;
            let records = tables.runs.get(lease.run()).map_or(0, |run| run.summary.records);
            if records != append.expected {
                return Err(StoreError::Sequence(records));
            }
            let run = tables
                .runs
                .entry(lease.run().into())
                .or_insert_with_key(|id| Run::new(id, &append));
            if let Some(SharedPart { name, offset, bytes }) = append.shared.take() {
                run.graph = Some((name, offset));
                tables.graphs.entry((run.summary.flow.clone(), name)).or_insert(bytes);
            }
            for reminder in std::mem::take(&mut append.reminders) {
                tables.reminders.put(reminder, counter);
            }
            for request in &append.closed {
                tables.reminders.note_close(lease.run(), Some(request));
            }
            if append.status.has_ended() {
                tables.reminders.note_close(lease.run(), None);
            }
            run.apply(append, counter);
            tables.update_agenda(lease.run());
            Ok(())
        })
    }

    async fn inbox(&self, scope: &Scope, lease: &Lease) -> Stored<RawInbox> {
        self.with(scope, |tables, _| {
            tables.renew(lease)?;
            let Some(run) = tables.runs.get(lease.run()) else { return Ok(RawInbox::default()) };
            let mut open: Vec<_> =
                run.answered.iter().filter_map(|id| run.open.get_key_value(id)).collect();
            open.sort_by_key(|(_, asked)| asked.answered);
            let answers =
                open.into_iter().filter_map(|(id, it)| Some((id.clone(), it.raw.answer.clone()?)));
            let letters = run.letters.clone().into_iter().collect();
            Ok(RawInbox { answers: answers.collect(), letters, cancel: run.cancel })
        })
    }

    async fn journal(&self, scope: &Scope, run: &str, from_snapshot: bool) -> Stored<Journal> {
        self.with(scope, |tables, _| {
            let run = tables.runs.get(run).ok_or_else(|| StoreError::missing("run", run))?;
            let snapshot = run.snapshot.as_ref().filter(|_| from_snapshot).cloned();
            let first = snapshot.as_ref().map_or(0, |snapshot| snapshot.records as usize);
            let shared = run.graph.filter(|_| first == 0).and_then(|(name, offset)| {
                Some(SharedPart {
                    name,
                    offset,
                    bytes: tables.graphs.get(&run.graph_key()?)?.clone(),
                })
            });
            let records = run.journal.iter().skip(first).cloned().collect();
            Ok(Journal { summary: run.summary.clone(), snapshot, records, shared })
        })
    }

    async fn summary(&self, scope: &Scope, run: &str) -> Stored<RunSummary> {
        self.with(scope, |tables, _| tables.run(run).map(|run| run.summary.clone()))
    }

    async fn summaries(&self, scope: &Scope, filter: &RunFilter) -> Stored<Vec<RunSummary>> {
        self.with(scope, |tables, _| {
            let all = tables.runs.values().map(|run| &run.summary);
            let mut found: Vec<_> = all.filter(|run| filter.matches(run)).collect();
            found.sort_by_key(|run| std::cmp::Reverse((run.started, &run.id)));
            Ok(found.into_iter().take(filter.page_size()).cloned().collect())
        })
    }

    async fn settle(
        &self,
        scope: &Scope,
        run: &str,
        request: &str,
        ahead: Option<Vec<u8>>,
        answer: Payload,
    ) -> Stored<RawSettled> {
        self.with(scope, |tables, counter| {
            let missing = || StoreError::missing_request(run, request);
            let run = tables.runs.get_mut(run).ok_or_else(missing)?;
            if let Some(bytes) = ahead.filter(|_| run.asked(request).is_none()) {
                *counter += 1;
                return Ok(run.settle_ahead(request, bytes, answer, *counter));
            }
            if let Some(earlier) = &run.asked(request).ok_or_else(missing)?.raw.answer {
                return Ok(RawSettled::Lost(earlier.clone()));
            }
            let open = run.open.get_mut(request).filter(|_| !run.cancel);
            let Some(asked) = open else { return Ok(RawSettled::Closed) };
            *counter += 1;
            (asked.answered, asked.raw.answer) = (*counter, Some(answer.bytes));
            run.answered.insert(request.into());
            run.mention(answer.mentions, false);
            let id = run.summary.id.clone();
            tables.update_agenda(&id);
            Ok(RawSettled::Won)
        })
    }

    async fn post(&self, scope: &Scope, run: &str, letter: Payload) -> Stored<Option<u64>> {
        self.with(scope, |tables, counter| {
            let run = tables.run(run)?;
            if run.summary.status.is_final() {
                return Ok(None);
            }
            *counter += 1;
            run.letters.insert(*counter, letter.bytes);
            run.mention(letter.mentions, false);
            let id = run.summary.id.clone();
            tables.update_agenda(&id);
            Ok(Some(*counter))
        })
    }

    async fn request_cancel(&self, scope: &Scope, run: &str) -> Stored<()> {
        self.with(scope, |tables, _| {
            tables.run(run).map(|run| run.cancel = !run.summary.status.has_ended())?;
            tables.update_agenda(run);
            Ok(())
        })
    }

    async fn request(&self, scope: &Scope, run: &str, request: &str) -> Stored<RawRequest> {
        self.with(scope, |tables, _| {
            let asked = tables.runs.get(run).and_then(|run| run.asked(request));
            asked
                .map(|asked| asked.raw.clone())
                .ok_or_else(|| StoreError::missing_request(run, request))
        })
    }

    async fn open_requests(
        &self,
        scope: &Scope,
        run: Option<&str>,
        after: u64,
        limit: usize,
    ) -> Stored<Vec<RawRequest>> {
        self.with(scope, |tables, _| {
            let runs: Vec<_> = match run {
                Some(run) => tables.runs.get(run).into_iter().collect(),
                None => tables.runs.values().collect(),
            };
            let open = runs.into_iter().flat_map(Run::unanswered).map(|asked| &asked.raw);
            let mut unanswered: Vec<_> = open.filter(|it| it.number > after).collect();
            unanswered.sort_by_key(|request| request.number);
            Ok(unanswered.into_iter().take(limit).cloned().collect())
        })
    }

    async fn is_open(&self, scope: &Scope, run: &str, request: &str) -> Stored<bool> {
        let is_open = |run: &Run| run.has_open(request) && !run.answered.contains(request);
        Ok(self.with(scope, |tables, _| tables.runs.get(run).is_some_and(is_open)))
    }

    async fn open_waits(&self, scope: &Scope, event: Name) -> Stored<Vec<RawRequest>> {
        self.with(scope, |tables, _| {
            let open = tables.runs.values().flat_map(Run::unanswered);
            let mut waits: Vec<_> =
                open.filter(|it| it.event == Some(event)).map(|it| it.raw.clone()).collect();
            waits.sort_by_key(|wait| wait.number);
            Ok(waits)
        })
    }

    async fn due(&self, scope: &Scope, now: Timestamp, limit: usize) -> Stored<Vec<Text>> {
        self.with(scope, |tables, _| {
            let mut due: Vec<_> = tables.due(now).map(|run| (run.updated, &run.id)).collect();
            due.sort();
            Ok(due.into_iter().take(limit).map(|(_, id)| id.clone()).collect())
        })
    }

    async fn scopes_with_due_runs(&self, now: Timestamp) -> Stored<Vec<Scope>> {
        Ok(self.scopes_where(|tables| tables.due(now).next().is_some()))
    }
}
