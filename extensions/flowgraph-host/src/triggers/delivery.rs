//! An HTTP request to a webhook: who sent it, and what it holds.

use crate::FlowsError;
use flowgraph::trigger::{Auth, is_credential_name};
use flowgraph::{Object, Text, Timestamp, Value, decode_text, value};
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

    /// The body: JSON, a form as an object, or `{}` if it is empty.
    pub fn item(&self) -> Result<Value, FlowsError> {
        let media = self.get("content-type").unwrap_or_default().to_ascii_lowercase();
        let media = media.split(';').next().unwrap_or_default().trim();
        let (is_json, is_form) =
            (media.ends_with("json"), media == "application/x-www-form-urlencoded");
        let Ok(text) = decode_text(&self.body) else {
            let fault = || FlowsError::Invalid("The body is not UTF-8.".into());
            return Err(if is_json || is_form { fault() } else { FlowsError::UnsupportedBody });
        };
        // curl calls any body a form unless it is told otherwise.
        let looks_like_json = text.trim_start().starts_with(['{', '[']);
        match text.parse::<Value>() {
            _ if text.trim().is_empty() => Ok(Object::new().into()),
            _ if is_form && !looks_like_json => Ok(form(&text).into()),
            Ok(item) => Ok(item),
            Err(error) if is_json || looks_like_json => {
                Err(FlowsError::Invalid(format!("The body is not JSON: {error}.")))
            }
            Err(_) => Err(FlowsError::UnsupportedBody),
        }
    }

    /// `run.request` as a trigger's `key` reads it, and as a flow does: without credentials. Only a
    /// digest of the key is kept.
    pub(super) fn requests(&self, secret: Option<&str>) -> [Value; 2] {
        let harmless = |(name, value): &(&Text, &Value)| {
            let holds_secret = secret.is_some_and(|secret| value.to_string().contains(secret));
            !is_credential_name(name) && !holds_secret
        };
        let whole = [self.headers.clone(), form(&self.query)];
        let kept = whole.each_ref().map(|all| all.iter().filter(harmless).collect::<Object>());
        [whole, kept].map(|[headers, query]| value!({"headers": headers, "query": query}))
    }
}

/// A name that comes several times has an array.
fn form(text: &str) -> Object {
    let (mut places, mut all) = (std::collections::HashMap::new(), Vec::new());
    for (name, value) in form_urlencoded::parse(text.as_bytes()) {
        let at = *places.entry(name.clone()).or_insert(all.len());
        all.extend((at == all.len()).then(|| (Text::from(&*name), Vec::new())));
        all[at].1.push(Value::from(&*value));
    }
    let one_or_all =
        |values: Vec<Value>| if let [one] = &values[..] { one.clone() } else { values.into() };
    all.into_iter().map(|(name, values)| (name, one_or_all(values))).collect()
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Delivery").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}
