//! An HTTP request to a webhook: who sent it, and what it holds.

use super::body;
use crate::base::FlowsError;
use encoding_rs::UTF_8;
use flowgraph::trigger::{Auth, is_credential_name};
use flowgraph::{Object, Text, Timestamp, Value, value};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// How far the time of a Slack signature may be from now, in seconds.
const WINDOW: u64 = 300;

/// A request to a webhook, as it arrived.
#[derive(Clone, Default)]
#[must_use]
pub struct Delivery {
    headers: Object,
    query: String,
    body: Vec<u8>,
    pub(super) trigger: Option<Text>,
    pub(super) respond_within: std::time::Duration,
}

impl Delivery {
    /// A request with these very bytes as its body.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }

    /// Adds a header. The values of one name are joined by commas.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let all =
            self.get(&name).map_or_else(|| value.into(), |earlier| format!("{earlier}, {value}"));
        self.headers.insert(name, all);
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
    pub fn respond_within(self, patience: std::time::Duration) -> Self {
        Self { respond_within: patience, ..self }
    }

    pub(super) fn get(&self, header: &str) -> Option<&str> {
        self.headers[header].as_str()
    }

    /// Whether the sender has proved that it knows the secret. The comparison takes constant time.
    pub fn is_authentic(&self, auth: Auth, secret: &str, now: Timestamp) -> bool {
        let signed = |header: &str, version: &str, prefix: &str| {
            let signature = hex::decode(self.get(header)?.strip_prefix(version)?).ok()?;
            let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?;
            mac.chain_update(prefix).chain_update(&self.body).verify_slice(&signature).ok()
        };
        let bearer = || {
            let (scheme, token) = self.get("authorization")?.split_once(' ')?;
            let same = Sha256::digest(token.trim()).ct_eq(&Sha256::digest(secret.trim()));
            (scheme.eq_ignore_ascii_case("bearer") && same.into()).then_some(())
        };
        let slack = || {
            let time = self.get("x-slack-request-timestamp")?;
            let age = time.parse::<i64>().ok()?.abs_diff(now.as_micros() / 1_000_000);
            signed("x-slack-signature", "v0=", &format!("v0:{time}:")).filter(|()| age <= WINDOW)
        };
        match auth {
            Auth::None => true,
            _ if secret.trim().is_empty() => false,
            Auth::Bearer => bearer().is_some(),
            Auth::Github => signed("x-hub-signature-256", "sha256=", "").is_some(),
            Auth::Slack => slack().is_some(),
            _ => false,
        }
    }

    /// The body: JSON, a form as an object, or `{}` if it is empty. It is decoded by its byte order
    /// mark, else by the `charset` of its `Content-Type`, else as UTF-8.
    pub fn item(&self) -> Result<Value, FlowsError> {
        body::item(&self.body, self.get("content-type").unwrap_or_default())
    }

    /// `run.request` as a trigger's `key` reads it. Only a digest of the key is kept.
    pub(super) fn whole_request(&self) -> Value {
        value!({"headers": self.headers, "query": self.query_fields()})
    }

    /// `run.request` as a flow reads it: without credentials.
    pub(super) fn public_request(&self, secret: Option<&str>) -> Value {
        let is_harmless = |(name, value): &(&Text, &Value)| {
            let holds_secret = secret.is_some_and(|secret| value.to_string().contains(secret));
            !is_credential_name(name) && !holds_secret
        };
        let headers: Object = self.headers.iter().filter(is_harmless).collect();
        let query: Object = self.query_fields().iter().filter(is_harmless).collect();
        value!({"headers": headers, "query": query})
    }

    fn query_fields(&self) -> Object {
        body::form(self.query.as_bytes(), UTF_8)
    }
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Delivery").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}
