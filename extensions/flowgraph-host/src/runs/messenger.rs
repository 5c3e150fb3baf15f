//! Approvals as messages in a chat: each is posted once, and is updated when it is settled.

use crate::entries::{Versioned, absent};
use crate::{Flows, FlowsError, OpenRequest, Person, names};
use flowgraph::capability::{Answer, Request, RequestKind, async_trait};
use flowgraph::{Failure, Text, Timestamp, Value, value};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::time::Duration;

const PREFIX: &str = "post/";
const PAUSE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(10);
/// By then a post that was under way has arrived, or never will.
const DOUBT: Duration = Duration::from_secs(90);
const MOST_CLOSES: u32 = 10;

/// Shows approvals to people, such as in a chat. Their answers go to [`Person::answer_post`].
#[async_trait]
pub trait Messenger: Send + Sync {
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

/// An approval that a [`Messenger`] shows.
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
}

#[derive(Serialize, Deserialize)]
struct Record {
    post: Post,
    message: Option<Value>,
    /// Whether the message may exist although it is not known.
    in_doubt: bool,
    /// No one touches it before this.
    not_before: Timestamp,
    closes: u32,
    /// That of a confirmation, which the store does not keep.
    answer: Option<Answer>,
}

fn id_of(open: &OpenRequest) -> String {
    names::digest(&value!(open))
}

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

impl Flows {
    /// Keeps a messenger's messages in step with the open approvals, until the service is
    /// [suspended](Self::suspend). A store has one messenger, in any number of processes.
    pub async fn serve_messenger(&self, messenger: &dyn Messenger) {
        self.repeat(PAUSE, || self.tick_messenger(messenger)).await;
    }

    /// One pass of [`Self::serve_messenger`].
    pub async fn tick_messenger(&self, messenger: &dyn Messenger) -> Result<(), FlowsError> {
        // In this order, a record whose request is not listed is of one that has been settled.
        let records = self.all::<Record>(PREFIX).await?.into_iter();
        let mut records: HashMap<_, _> = records.map(|it| (it.data.post.id.clone(), it)).collect();
        let mut open = self.requests(None).await?;
        open.retain(|it| it.request.kind() == RequestKind::Approval);
        let open: Vec<_> = open.into_iter().map(|it| (records.remove(&id_of(&it)), it)).collect();
        let is_due = |kept: &Versioned<Record>| kept.data.not_before <= self.now();
        let pause = |delay: Option<Duration>| {
            futures_timer::Delay::new(delay.unwrap_or_default().min(RETRY))
        };
        for kept in records.into_values().filter(is_due).take_while(|_| !self.is_suspended()) {
            pause(self.close(messenger, kept).await?).await;
        }
        for (kept, open) in open.into_iter().take_while(|_| !self.is_suspended()) {
            let kept = kept.unwrap_or_else(|| {
                let post =
                    Post { id: id_of(&open), run: open.run, request: open.request, at: self.now() };
                let (message, in_doubt, not_before, closes, answer) = Default::default();
                Versioned {
                    version: 0,
                    data: Record { post, message, in_doubt, not_before, closes, answer },
                }
            });
            if kept.data.message.is_none() && is_due(&kept) {
                pause(self.post(messenger, kept).await?).await;
            }
        }
        Ok(())
    }

    /// Gives the pause that the messenger asks for.
    async fn post(
        &self,
        messenger: &dyn Messenger,
        kept: Versioned<Record>,
    ) -> Result<Option<Duration>, FlowsError> {
        let Versioned { version, data: mut record } = kept;
        let (key, was_in_doubt) =
            (key(&record.post.id), std::mem::replace(&mut record.in_doubt, true));
        record.not_before = self.now().after(DOUBT);
        if !self.put(&key, version, &record).await? {
            return Ok(None);
        } else if !was_in_doubt
            && !self
                .requests(Some(&record.post.run))
                .await?
                .iter()
                .any(|it| id_of(it) == record.post.id)
        {
            return Ok(self.store.delete_entry(&key, version + 1).await.map(|_| None)?);
        }
        let found = if was_in_doubt { messenger.find(&record.post).await } else { Ok(None) };
        let result = match found {
            Ok(Some(message)) => Ok(message),
            Ok(None) => messenger.post(&record.post).await,
            Err(failure) => Err(failure.doubtful(true)),
        };
        let pause = result.as_ref().err().and_then(Failure::retry_delay);
        match result {
            Ok(message) => {
                (record.message, record.in_doubt, record.not_before) =
                    (Some(message), false, self.now())
            }
            Err(failure) => {
                tracing::warn!(
                    run = record.post.run.as_str(),
                    "an approval may not have been posted: {failure}"
                );
                if !failure.is_doubtful() {
                    (record.in_doubt, record.not_before) =
                        (false, self.now().after(pause.unwrap_or(RETRY)));
                }
            }
        }
        // If this loses, an answer has come and has brought the message along.
        self.put(&key, version + 1, &record).await.map(|_| pause)
    }

    async fn close(
        &self,
        messenger: &dyn Messenger,
        kept: Versioned<Record>,
    ) -> Result<Option<Duration>, FlowsError> {
        let (Versioned { version, data: mut record }, now) = (kept, self.now());
        (record.closes, record.not_before) =
            (record.closes + 1, now.after(RETRY * record.closes.max(1)));
        let key = key(&record.post.id);
        if !self.put(&key, version, &record).await? {
            return Ok(None);
        }
        let message = match record.message {
            None if record.in_doubt => messenger.find(&record.post).await.ok().flatten(),
            known => known,
        };
        let stored = self.store.request(&record.post.run, record.post.request.id()).await;
        let stored =
            stored.map(|it| it.answer).or_else(absent)?.and_then(|it| it.as_object().cloned());
        if let Some(message) = message
            && let Err(failure) = messenger
                .close(&record.post, &message, stored.map(Answer::from).or(record.answer).as_ref())
                .await
        {
            tracing::warn!(
                run = record.post.run.as_str(),
                "the message of an approval was not updated: {failure}"
            );
            if record.closes < MOST_CLOSES {
                return Ok(failure.retry_delay());
            }
        }
        Ok(self.store.delete_entry(&key, version + 1).await.map(|_| None)?)
    }
}

impl Person {
    /// Answers the request of a [post](Post::id), and goes on with its run. `message` names the
    /// message that was answered, as [`Messenger::post`] does. The first answer stands.
    pub async fn answer_post(
        &self,
        id: &str,
        message: Value,
        answer: Answer,
    ) -> Result<(), FlowsError> {
        let (flows, key, answer) = (&self.flows, key(id), answer.by(&self.name));
        let closed = || flowgraph_exec::AnswerError::NotOpen(id.into());
        let Versioned { version, data: mut record } =
            flows.get::<Record>(&key).await?.ok_or_else(closed)?;
        let open =
            flows.requests(Some(&record.post.run)).await?.into_iter().find(|it| id_of(it) == id);
        let open = open.ok_or_else(closed)?;
        // The message is known from here on, also if a crash has lost what posting it gave.
        (record.message, record.in_doubt) = (record.message.or(Some(message)), false);
        record.not_before = flows.now().after(PAUSE * u32::from(open.is_confirmation()) * 4);
        let noted = flows.put(&key, version, &record).await?;
        flows.answer(&open.run, open.request.id(), answer.clone()).await?;
        if noted && open.is_confirmation() {
            flows
                .put(
                    &key,
                    version + 1,
                    &Record { answer: Some(answer), not_before: flows.now(), ..record },
                )
                .await?;
        }
        Ok(())
    }
}
