//! Requests as messages in a chat: each is posted once, and is updated when it is settled.

use super::confirmation::OpenRequest;
use super::runner::Runner;
use super::schedule_cursor::HeldSchedule;
use crate::base::{FlowsError, Versioned, names, optional};
use flowgraph::capability::{Answer, Request, RequestKind, async_trait};
use flowgraph::{Failure, Text, Timestamp, Value, value};
use flowgraph_exec::AnswerError;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub(super) const PREFIX: &str = "post/";
const RETRY: Duration = Duration::from_secs(10);
/// By then a post that was under way has arrived, or never will.
const DOUBT: Duration = Duration::from_secs(90);
/// How long the message of a confirmation is left open while its answer is being recorded.
const ANSWER_TIME: Duration = Duration::from_secs(1);
const MOST_CLOSES: u32 = 10;

/// Shows requests to people, such as in a chat. Their answers go to
/// [`Person::answer_post`](crate::Person::answer_post).
#[async_trait]
pub trait Messenger: Send + Sync {
    /// Whether it shows requests of this kind. It is asked about approvals, questions and writes
    /// whose outcome is unknown. By default it shows only approvals.
    fn shows(&self, kind: RequestKind) -> bool {
        kind == RequestKind::Approval
    }

    /// Posts a request within a minute, and gives what names the message. A failure after which
    /// the message may exist must be [doubtful](Failure::doubtful).
    async fn post(&self, post: &Post) -> Result<Value, Failure>;

    /// Looks for the message of a post that may have gone out. `None` means that it surely has not.
    async fn find(&self, _post: &Post) -> Result<Option<Value>, Failure> {
        Err(Failure::new("unsupported", "this messenger cannot look for a message"))
    }

    /// Shows that the request is settled: by this answer, or else by its deadline or its run's end.
    async fn close(
        &self,
        post: &Post,
        message: &Value,
        answer: Option<&Answer>,
    ) -> Result<(), Failure>;
}

/// A request that a [`Messenger`] shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Post {
    /// 32 hexadecimal digits, which stand for this very request and what it shows.
    pub id: String,
    /// The run's id.
    pub run: Text,
    /// What is asked.
    pub request: Request,
    /// When it was first tried.
    pub at: Timestamp,
    /// The schedule that starts no run until this one has ended.
    #[serde(default)]
    pub holds_up: Option<HeldSchedule>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) post: Post,
    message: Option<Value>,
    /// Whether the message may exist although it is not known.
    in_doubt: bool,
    /// No one touches it before this.
    not_before: Timestamp,
    closes: u32,
    /// That of a confirmation, which the store does not keep.
    answer: Option<Answer>,
}

impl Record {
    pub(super) fn is_posted(&self) -> bool {
        self.message.is_some()
    }
}

pub(super) fn id_of(open: &OpenRequest) -> String {
    names::digest(&value!(open))
}

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

/// Waits as long as the messenger has asked for, within a bound.
async fn pause(delay: Option<Duration>) {
    futures_timer::Delay::new(delay.unwrap_or_default().min(RETRY)).await;
}

impl Runner {
    pub(super) async fn post_record(
        &self,
        id: &str,
    ) -> Result<Option<Versioned<Record>>, FlowsError> {
        self.library.entries.get(&key(id)).await
    }

    /// Posts an open request, unless that has been done. It gives the time of the next try, if one
    /// is needed.
    pub(super) async fn keep_posted(
        &self,
        messenger: &dyn Messenger,
        open: OpenRequest,
    ) -> Result<Option<Timestamp>, FlowsError> {
        let id = id_of(&open);
        let entry = match self.post_record(&id).await? {
            Some(entry) if entry.data.is_posted() => return Ok(None),
            Some(entry) => entry,
            None => Versioned { version: 0, data: self.new_record(open).await? },
        };
        if entry.data.not_before <= self.library.now() {
            pause(self.post(messenger, entry).await?).await;
        }
        let record = self.post_record(&id).await?.map(|entry| entry.data);
        Ok(record.filter(|record| !record.is_posted()).map(|record| record.not_before))
    }

    /// Updates the message of a request that is settled, if it is time to, and tells whether that
    /// is done.
    pub(super) async fn keep_closed(
        &self,
        messenger: &dyn Messenger,
        entry: Versioned<Record>,
    ) -> Result<bool, FlowsError> {
        let id = entry.data.post.id.clone();
        if entry.data.not_before <= self.library.now() {
            pause(self.close_post(messenger, entry).await?).await;
        }
        Ok(self.post_record(&id).await?.is_none())
    }

    async fn new_record(&self, open: OpenRequest) -> Result<Record, FlowsError> {
        let (id, holds_up) = (id_of(&open), self.schedule_held_by(&open.run).await?);
        let at = self.library.now();
        Ok(Record {
            post: Post { id, run: open.run, request: open.request, at, holds_up },
            message: None,
            in_doubt: false,
            not_before: Timestamp::default(),
            closes: 0,
            answer: None,
        })
    }

