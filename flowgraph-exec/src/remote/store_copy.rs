//! The store's copy of a remote run. No call waits for it, so it may lag.

use super::handover::{base64, bytes, pairs, texts, unpair};
use crate::store::wait_for_lease;
use flowgraph::{Object, Text, Timestamp, Value, object};
use flowgraph_session::journal::{Batch, flow_bytes};
use flowgraph_store::{Commit, RunStatus, RunStore, StoreError};
use std::time::Duration;

/// How far the copy may lag while nothing but results comes in.
const LAG: Duration = Duration::from_secs(1);

/// What a run and a worker must have in common.
pub(crate) async fn name_of_store(store: Option<&dyn RunStore>) -> Result<Text, StoreError> {
    let Some(store) = store else { return Ok("no-store".into()) };
    Ok(match store.identity().await? {
        Some(identity) => format!("store-{identity}").into(),
        None => "store".into(),
    })
}

/// What the store has, and what it lacks besides records.
#[derive(Default)]
pub(crate) struct StoreCopy {
    stored: usize,
    status: Option<RunStatus>,
    changes: Commit,
    answers: Vec<(Text, Value)>,
    /// When it was last updated, or else first looked at.
    sent: Option<Timestamp>,
}

impl StoreCopy {
    pub(crate) fn new(stored: usize, status: Option<RunStatus>) -> Self {
        Self { stored, status, ..Self::default() }
    }

    /// How many records the store has, or is being given.
    pub(super) fn stored(&self) -> usize {
        self.stored
    }

    /// The answers that the store lacks.
    pub(super) fn answers(&self) -> &[(Text, Value)] {
        &self.answers
    }

    pub(super) fn from_value(value: &Value) -> Option<Self> {
        let mut changes = Commit::default();
        changes.opened = unpair(&value["opened"], |request| request.to_serde().ok());
        changes.closed = value["closed"].to_serde().ok()?;
        changes.letters_read = value["letters"].to_serde().ok()?;
        Some(Self {
            stored: value["stored"].to_serde().ok()?,
            status: value["status"].to_serde().ok()?,
            answers: unpair(&value["answers"], |id| id.as_text().cloned()),
            changes,
            sent: None,
        })
    }

    pub(crate) fn to_object(&self) -> Object {
        let opened = self.changes.opened.iter();
        let opened =
            opened.map(|(it, form)| (Value::from_serde(it).unwrap_or_default(), form.clone()));
        object! {
            "stored" => self.stored, "status" => Value::from_serde(&self.status).ok(),
            "opened" => pairs(&Vec::from_iter(opened)), "closed" => self.changes.closed.clone(),
            "letters" => self.changes.letters_read.clone(), "answers" => pairs(&self.answers),
        }
    }

    /// Takes note of all that a batch has besides its records.
    pub(super) fn note(&mut self, batch: Batch, now: Timestamp) {
        self.sent.get_or_insert(now);
        self.changes.opened.extend(batch.opened);
        self.changes.closed.extend(batch.closed);
        self.changes.letters_read.extend(batch.letters_read);
        self.answers.extend(batch.answers.into_iter().map(|(id, answer)| (id, answer.into())));
    }

    /// When the copy should next be brought up to date, if it is not.
    pub(super) fn due(&self, records: usize, status: RunStatus) -> Option<Timestamp> {
        let Commit { opened, closed, .. } = &self.changes;
        let urgent = self.status != Some(status) || !opened.is_empty() || !closed.is_empty();
        match (urgent, self.stored < records) {
            (false, true) if status == RunStatus::Running => self.sent.map(|sent| sent.after(LAG)),
            (false, false) => None,
            _ => Some(Timestamp::default()),
        }
    }

    /// All that the store lacks, which counts as stored from here on.
    pub(super) fn take(
        &mut self,
        lacking: &[Vec<u8>],
        status: RunStatus,
        now: Timestamp,
    ) -> Object {
        self.status = Some(status);
        let update = self.to_object().with("records", texts(lacking));
        *self = Self { sent: Some(now), ..Self::new(self.stored + lacking.len(), Some(status)) };
        update
    }
}

/// Applies what [`StoreCopy::take`] gave. That may be repeated, also after a crash half-way.
pub(super) async fn apply(store: &dyn RunStore, update: &Value) -> Result<(), StoreError> {
    let time = |key: &str| update[key].as_i64().map(Timestamp::from_micros);
    let StoreCopy { stored, status, changes: mut first, answers, .. } =
        StoreCopy::from_value(update)
            .ok_or_else(|| StoreError::Invalid("the update of a run is not understood".into()))?;
    first.flow = update["flow"].as_text().cloned().unwrap_or_default();
    first.flow_version = update["flow_version"].as_u64();
    first.error_code = update["error_code"].as_text().cloned();
    first.remote = true;
    first.wake_at = time("wake_at");
    let (records, run) = (bytes(&update["records"]), update["run"].as_str().unwrap_or_default());
    let lease = wait_for_lease(store, run).await?;
    let (has, total) = (length(store, run).await?, stored + records.len());
    // With more, this is an attempt that was given up and has been overtaken.
    if has <= total {
        let known = has.checked_sub(stored).ok_or(StoreError::Sequence(has as u64))?;
        first.records = records.into_iter().skip(known).collect();
        first.shared = first.records.first().filter(|_| has == 0).and_then(|it| flow_bytes(it));
        let (mut last, mut has) = (first, has);
        // The first commit dates the run, and a request takes an answer only while it is open.
        if has == 0 || !answers.is_empty() {
            let mut first = last.clone();
            first.closed.clear();
            last.records.clear();
            last.opened.clear();
            first.at = time(if has == 0 { "started" } else { "at" }).unwrap_or_default();
            store.append(&lease, has as u64, first).await?;
            has = total;
        }
        for (request, answer) in answers {
            store.settle(run, &request, answer).await?;
        }
        last.snapshot = base64(&update["snapshot"]);
        last.status = status.unwrap_or_default();
        last.at = time("at").unwrap_or_default();
        store.append(&lease, has as u64, last).await?;
    }
    store.release(lease).await
}

/// How many records the store has of a run. One that another driver has is never added to.
async fn length(store: &dyn RunStore, run: &str) -> Result<usize, StoreError> {
    match store.run(run).await {
        Ok(summary) if !summary.remote => Err(StoreError::Exists(format!("run `{run}`"))),
        Ok(summary) => Ok(summary.records.try_into().unwrap_or(usize::MAX)),
        Err(StoreError::NotFound(_)) => Ok(0),
        Err(error) => Err(error),
    }
}
