//! An HTTP request to a webhook: who sent it, and what it holds.

use super::body::{self, Content};
use super::field_types::Declared;
use super::senders::Sender;
use super::verifiers::built_in;
use super::withheld::Withheld;
use crate::base::FlowsError;
use flowgraph::trigger::{Auth, Trigger, Verifier, WebhookRequest};
use flowgraph::wire::headers_object;
use flowgraph::{Object, Text, Timestamp, Value, value};
use std::time::{Duration, Instant};

/// A request to a webhook, as it arrived.
#[derive(Clone)]
#[must_use]
pub struct Delivery {
    headers: Vec<(String, String)>,
    query: String,
    body: Vec<u8>,
    pub(super) trigger: Option<Text>,
    respond_within: Duration,
    arrived: Instant,
}

impl Default for Delivery {
    fn default() -> Self {
        Self::new([])
    }
}

impl Delivery {
    /// A request that has just arrived, with these very bytes as its body.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self {
            headers: Vec::new(),
            query: String::new(),
            body: body.into(),
            trigger: None,
            respond_within: Duration::ZERO,
            arrived: Instant::now(),
        }
    }

    /// Sets the body of a request whose headers were read first.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Adds a header. A flow gets the values of a name that is added several times as an array.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the query, without its `?`.
    pub fn query(self, query: &str) -> Self {
        Self { query: query.into(), ..self }
    }

    /// Names the trigger. The default is the flow's first webhook.
    pub fn trigger(self, node: impl Into<Text>) -> Self {
        Self { trigger: Some(node.into()), ..self }
    }

    /// Waits so long for the flow's `respond` node, if it has one. The default is not to wait.
    /// GitHub and Slack are answered before they give up, however long this is.
    pub fn respond_within(self, patience: Duration) -> Self {
        Self { respond_within: patience, ..self }
    }

    /// How long to wait for a `respond` node from now on.
    pub(super) fn patience(&self, sender: Option<Sender>) -> Duration {
        let Some(sender) = sender else { return self.respond_within };
        sender.patience().saturating_sub(self.arrived.elapsed()).min(self.respond_within)
    }

    /// When the sender must have its answer.
    pub(super) fn deadline(&self, sender: Sender) -> Instant {
        self.arrived + sender.patience()
    }

    /// Slack does not sign the request with which it checks a command's certificate.
    pub(super) fn is_certificate_check(&self) -> bool {
        matches!(self.content(), Ok(Content::Form(fields)) if fields["ssl_check"] == "1")
    }

    /// The first value of a header.
    pub(super) fn get(&self, header: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name == header).map(|(_, value)| value.as_str())
    }

    /// Whether the sender has proved that it knows the secret, in one of the built-in ways. The
    /// comparison takes constant time.
    pub fn is_authentic(&self, auth: Auth, secret: &str, now: Timestamp) -> bool {
        auth == Auth::None || built_in(auth).is_some_and(|it| self.passes(it, secret, now))
    }

    pub(super) fn passes(&self, verifier: &dyn Verifier, secret: &str, now: Timestamp) -> bool {
        let request = WebhookRequest::new(&self.headers, &self.body, now);
        !secret.trim().is_empty() && verifier.verify(&request, secret)
    }

    /// The body: JSON, a form as an object of texts, or `{}` if it is empty.
    pub fn item(&self) -> Result<Value, FlowsError> {
        Ok(match self.content()? {
            Content::Empty => Object::new().into(),
            Content::Form(fields) => fields.into(),
            Content::Json(value) => value,
        })
    }

    /// The starting item and `run.request`, with the types of the trigger's schema and without
    /// credentials.
    pub(super) fn for_run(
        &self,
        trigger: &Trigger,
        withheld: &Withheld<'_>,
    ) -> Result<(Value, Value), FlowsError> {
        let declared = Declared::by(trigger.schema());
        let query = declared.convert(&withheld.remove_from(&self.query_fields()?));
        // A signature does not cover the query.
        let is_signed = !matches!(trigger.auth(), Auth::None | Auth::Bearer);
        let content = match Sender::of(trigger.auth()) {
            Some(sender) => sender.event_in(self.content()?)?,
            None => self.content()?,
        };
        let item = match content {
            Content::Empty => {
                let taken = query.iter().filter(|(name, _)| declared.has_property(name));
                taken.filter(|_| !is_signed).collect::<Object>().into()
            }
            Content::Form(fields) => declared.convert(&fields).into(),
            Content::Json(value) => value,
        };
        // A plugin's verifier may have found its proof in the body.
        let item =
            if trigger.auth() == Auth::Plugin { withheld.without_secret(&item) } else { item };
        let headers = withheld.remove_from_headers(self.header_fields());
        Ok((item, value!({"headers": headers, "query": query})))
    }

    /// `run.request` as a trigger's `key` reads it. Only a digest of the key is kept.
    pub(super) fn whole_request(&self) -> Result<Value, FlowsError> {
        let query = self.query_fields()?;
        Ok(value!({"headers": self.header_fields(), "query": query}))
    }

    fn content(&self) -> Result<Content, FlowsError> {
        body::read(&self.body, self.get("content-type").unwrap_or_default())
    }

    fn header_fields(&self) -> Object {
        headers_object(self.headers.iter().map(|(name, value)| (name.as_str(), value.into())))
    }

    fn query_fields(&self) -> Result<Object, FlowsError> {
        body::form(self.query.as_bytes(), None).map_err(|fault| {
            FlowsError::Invalid(format!("The query cannot be read, since {fault}. Send UTF-8."))
        })
    }
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Delivery").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}
