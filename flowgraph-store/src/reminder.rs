//! Reminders: what a service has to see to, so that it need not look through all runs.

use crate::{Commit, RunStatus};
use flowgraph::capability::RequestKind;
use flowgraph::{Text, Timestamp};
use serde::{Deserialize, Serialize};

/// What a [`Reminder`] is about. A commit leaves those of the first three, and a service the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// A run has failed, has parked a failure, or has a write whose outcome is unknown. The reminder
    /// is deleted with its run.
    Failures,
    /// A run asks a person. The reminder is deleted when its request closes.
    Asks,
    /// A run waits for an event. The reminder is deleted when its request closes.
    Waits,
    /// A message shows a request.
    Posts,
    /// An event is being handed out.
    Events,
    /// Runs wait for their turn to start.
    Turns,
}

/// Something to see to at a time, or when a request closes or a run ends. A store does not seal it,
/// so it holds only ids.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reminder {
    /// What it is about.
    pub topic: Topic,
    /// A topic has one reminder with this key.
    pub key: Text,
    /// The store gives it a new number with each write. It is 0 before the first.
    pub number: u64,
    /// The run's id; empty for none.
    pub run: Text,
    /// The id of one of the run's requests; empty for none.
    pub request: Text,
    /// The time of the commit that left it.
    pub at: Timestamp,
    /// The code of the error, if the run has failed.
    pub error_code: Option<Text>,
    /// When it is due. With `None`, that is once its request has closed or its run has ended.
    pub due: Option<Timestamp>,
}

impl Reminder {
    /// The [`Self::due`] of one that is due whatever the time.
    pub const AT_ONCE: Timestamp = Timestamp::from_micros(0);

    /// One that is due at once.
    pub fn new(topic: Topic, key: impl Into<Text>) -> Self {
        Self {
            topic,
            key: key.into(),
            number: 0,
            run: Text::default(),
            request: Text::default(),
            at: Timestamp::default(),
            error_code: None,
            due: Some(Self::AT_ONCE),
        }
    }

    /// Makes it due at a time.
    #[must_use]
    pub fn due_at(self, time: Timestamp) -> Self {
        Self { due: Some(time), ..self }
    }

    /// Makes it due when a run has ended.
    #[must_use]
    pub fn due_after_run(self, run: impl Into<Text>) -> Self {
        self.due_after_request(run, "")
    }

    /// Makes it due when a request has closed.
    #[must_use]
    pub fn due_after_request(self, run: impl Into<Text>, request: impl Into<Text>) -> Self {
        Self { run: run.into(), request: request.into(), due: None, ..self }
    }
}

impl Commit {
    /// The reminders that this commit leaves, when it is appended to `expected` records of a run.
    pub fn reminders(&self, run: &str, expected: u64) -> Vec<Reminder> {
        // The length keeps the key of one run from being that of another.
        let about = |topic, what: &str| Reminder {
            run: run.into(),
            at: self.at,
            ..Reminder::new(topic, format!("{}:{run}/{what}", run.len()))
        };
        let mut all = Vec::new();
        for (request, _) in &self.opened {
            let topics: &[Topic] = match request.kind() {
                RequestKind::Approval | RequestKind::Question => &[Topic::Asks],
                RequestKind::OutcomeUnknown => &[Topic::Asks, Topic::Failures],
                RequestKind::Retry => &[Topic::Failures],
                RequestKind::Event => &[Topic::Waits],
                _ => &[],
            };
            for topic in topics {
                all.push(Reminder { request: request.id().into(), ..about(*topic, request.id()) });
            }
        }
        if self.status == RunStatus::Failed && self.error_code.is_some() {
            // A run that is resumed and fails again has more records.
            let records = expected.saturating_add(self.records.len() as u64);
            let failure = about(Topic::Failures, &format!(" {records}"));
            all.push(Reminder { error_code: self.error_code.clone(), ..failure });
        }
        all
    }
}
