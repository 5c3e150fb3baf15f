use super::Database;
use super::sealing::{damaged, from_json, join, split, to_json};
use crate::backend::{Append, Journal, Opened, RawRequest, RawSettled, SharedPart, Stored, digest};
use crate::json::check_depth;
use crate::{
    Commit, Deleted, Inbox, Lease, Page, Paging, Reminder, Retention, RunFilter, RunStatus,
    RunStore, RunSummary, Settled, Snapshot, StoredRequest, Topic,
};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Scope, Text, Timestamp, Value};
use sha2::{Digest, Sha256};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

impl Database {
    /// Takes a part out of a record. A range that the record lacks is no part.
    fn cut_out(&self, record: &mut Vec<u8>, range: Range<usize>) -> Stored<Option<SharedPart>> {
        let Some(part) = record.get(range.clone()) else { return Ok(None) };
        let name = self.name(&Sha256::digest(part).into());
        let (offset, bytes) = (range.start as u64, self.seal(part.to_vec())?);
        record.drain(range);
        Ok(Some(SharedPart { name, offset, bytes }))
    }

    fn append_of(&self, run: &str, expected: u64, commit: Commit) -> Stored<Append> {
        commit.check()?;
        let reminders = commit.reminders(run, expected);
        let mut records = commit.records;
        let (mut given, mut shared) = (Vec::new(), None);
        let mut later = records.iter_mut();
        if expected == 0
            && let Some(first) = later.next()
        {
            given = self.mentions(first);
            shared = commit.shared.map_or(Ok(None), |range| self.cut_out(first, range))?;
        }
        let mut mentions: Vec<_> = later.flat_map(|record| self.mentions(record)).collect();

        let mut opened = Vec::new();
        for (request, form) in &commit.opened {
            let payload = self.payload(join(&[&to_json(request)?, &to_json(form)?]))?;
            mentions.extend(payload.mentions);
            let is_wait = request.kind() == RequestKind::Event;
            let event = is_wait.then(|| self.name(&digest(&[request.message()])));
            opened.push(Opened { id: request.id().into(), bytes: payload.bytes, event });
        }
        Ok(Append {
            expected,
            records: records.into_iter().map(|record| self.seal(record)).collect::<Stored<_>>()?,
            flow: commit.flow,
            flow_version: commit.flow_version,
            shared,
            remote: commit.remote,
            at: commit.at,
            status: commit.status,
            error_code: commit.error_code.filter(|_| commit.status == RunStatus::Failed),
            wake_at: commit.wake_at,
            opened,
            reminders,
            closed: commit.closed,
            letters_read: commit.letters_read,
            cancel_read: commit.cancel_read,
            snapshot: commit.snapshot.map(|bytes| self.seal(bytes)).transpose()?,
            given,
            mentions,
        })
    }

    async fn read_journal(
        &self,
        run: &str,
        from_snapshot: bool,
    ) -> Stored<(RunSummary, Option<Snapshot>, Vec<Vec<u8>>)> {
        let Journal { summary, mut snapshot, records, shared } =
            self.backend().journal(&self.scope, run, from_snapshot).await?;
        let mut records =
            records.into_iter().map(|record| self.unseal(record)).collect::<Stored<Vec<_>>>()?;
        if let Some((part, first)) = shared.zip(records.first_mut()) {
            let offset = usize::try_from(part.offset).map_err(damaged)?.min(first.len());
            *first = [&first[..offset], &self.unseal(part.bytes)?, &first[offset..]].concat();
        }
        if let Some(snapshot) = &mut snapshot {
            snapshot.bytes = self.unseal(std::mem::take(&mut snapshot.bytes))?;
        }
        Ok((summary, snapshot, records))
    }

    fn read_request(&self, raw: RawRequest) -> Stored<StoredRequest> {
        let joined = self.unseal(raw.request)?;
        let [request, form] = split(&joined)?;
        let answer = raw.answer.map(|answer| self.read_json(answer)).transpose()?;
        Ok(StoredRequest::new(raw.run, from_json(request)?, from_json(form)?).with_answer(answer))
    }

    async fn give_answer(
        &self,
        run: &str,
        request: &str,
        ahead: Option<Vec<u8>>,
        answer: Value,
    ) -> Stored<Settled> {
        check_depth(&answer)?;
        let answer = self.json_payload(&answer)?;
        Ok(match self.backend().settle(&self.scope, run, request, ahead, answer).await? {
            RawSettled::Won => Settled::Won,
            RawSettled::Lost(earlier) => Settled::Lost(self.read_json(earlier)?),
            RawSettled::Closed => Settled::Closed,
        })
    }

    fn read_values<K>(&self, stored: Vec<(K, Vec<u8>)>) -> Stored<Vec<(K, Value)>> {
        stored.into_iter().map(|(key, bytes)| Ok((key, self.read_json(bytes)?))).collect()
    }
}

#[async_trait::async_trait]
impl RunStore for Database {
    async fn acquire(&self, run: &str, ttl: Duration) -> Stored<Lease> {
        self.backend().acquire(&self.scope, run, ttl).await
    }

    async fn release(&self, lease: Lease) -> Stored<()> {
        self.backend().release(&self.scope, lease).await
    }

    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Stored<()> {
        let append = self.append_of(lease.run(), expected, commit)?;
        self.backend().append(&self.scope, lease, append).await
    }

