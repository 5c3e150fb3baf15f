//! The records of a journal, and their stored form. The order of the keys is part of that form.

use super::codec::fingerprint;
use super::fields::{Fields, failure_of, failure_value};
use crate::machine::{Attempt, End, Message};
use crate::report::{RunError, Status};
use flowgraph::capability::Answer;
use flowgraph::node::{Call, Reply};
use flowgraph::{Object, Text, Timestamp, Value, object};

/// One entry of a journal. Each but the first has the time `at` which it was made.
#[derive(Clone)]
pub enum Record {
    /// Always the first. It also holds the graphs and the input: see [`Start`](super::Start).
    Start(Header),
    /// A call that is no read is about to go out.
    Sent {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// What it sends.
        request: Value,
    },
    /// An attempt has ended.
    Result {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// What it gave.
        reply: Reply,
        /// The tokens of a model's reply, or else null.
        usage: Value,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// The driver of an attempt ended before the attempt did.
    Interrupted {
        /// When.
        at: Timestamp,
        /// Which attempt.
        call: CallName,
        /// Whether it may have taken effect, and is not safe to repeat.
        doubtful: bool,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A request has opened.
    Asked {
        /// When.
        at: Timestamp,
        /// The request's id.
        id: Text,
        /// All that the person was shown.
        request: Value,
    },
    /// A request was answered.
    Answer {
        /// When.
        at: Timestamp,
        /// The request's id.
        id: Text,
        /// The answer.
        answer: Answer,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A timer or a deadline was due.
    Timer {
        /// When.
        at: Timestamp,
        /// The id of the timer or of the request.
        id: Text,
        /// Set if a fork took it from the run that it came from.
        reused: Option<ReuseMark>,
    },
    /// A person wrote to an agent.
    Message {
        /// When.
        at: Timestamp,
        /// What, and to whom.
        message: Message,
    },
    /// The run has ended.
    Ended {
        /// When.
        at: Timestamp,
        /// How.
        end: End,
        /// The addresses of the calls that were recorded as sent and never went out.
        unsent: Vec<Text>,
    },
    /// A run that had ended goes on.
    Resumed {
        /// When.
        at: Timestamp,
    },
    /// Its checksum holds, but it is none of the others. A replay stops at it.
    NotUnderstood,
}

/// What can be read of the first record without compiling its flow.
#[derive(Clone, Default)]
pub struct Header {
    /// When the run started.
    pub at: Timestamp,
    /// What the host keeps with the run.
    pub metadata: Value,
    /// Whether the run began with mocks.
    pub is_mocked: bool,
    /// Whether another system drives the run, and copies it to a store.
    pub is_stored: bool,
}

/// How records name one attempt of a call.
#[derive(Clone, PartialEq, Eq)]
pub struct CallName {
    /// Where in the run the call is.
    pub address: Text,
    /// Which attempt it is, from 1.
    pub attempt: usize,
    /// Stands for the request.
    pub hash: Text,
}

/// Marks an input that came from a [`ReuseCache`](super::ReuseCache).
#[derive(Clone, Copy)]
pub struct ReuseMark {
    /// The entry that it used up. An approval of a call whose result is reused has none.
    pub entry: Option<usize>,
}

pub(super) fn hash_of(call: &Call) -> Text {
    let mut request = call.request.clone();
    if let Some(digest) = &call.digest {
        request.insert("messages", digest);
    }
    fingerprint(call.kind.as_str(), &request.into())
}

impl CallName {
    pub(super) fn of(attempt: &Attempt) -> Self {
        let hash = hash_of(&attempt.call);
        Self { address: attempt.address.clone(), attempt: attempt.number, hash }
    }

    fn read(fields: Fields<'_>) -> Option<Self> {
        let address = fields.text("address")?;
        Some(Self { address, attempt: fields.count("attempt")?, hash: fields.text("hash")? })
    }

    fn begin_record(self, kind: &str, at: Timestamp) -> Object {
        object! {
            "type" => kind, "at" => at.as_micros(),
            "address" => self.address, "attempt" => self.attempt, "hash" => self.hash,
        }
    }
}

fn begin_record(kind: &str, at: Timestamp) -> Object {
    object! {"type" => kind, "at" => at.as_micros()}
}

fn read_end(fields: Fields<'_>) -> Option<End> {
    let error = fields.text("node").zip(failure_of(fields.value("error")));
    Some(End {
        status: fields.parsed("status")?,
        output: fields.array("output")?,
        error: error.map(|(node, failure)| RunError::new(&node, &failure)),
    })
}

impl Record {
    /// Its `type`, as it is stored.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Sent { .. } => "sent",
            Self::Result { .. } => "result",
            Self::Interrupted { .. } => "interrupted",
            Self::Asked { .. } => "asked",
            Self::Answer { .. } => "answer",
            Self::Timer { .. } => "timer",
            Self::Message { .. } => "message",
            Self::Ended { .. } => "ended",
            Self::Resumed { .. } => "resumed",
            Self::NotUnderstood => "unknown",
        }
    }

    /// Set if a fork took this input from the run that it came from.
    pub fn reused(&self) -> Option<ReuseMark> {
        match self {
            Self::Result { reused, .. }
            | Self::Interrupted { reused, .. }
            | Self::Answer { reused, .. }
            | Self::Timer { reused, .. } => *reused,
            _ => None,
        }
    }

    /// The address of the call, or the id of the request or timer, that it is about.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Sent { call, .. }
            | Self::Result { call, .. }
            | Self::Interrupted { call, .. } => Some(&call.address),
            Self::Asked { id, .. } | Self::Answer { id, .. } | Self::Timer { id, .. } => Some(id),
            _ => None,
        }
    }

    /// Whether it is an end that came from outside, at any point of the machine's work.
    pub(super) fn is_imposed_end(&self) -> bool {
        let Self::Ended { end, .. } = self else { return false };
        end.status == Status::Cancelled || end.error.as_ref().is_some_and(|it| it.node().is_empty())
    }

    /// `None` for the first record, which [`Start`](super::Start) writes.
    pub(super) fn into_stored(self) -> Option<Object> {
        let reused = self.reused();
        let kind = self.type_name();
        let mut stored = match self {
            Self::Start(_) | Self::NotUnderstood => return None,
            Self::Sent { at, call, request } => {
                call.begin_record(kind, at).with("request", request)
            }
            Self::Result { at, call, reply: Ok(value), usage, .. } => {
                call.begin_record(kind, at).with("value", value).with("usage", usage)
            }
            Self::Result { at, call, reply: Err(failure), .. } => {
                call.begin_record(kind, at).with("error", failure_value(&failure))
            }
            Self::Interrupted { at, call, doubtful, .. } => {
                call.begin_record(kind, at).with("doubtful", doubtful)
            }
            Self::Asked { at, request, .. } => begin_record(kind, at).with("request", request),
            Self::Answer { at, id, answer, .. } => {
                begin_record(kind, at).with("id", id).with("answer", answer)
            }
            Self::Timer { at, id, .. } => begin_record(kind, at).with("id", id),
            Self::Message { at, message } => {
                begin_record(kind, at).with("to", message.to).with("text", message.text)
            }
            Self::Ended { at, end, unsent } => begin_record(kind, at)
                .with("status", end.status.as_str())
                .with("output", end.output)
                .with("node", end.error.as_ref().map(RunError::node))
                .with("error", end.error.as_ref().map(|error| failure_value(error.failure())))
                .with("unsent", unsent),
            Self::Resumed { at } => begin_record(kind, at),
        };
        if let Some(mark) = reused {
            stored.insert("reused", object! {"entry" => mark.entry});
        }
        Some(stored)
    }

    pub(super) fn from_stored(stored: &Value) -> Self {
        Self::read(Fields(stored)).unwrap_or(Self::NotUnderstood)
    }

    fn read(fields: Fields<'_>) -> Option<Self> {
        let at = fields.time("at")?;
        let mark = fields.inner("reused");
        let reused = (!mark.0.is_null()).then(|| ReuseMark { entry: mark.count("entry") });
        Some(match fields.value("type").as_str()? {
            "start" => Self::Start(Header {
                at,
                metadata: fields.value("metadata").clone(),
                is_mocked: fields.flag("mocked"),
                is_stored: fields.flag("stored"),
            }),
            "sent" => {
                let request = fields.value("request").clone();
                Self::Sent { at, call: CallName::read(fields)?, request }
            }
            "result" => {
                let reply = match failure_of(fields.value("error")) {
                    Some(failure) => Err(failure),
                    None => Ok(fields.value("value").clone()),
                };
                let usage = fields.value("usage").clone();
                Self::Result { at, call: CallName::read(fields)?, reply, usage, reused }
            }
            "interrupted" => {
                let doubtful = fields.flag("doubtful");
                Self::Interrupted { at, call: CallName::read(fields)?, doubtful, reused }
            }
            "asked" => {
                let request = fields.inner("request");
                Self::Asked { at, id: request.text("id")?, request: request.0.clone() }
            }
            "answer" => {
                let answer = fields.object("answer")?.into();
                Self::Answer { at, id: fields.text("id")?, answer, reused }
            }
            "timer" => Self::Timer { at, id: fields.text("id")?, reused },
            "message" => Self::Message { at, message: Message::from_value(fields.0, None)? },
            "ended" => {
                Self::Ended { at, end: read_end(fields)?, unsent: fields.texts("unsent").collect() }
            }
            "resumed" => Self::Resumed { at },
            _ => return None,
        })
    }
}