    /// A request of a stored run, while it is open.
    pub(super) async fn open_request(
        &self,
        run: &str,
        request: &str,
    ) -> Result<Option<OpenRequest>, FlowsError> {
        if !self.library.runs.is_open(run, request).await? {
            return Ok(None);
        }
        let stored = optional(self.library.runs.request(run, request).await)?;
        Ok(stored.map(|it| OpenRequest { run: it.run, request: it.request }))
    }

    /// The request that a post shows, while it is open.
    pub(super) async fn request_of(&self, post: &Post) -> Result<Option<OpenRequest>, FlowsError> {
        let open = match self.confirmations(Some(&post.run)).await?.pop() {
            Some(open) if open.request.id() == post.request.id() => Some(open),
            _ => self.open_request(&post.run, post.request.id()).await?,
        };
        Ok(open.filter(|open| id_of(open) == post.id))
    }

    /// Gives the pause that the messenger asks for.
    async fn post(
        &self,
        messenger: &dyn Messenger,
        entry: Versioned<Record>,
    ) -> Result<Option<Duration>, FlowsError> {
        let library = &self.library;
        let Versioned { version, data: mut record } = entry;
        let key = key(&record.post.id);
        let was_in_doubt = record.in_doubt;
        record.in_doubt = true;
        record.not_before = library.now().after(DOUBT);
        if !library.entries.put(&key, version, &record).await? {
            return Ok(None);
        }
        if !was_in_doubt && self.request_of(&record.post).await?.is_none() {
            library.entries.store.delete_entry(&key, version + 1).await?;
            return Ok(None);
        }
        let found = if was_in_doubt { messenger.find(&record.post).await } else { Ok(None) };
        let result = match found {
            Ok(Some(message)) => Ok(message),
            Ok(None) => messenger.post(&record.post).await,
            Err(failure) => Err(failure.doubtful(true)),
        };
        let delay = result.as_ref().err().and_then(Failure::retry_delay);
        match result {
            Ok(message) => {
                record.message = Some(message);
                record.in_doubt = false;
                record.not_before = library.now();
            }
            Err(failure) => {
                let run = record.post.run.as_str();
                tracing::warn!(run, "a request may not have been posted: {failure}");
                if !failure.is_doubtful() {
                    record.in_doubt = false;
                    record.not_before = library.now().after(delay.unwrap_or(RETRY));
                }
            }
        }
        // If this loses, an answer has come and has brought the message along.
        library.entries.put(&key, version + 1, &record).await?;
        Ok(delay)
    }

    /// Gives the pause that the messenger asks for.
    async fn close_post(
        &self,
        messenger: &dyn Messenger,
        entry: Versioned<Record>,
    ) -> Result<Option<Duration>, FlowsError> {
        let library = &self.library;
        let Versioned { version, data: mut record } = entry;
        record.not_before = library.now().after(RETRY * record.closes.max(1));
        record.closes += 1;
        let key = key(&record.post.id);
        if !library.entries.put(&key, version, &record).await? {
            return Ok(None);
        }
        let post = &record.post;
        let message = match record.message {
            None if record.in_doubt => messenger.find(post).await.ok().flatten(),
            known => known,
        };
        let request = optional(library.runs.request(&post.run, post.request.id()).await)?;
        let stored = request.and_then(|request| request.answer?.as_object().cloned());
        let answer = stored.map(Answer::from).or(record.answer);
        if let Some(message) = message
            && let Err(failure) = messenger.close(post, &message, answer.as_ref()).await
        {
            let run = post.run.as_str();
            tracing::warn!(run, "the message of a request was not updated: {failure}");
            if record.closes < MOST_CLOSES {
                return Ok(failure.retry_delay());
            }
        }
        library.entries.store.delete_entry(&key, version + 1).await?;
        Ok(None)
    }

    /// Only for the answer of a person.
    pub(crate) async fn answer_post(
        &self,
        id: &str,
        message: Value,
        answer: Answer,
    ) -> Result<(), FlowsError> {
        let library = &self.library;
        let key = key(id);
        let closed = || AnswerError::NotOpen(id.into());
        let Versioned { version, data: mut record } =
            library.entries.get::<Record>(&key).await?.ok_or_else(closed)?;
        let open = self.request_of(&record.post).await?.ok_or_else(closed)?;
        // The message is known from here on, also if a crash has lost what posting it gave.
        record.message.get_or_insert(message);
        record.in_doubt = false;
        let delay = if open.is_confirmation() { ANSWER_TIME } else { Duration::ZERO };
        record.not_before = library.now().after(delay);
        let noted = library.entries.put(&key, version, &record).await?;
        self.answer(&open.run, open.request.id(), answer.clone()).await?;
        if noted && open.is_confirmation() {
            record.answer = Some(answer);
            record.not_before = library.now();
            library.entries.put(&key, version + 1, &record).await?;
        }
        Ok(())
    }
}
