//! What a stored run asked of people, and what became of each request.

use super::Engine;
use crate::error::StoredRunError;
use flowgraph::capability::{Answer, Request};
use flowgraph::{Timestamp, Value};
use flowgraph_machine::machine::{Command, Input};
use flowgraph_machine::report::millis;
use flowgraph_session::journal::{Journal, Record, Seen};
use flowgraph_store::{RunStore, StoreError};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// What became of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RequestStatus {
    /// It can still be answered.
    Open,
    /// It has its answer.
    Answered,
    /// Its deadline passed.
    Expired,
    /// The run, or the part of it that asked, ended without an answer.
    Withdrawn,
}

impl RequestStatus {
    /// The word for this in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Answered => "answered",
            Self::Expired => "expired",
            Self::Withdrawn => "withdrawn",
        }
    }
}

/// One request of a run, with its answer. As JSON it is the [`Request`] with `status`, `asked_ms`,
/// `closed_ms`, `answer`, `by`, `comment` and `reused`.
#[derive(Clone, Debug, Serialize)]
pub struct RequestRecord {
    #[serde(flatten)]
    request: Request,
    status: RequestStatus,
    asked_ms: u64,
    closed_ms: Option<u64>,
    answer: Option<Answer>,
    by: Option<String>,
    comment: Option<String>,
    reused: bool,
}

impl RequestRecord {
    /// What was asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What became of it.
    pub fn status(&self) -> RequestStatus {
        self.status
    }

    /// When it opened, since the run started.
    pub fn asked(&self) -> Duration {
        Duration::from_millis(self.asked_ms)
    }

    /// When the run stopped waiting for it, since the run started. A run takes in an answer when
    /// it is next driven, which may be long after the answer was given.
    pub fn closed(&self) -> Option<Duration> {
        self.closed_ms.map(Duration::from_millis)
    }

    /// The whole answer, with the edited `subject` if there is one.
    pub fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()
    }

    /// Who answered, if the answer says.
    pub fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    /// The comment that came with the answer.
    pub fn comment(&self) -> Option<&str> {
        self.comment.as_deref()
    }

    /// Whether no one was asked, because this run is a fork and took the answer from its origin.
    pub fn is_reused(&self) -> bool {
        self.reused
    }

    fn set_answer(&mut self, answer: Answer) {
        self.status = RequestStatus::Answered;
        self.by = answer.as_object()["by"].as_str().map(String::from);
        self.comment = answer.as_object()["comment"].as_str().map(String::from);
        self.answer = Some(answer);
    }
}

impl Engine {
    /// Every request that a stored run has put to a person, with its answer, oldest first. Unlike
    /// [`Self::history`] it needs no replay, unless the run is a fork that has reused an answer. So
    /// a request that was withdrawn counts as [closed](RequestRecord::closed) only with the run's end.
    pub async fn requests(&self, run: &str) -> Result<Vec<RequestRecord>, StoredRunError> {
        if let Some(store) = &self.store {
            let (journal, _turn) = self.journal_in_turn(run).await?;
            if let Some(all) = Requests::read(&journal, &**store, run).await? {
                return Ok(all);
            }
        }
        Ok(self.history(run).await?.requests().to_vec())
    }
}

/// Collects the requests of a run.
#[derive(Default)]
pub(super) struct Requests {
    all: Vec<RequestRecord>,
    open: HashMap<String, usize>,
}

impl Requests {
    pub(super) fn observe(&mut self, seen: &Seen<'_>, now_ms: u64) {
        match seen {
            Seen::Command(Command::Ask(_, open)) => self.ask(&open.request, now_ms),
            Seen::Settled(issued, input) => {
                if let Command::Ask(_, open) = &issued.command {
                    self.close(open.request.id(), *input, now_ms);
                }
            }
            _ => {}
        }
    }

    fn ask(&mut self, request: &Request, now_ms: u64) {
        self.open.insert(request.id().into(), self.all.len());
        self.all.push(RequestRecord {
            request: request.clone(),
            status: RequestStatus::Open,
            asked_ms: now_ms,
            closed_ms: None,
            answer: None,
            by: None,
            comment: None,
            reused: false,
        });
    }

    /// Gives the record, if the request was open.
    fn take_open(&mut self, id: &str, now_ms: u64) -> Option<&mut RequestRecord> {
        let record = &mut self.all[self.open.remove(id)?];
        record.closed_ms = Some(now_ms);
        Some(record)
    }