    async fn inbox(&self, lease: &Lease) -> Stored<Inbox> {
        let raw = self.backend().inbox(&self.scope, lease).await?;
        let (answers, letters) = (self.read_values(raw.answers)?, self.read_values(raw.letters)?);
        Ok(Inbox { answers, letters, cancel: raw.cancel })
    }

    async fn load(&self, run: &str) -> Stored<(RunSummary, Vec<Vec<u8>>)> {
        self.read_journal(run, false).await.map(|(summary, _, records)| (summary, records))
    }

    async fn load_from_snapshot(
        &self,
        run: &str,
    ) -> Stored<(RunSummary, Option<Snapshot>, Vec<Vec<u8>>)> {
        self.read_journal(run, true).await
    }

    async fn run(&self, run: &str) -> Stored<RunSummary> {
        self.backend().summary(&self.scope, run).await
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Stored<Settled> {
        self.give_answer(run, request, None, answer).await
    }

    async fn settle_ahead(&self, run: &str, request: &Request, answer: Value) -> Stored<Settled> {
        check_depth(request.subject())?;
        let ahead = self.seal(join(&[&to_json(request)?, &to_json(&Value::Null)?]))?;
        self.give_answer(run, request.id(), Some(ahead), answer).await
    }

    async fn post(&self, run: &str, letter: Value) -> Stored<Option<u64>> {
        check_depth(&letter)?;
        self.backend().post(&self.scope, run, self.json_payload(&letter)?).await
    }

    async fn request_cancel(&self, run: &str) -> Stored<()> {
        self.backend().request_cancel(&self.scope, run).await
    }

    async fn runs(&self, filter: &RunFilter) -> Stored<Vec<RunSummary>> {
        let mut filter = filter.clone();
        // The status has an index, and only a run that has failed has a code.
        if filter.error_code.is_some() {
            filter.status.get_or_insert(RunStatus::Failed);
        }
        self.backend().summaries(&self.scope, &filter).await
    }

    async fn request(&self, run: &str, request: &str) -> Stored<StoredRequest> {
        self.read_request(self.backend().request(&self.scope, run, request).await?)
    }

    async fn open_requests(&self, run: Option<&str>) -> Stored<Vec<StoredRequest>> {
        Ok(self.open_requests_page(run, &Paging::first(usize::MAX)).await?.items)
    }

    async fn open_requests_page(
        &self,
        run: Option<&str>,
        paging: &Paging,
    ) -> Stored<Page<StoredRequest>> {
        let (after, limit) = (paging.after_number()?, paging.with_lookahead());
        let found = self.backend().open_requests(&self.scope, run, after, limit).await?;
        let read = |raw: RawRequest| Ok((raw.number.to_string().into(), self.read_request(raw)?));
        Ok(paging.cut(found.into_iter().map(read).collect::<Stored<Vec<_>>>()?))
    }

    async fn is_open(&self, run: &str, request: &str) -> Stored<bool> {
        self.backend().is_open(&self.scope, run, request).await
    }

    async fn open_waits(&self, event: &str) -> Stored<Vec<StoredRequest>> {
        let found = self.backend().open_waits(&self.scope, self.name(&digest(&[event]))).await?;
        let mut waits: Vec<_> =
            found.into_iter().map(|raw| self.read_request(raw)).collect::<Stored<_>>()?;
        waits.retain(|it| it.request.kind() == RequestKind::Event && it.request.message() == event);
        Ok(waits)
    }

    async fn reminders(&self, topic: Topic, now: Timestamp, limit: usize) -> Stored<Vec<Reminder>> {
        self.backend().reminders(&self.scope, topic, now.max(Reminder::AT_ONCE), limit).await
    }

    async fn remind(&self, reminder: Reminder) -> Stored<()> {
        self.backend().remind(&self.scope, reminder).await
    }

    async fn dismiss(&self, reminder: &Reminder) -> Stored<()> {
        self.backend().dismiss(&self.scope, reminder.clone()).await
    }

    async fn scopes_with_reminders(&self, topic: Topic, now: Timestamp) -> Stored<Vec<Scope>> {
        let now = now.max(Reminder::AT_ONCE);
        Ok(self.reachable(self.backend().scopes_with_reminders(topic, now).await?))
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Stored<Vec<Text>> {
        self.backend().due(&self.scope, now, limit).await
    }

    async fn prune(&self, ended_before: Timestamp) -> Stored<u64> {
        self.prune_runs(ended_before).await
    }

    async fn delete_runs(&self, runs: &[&str]) -> Stored<u64> {
        self.delete_named_runs(runs).await
    }

    async fn retain(&self, retention: &Retention) -> Stored<Deleted> {
        self.apply_retention(retention).await
    }

    async fn erase(&self) -> Stored<()> {
        self.backend().erase(&self.scope).await?;
        self.backend().scrub().await
    }

    async fn identity(&self) -> Stored<Option<Text>> {
        Ok(Some(self.shared.identity.clone()))
    }

    fn runs_in(&self, scope: &Scope) -> Stored<Option<Arc<dyn RunStore>>> {
        Ok(self.other_scope(scope)?.map(|store| store as _))
    }

    async fn scopes_with_due_runs(&self, now: Timestamp) -> Stored<Vec<Scope>> {
        Ok(self.reachable(self.backend().scopes_with_due_runs(now).await?))
    }
}
