use crate::{CallContext, Timestamp};
use flowgraph_value::{Text, Value, object, record, word_enum};
use serde::{Deserialize, Serialize};

/// Puts a run's requests to a person. Other branches run on while it waits.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Approver: Send + Sync {
    /// Gives the person's answer, or `None` to leave the request open for someone else.
    /// The future is dropped if the request is settled first, such as by its deadline.
    async fn ask(&self, request: Request, context: &CallContext) -> Option<Answer>;
}

/// An async function of the request is an approver.
#[async_trait::async_trait]
impl<F, Fut> Approver for F
where
    F: Fn(Request) -> Fut + Send + Sync,
    Fut: Future<Output = Option<Answer>> + Send,
{
    async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
        self(request).await
    }
}

word_enum! {
    /// What a run is waiting for.
    #[non_exhaustive]
    pub enum RequestKind {
        /// A yes or no: [`Answer::approve`] or [`Answer::reject`].
        Approval = "approval",
        /// An agent's question: [`Answer::value`] with a text, which must be one of the subject's
        /// `options` if it has any.
        Question = "question",
        /// What to do about a parked failure: [`Answer::retry`], [`Answer::fail`] or [`Answer::value`].
        Retry = "retry",
        /// A named event, whose payload is given as [`Answer::value`].
        Event = "event",
        /// What to do about a write that may or may not have taken effect: [`Answer::retry`] sends it
        /// again, [`Answer::value`] gives its result, and [`Answer::fail`] fails it.
        OutcomeUnknown = "outcome_unknown",
        /// The time in [`Request::deadline`]. It takes no answer.
        Timer = "timer",
        /// The result of a [pending](crate::Pending) call. No person is asked, and it takes no
        /// answer: the host completes the call by the key in [`Request::message`].
        Completion = "completion",
    }
}

/// Something that a run waits for from outside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    id: Text,
    node: Text,
    #[serde(rename = "type")]
    kind: RequestKind,
    message: Text,
    subject: Value,
    deadline: Option<Timestamp>,
}

impl Request {
    /// A request with no subject and no deadline.
    pub fn new(
        id: impl Into<Text>,
        node: impl Into<Text>,
        kind: RequestKind,
        message: impl Into<Text>,
    ) -> Self {
        let (id, node, message) = (id.into(), node.into(), message.into());
        Self { id, node, kind, message, subject: Value::Null, deadline: None }
    }

    /// Sets [`Self::subject`].
    #[must_use]
    pub fn with_subject(self, subject: impl Into<Value>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    /// Sets [`Self::deadline`].
    #[must_use]
    pub fn with_deadline(self, deadline: Option<Timestamp>) -> Self {
        Self { deadline, ..self }
    }

    /// The id to answer by. It is unique within the run.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id of the node that waits.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// What is being waited for.
    pub fn kind(&self) -> RequestKind {
        self.kind
    }

    /// The question; for an event, its name; for a completion, the key of its call.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the question is about: an item, a call such as `{tool, args}`, or `{error, item}`.
    pub fn subject(&self) -> &Value {
        &self.subject
    }

    /// When the request closes unanswered.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.deadline
    }
}

record! {
    /// The answer to a [`Request`]. As JSON it has one of `approve`, `retry` and `value`, and may
    /// have `comment` and `by`; an approval may have an edited `subject`.
    Answer
}

impl Answer {
    /// Yes.
    pub fn approve() -> Self {
        Self(object! {"approve" => true})
    }

    /// No.
    pub fn reject() -> Self {
        Self(object! {"approve" => false})
    }

    /// Try the failed work again.
    pub fn retry() -> Self {
        Self(object! {"retry" => true})
    }

    /// Let the failure stand.
    pub fn fail() -> Self {
        Self(object! {"retry" => false})
    }

    /// An event's payload, the answer to a question, or a result to use in place of failed work.
    pub fn value(value: impl Into<Value>) -> Self {
        Self(object! {"value" => value.into()})
    }

    /// Replaces the subject with the reviewer's edit. Of a call, only what it sends can be
    /// edited, not the tool, method, URL or connection.
    #[must_use]
    pub fn with_subject(self, subject: impl Into<Value>) -> Self {
        Self(self.0.with("subject", subject))
    }

    /// Adds the reviewer's comment. With the retry of an agent, it is a message to that agent.
    #[must_use]
    pub fn with_comment(self, comment: impl Into<Text>) -> Self {
        Self(self.0.with("comment", comment.into()))
    }

    /// Says who answered.
    #[must_use]
    pub fn by(self, name: impl Into<Text>) -> Self {
        Self(self.0.with("by", name.into()))
    }
}