    fn close(&mut self, id: &str, input: Option<&Input>, now_ms: u64) {
        let Some(record) = self.take_open(id, now_ms) else { return };
        match input {
            Some(Input::Answered(_, answer)) => record.set_answer(answer.clone()),
            Some(Input::Fired(_)) => record.status = RequestStatus::Expired,
            _ => record.status = RequestStatus::Withdrawn,
        }
    }

    /// Reads them from the journal's records and the store's rows. It gives `None` if those lack
    /// one: a fork has reused its answer, or the store's copy of a remote run lags.
    async fn read(
        journal: &Journal,
        store: &dyn RunStore,
        run: &str,
    ) -> Result<Option<Vec<RequestRecord>>, StoreError> {
        let started = journal.header().at;
        let ms = |at: &Timestamp| millis(at.since(started));
        let mut requests = Self::default();
        let mut ended_ms = None;
        for record in journal.records() {
            match record {
                Record::Asked { id, .. } if requests.open.contains_key(id.as_str()) => {}
                Record::Asked { at, id, .. } => match store.request(run, id).await {
                    Err(StoreError::NotFound(_)) => return Ok(None),
                    stored => requests.ask(&stored?.request, ms(at)),
                },
                Record::Answer { at, id, answer, .. } => match requests.take_open(id, ms(at)) {
                    Some(record) => record.set_answer(answer.clone()),
                    None => return Ok(None),
                },
                Record::Timer { at, id, .. } => {
                    if let Some(record) = requests.take_open(id, ms(at)) {
                        record.status = RequestStatus::Expired;
                    }
                }
                Record::Ended { at, .. } => ended_ms = Some(ms(at)),
                _ => {}
            }
        }
        let mut all = requests.finish(journal, ended_ms.filter(|_| journal.end().is_some()));

        // No record tells that the part of a run which asked has ended. In this order, a request that
        // is answered meanwhile does not pass for one of those.
        let unanswered = store.open_requests(Some(run)).await?;
        add_stored_answers(&mut all, store, run).await?;
        let unanswered: HashSet<_> = unanswered.iter().map(|stored| stored.request.id()).collect();
        for record in all.iter_mut().filter(|record| record.status == RequestStatus::Open) {
            if !unanswered.contains(record.request.id()) {
                record.status = RequestStatus::Withdrawn;
            }
        }
        Ok(Some(all))
    }

    /// `ended_ms` is when the run ended, if it has.
    pub(super) fn finish(mut self, journal: &Journal, ended_ms: Option<u64>) -> Vec<RequestRecord> {
        let mut asked = HashSet::new();
        let mut reused = HashSet::new();
        for record in journal.records() {
            match record {
                Record::Asked { id, .. } => asked.insert(id.as_str()),
                Record::Answer { id, reused: Some(_), .. } => reused.insert(id.as_str()),
                _ => continue,
            };
        }
        for record in &mut self.all {
            record.reused = reused.contains(record.request.id());
            if record.status == RequestStatus::Open && ended_ms.is_some() {
                record.status = RequestStatus::Withdrawn;
                record.closed_ms = ended_ms;
            }
        }
        // A replay can get further than the run did before it was cancelled.
        self.all.retain(|record| {
            record.status != RequestStatus::Withdrawn || asked.contains(record.request.id())
        });
        self.all
    }
}

/// Adds the answers that stand in the store, and that no driver has put in the journal.
pub(super) async fn add_stored_answers(
    requests: &mut [RequestRecord],
    store: &dyn RunStore,
    run: &str,
) -> Result<(), StoreError> {
    let mut candidates: Vec<_> = requests
        .iter_mut()
        .filter(|record| matches!(record.status, RequestStatus::Open | RequestStatus::Withdrawn))
        .collect();
    if candidates.is_empty() {
        return Ok(());
    }
    let unanswered = store.open_requests(Some(run)).await?;
    let unanswered: HashSet<_> = unanswered.iter().map(|stored| stored.request.id()).collect();
    candidates.retain(|record| !unanswered.contains(record.request.id()));
    for record in candidates {
        let stored = match store.request(run, record.request.id()).await {
            // The store's copy of a remote run may lag.
            Err(StoreError::NotFound(_)) => continue,
            stored => stored?,
        };
        if let Some(Value::Object(answer)) = stored.answer {
            record.set_answer(answer.into());
        }
    }
    Ok(())
}
