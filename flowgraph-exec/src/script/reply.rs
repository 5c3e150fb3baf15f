use super::asked::changes;
use super::subset::{additions, differences, is_subset};
use flowgraph::capability::{Answer, ModelReply, Pending};
use flowgraph::node::parse_duration;
use flowgraph::{Failure, Object, Text, Value, object};
use flowgraph_machine::machine::completion_answer;
use flowgraph_session::session::Simulated;
use std::time::Duration;

/// One scripted reply to a call or to a request. The default gives what a call with no reply gets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Reply(pub(super) Object);

/// The keys that say when and how a reply is given, and not what it is.
pub(super) const MANNER: [&str; 8] =
    ["when", "otherwise", "asked", "address", "optional", "delay", "hang", "pending"];

pub(crate) fn spelt(span: Duration) -> String {
    format!("{}.{:06}s", span.as_secs(), span.subsec_micros())
}

impl Reply {
    /// A result. For HTTP it is `{status, headers, body}`; a model answers with it as JSON.
    pub fn value(value: impl Into<Value>) -> Self {
        Self(object! {"value" => value.into()})
    }

    /// A model's text.
    pub fn text(text: impl Into<Text>) -> Self {
        ModelReply::new(text).into()
    }

    /// An error with the code `tool_error`, which is not retryable.
    pub fn error(message: impl Into<Text>) -> Self {
        Self(object! {"error" => message.into()})
    }

    /// No reply, ever.
    pub fn hang() -> Self {
        Self(object! {"hang" => true})
    }

    /// A tool's reply that its result comes within this time. The call then waits for the host, unless
    /// its completion is [scripted](Self::then).
    pub fn pending(deadline: Duration) -> Self {
        Self(object! {"pending" => spelt(deadline)})
    }

    /// Completes a [pending](Self::pending) reply. With [`Self::hang`], the deadline passes.
    pub fn then(mut self, completion: Self) -> Self {
        self.0.extend(completion.0.iter());
        self
    }

    /// Makes an error retryable.
    pub fn retryable(self) -> Self {
        Self(self.0.with("retryable", true))
    }

    /// Makes an error retryable, no sooner than this.
    pub fn retry_after(self, delay: Duration) -> Self {
        Self(self.0.with("retry_after", spelt(delay)))
    }

    /// Gives the reply after so much virtual time.
    pub fn after(self, delay: Duration) -> Self {
        Self(self.0.with("delay", spelt(delay)))
    }

    /// Gives the reply only to a request of which this is a subset, at every depth.
    pub fn when(self, subset: impl Into<Value>) -> Self {
        Self(self.0.with("when", subset))
    }

    /// Lets a test pass although nothing takes the reply.
    pub fn optional(self) -> Self {
        Self(self.0.with("optional", true))
    }

    /// Gives the reply to all that no other reply matches. A test does not need it to be used.
    pub fn otherwise(self) -> Self {
        Self(self.0.with("otherwise", true))
    }

    pub(super) fn is_fallback(&self) -> bool {
        self.0["otherwise"] == true
    }

    pub(super) fn is_optional(&self) -> bool {
        self.0["optional"] == true || self.is_fallback()
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.0.contains_key("asked")
    }

    fn span(&self, key: &str) -> Option<Duration> {
        parse_duration(self.0[key].as_str()?)
    }

    /// When the reply comes; `None` if never.
    pub(super) fn delay(&self) -> Option<Duration> {
        (self.0["hang"] != true).then(|| self.span("delay").unwrap_or_default())
    }

    pub(super) fn as_pending(&self) -> Option<Pending> {
        self.span("pending").map(Pending::within)
    }

    /// What completes a pending reply; `None` if that is left to the host.
    pub(super) fn completion(&self) -> Option<Simulated<Answer>> {
        let Some(delay) = self.delay() else { return Some(Simulated::Hangs) };
        let reply = self.failure().map(Err).or_else(|| self.0.get("value").cloned().map(Ok))?;
        Some(Simulated::After(delay, completion_answer(&reply)))
    }

    /// `asked` is null unless the request is to a model.
    pub(super) fn matches(&self, request: &Value, asked: &Value) -> bool {
        self.0.get("when").is_none_or(|subset| is_subset(subset, request))
            && self.0["asked"].members().all(|(key, was)| *was == asked[key.as_str()])
    }

    /// A clause for each way in which it does not [match](Self::matches).
    pub(super) fn differences(&self, request: &Value, asked: &Value) -> Vec<String> {
        let when = self.0.get("when").into_iter().flat_map(|when| differences(when, request));
        when.chain(changes(&self.0["asked"], asked)).collect()
    }

    /// A clause for each member of the request that its `when` lacks.
    pub(super) fn additions(&self, request: &Value) -> Vec<String> {
        additions("", &self.0["when"], request)
    }

    pub(super) fn is_for(&self, address: &str) -> bool {
        self.0["address"] == address
    }

    /// What the reply is, without the manner in which it is given.
    pub(super) fn content(&self) -> Object {
        self.0.iter().filter(|(key, _)| !MANNER.contains(&key.as_str())).collect()
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        let code = self.0["code"].as_str().unwrap_or("tool_error");
        let failure =
            Failure::new(code, self.0["error"].as_str()?).with_details(&self.0["details"]);
        let failure = self.span("retry_after").into_iter().fold(failure, Failure::retry_after);
        Some(self.0["retryable"].as_bool().into_iter().fold(failure, Failure::retryable))
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self(answer.as_object().clone())
    }
}

impl From<ModelReply> for Reply {
    fn from(reply: ModelReply) -> Self {
        Self(reply.as_object().clone())
    }
}
