use crate::Pending;
use flowgraph_value::{Text, Value, object};
use std::time::Duration;

/// Why a call or a node failed: a stable code, a message for people, and whether to try again.
///
/// ```
/// use flowgraph_capability::Failure;
/// use std::time::Duration;
///
/// let busy = Failure::new("busy", "the shop is overloaded").retry_after(Duration::from_secs(2));
/// assert!(busy.is_retryable());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.code, .0.message)]
pub struct Failure(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    code: Text,
    message: Text,
    details: Value,
    retryable: bool,
    doubtful: bool,
    delay: Option<Duration>,
    pending: Option<Pending>,
}

impl Failure {
    /// A failure that is not retried. The message reaches logs and models, so keep secrets out.
    pub fn new(code: impl Into<Text>, message: impl Into<Text>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self(Box::new(Inner {
            code,
            message,
            details: Value::Null,
            retryable: false,
            doubtful: false,
            delay: None,
            pending: None,
        }))
    }

    /// Says whether a node's `retry` may send the call again.
    #[must_use]
    pub fn retryable(mut self, retryable: bool) -> Self {
        self.0.retryable = retryable;
        self
    }

    /// Lets a node's `retry` send the call again, but no sooner than this.
    #[must_use]
    pub fn retry_after(mut self, delay: Duration) -> Self {
        self.0.delay = Some(delay);
        self.retryable(true)
    }

    /// Says whether the call may have taken effect all the same, as when a connection broke after
    /// the request went out. A write that is not idempotent is then never retried, and a run that is
    /// resumed asks a person before it sends it again.
    #[must_use]
    pub fn doubtful(mut self, doubtful: bool) -> Self {
        self.0.doubtful = doubtful;
        self
    }

    /// Whether the call may have taken effect all the same.
    pub fn is_doubtful(&self) -> bool {
        self.0.doubtful
    }

    pub(crate) fn with_pending(mut self, pending: Pending) -> Self {
        self.0.pending = Some(pending);
        self
    }

    /// Set if it is no failure, but a tool's reply that the result comes later.
    #[inline]
    pub fn pending(&self) -> Option<Pending> {
        self.0.pending
    }

    /// Adds data that an error route can read.
    #[must_use]
    pub fn with_details(mut self, details: impl Into<Value>) -> Self {
        self.0.details = details.into();
        self
    }

    /// Says what a model call took although it failed, so that budgets count it. It is kept in the
    /// details, as `usage`.
    #[must_use]
    pub fn with_usage(self, usage: crate::Usage) -> Self {
        let details = self.details().as_object().cloned().unwrap_or_default();
        self.with_details(details.with("usage", Value::from_serde(&usage).ok()))
    }

    /// Replaces the message.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<Text>) -> Self {
        self.0.message = message.into();
        self
    }

    /// The stable code, such as `timeout`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What went wrong and what to do about it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Data for an error route; null if there is none.
    pub fn details(&self) -> &Value {
        &self.0.details
    }

    /// Whether the call may be sent again.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// The least time to wait before the call is sent again.
    pub fn retry_delay(&self) -> Option<Duration> {
        self.0.delay
    }

    /// `{code, message, details}`, as an error route sees it.
    pub fn to_value(&self) -> Value {
        let Inner { code, message, details, .. } = &*self.0;
        object! {"code" => code, "message" => message, "details" => details}.into()
    }
}

/// As [`Failure::to_value`].
impl serde::Serialize for Failure {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}
