use super::forms::{self, Reading};
use super::scan::Patterns;
use super::{ScrubStream, Secret};
use flowgraph::{Failure, Object, Value};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

const SHORTEST: usize = 6;

/// Replaces secrets with `[redacted]`, in time linear in the text. Clones are cheap.
///
/// It finds a secret whatever the case of its ASCII letters: as it is, percent-encoded,
/// JSON-escaped, and inside base64 of either alphabet. White space around a secret does not count.
///
/// A secret of fewer than 6 bytes is **not** searched for. It would turn up in ordinary text by
/// chance, where marks would spoil the data and give the secret away.
#[derive(Clone, Default)]
pub struct Scrubber(Search);

#[derive(Clone, Default)]
pub(super) enum Search {
    #[default]
    Nothing,
    For(Arc<Patterns>),
    /// Gigabytes of secrets cannot be searched for, so no text is let through.
    Everything,
}

impl Scrubber {
    /// A scrubber of these secrets.
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut patterns = BTreeSet::new();
        for secret in secrets {
            let text = secret.expose().trim();
            if text.len() >= SHORTEST {
                patterns.extend(forms::patterns(text));
            }
        }
        if patterns.is_empty() {
            return Self::default();
        }
        Self(Patterns::new(patterns).map_or(Search::Everything, |all| Search::For(Arc::new(all))))
    }

    /// Scrubs a text. It is borrowed if it holds no secret.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if matches!(self.0, Search::Nothing) {
            return text.into();
        }
        let readings = Reading::ALL.into_iter().filter(|reading| reading.matters_for(text));
        let clean = ScrubStream::new(self.0.clone(), readings).read(text, true);
        if clean == text { text.into() } else { clean.into() }
    }

    /// Scrubs every string and key. A number that holds a secret becomes a string, and keys that
    /// become equal are told apart by a number at their end.
    pub fn value(&self, value: Value) -> Value {
        if matches!(self.0, Search::Nothing) {
            return value;
        }
        self.changed(&value).unwrap_or(value)
    }

    /// Scrubs the code, message and details, and keeps the rest.
    pub fn failure(&self, failure: Failure) -> Failure {
        let clean = Failure::new(&*self.text(failure.code()), &*self.text(failure.message()))
            .with_details(self.value(failure.details().clone()))
            .doubtful(failure.is_doubtful());
        let clean = failure.retry_delay().into_iter().fold(clean, Failure::retry_after);
        clean.retryable(failure.is_retryable())
    }

    /// Starts on a text that comes in pieces.
    pub fn stream(&self) -> ScrubStream {
        ScrubStream::new(self.0.clone(), Reading::ALL)
    }

    /// Scrubs the values of a record. Its keys are the engine's own.
    pub fn members(&self, record: &Object) -> Object {
        record.iter().map(|(key, value)| (key, self.value(value.clone()))).collect()
    }

    /// None if `value` holds no secret, so that it stays shared.
    fn changed(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.changed_text(text).map(Value::from),
            Value::Number(number) => self.changed_text(&number.to_string()).map(Value::from),
            Value::Array(array) => {
                let changes: Vec<_> = array.iter().map(|element| self.changed(element)).collect();
                changes.iter().any(Option::is_some).then(|| {
                    let pairs = changes.into_iter().zip(array);
                    pairs.map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect()
                })
            }
            Value::Object(object) => self.changed_object(object).map(Value::Object),
            Value::Null | Value::Bool(_) => None,
        }
    }

    fn changed_object(&self, object: &Object) -> Option<Object> {
        let changes: Vec<_> = object
            .iter()
            .map(|(key, value)| (self.changed_text(key), self.changed(value)))
            .collect();
        if changes.iter().all(|(key, value)| key.is_none() && value.is_none()) {
            return None;
        }
        let (mut clean, mut clashes) = (Object::new(), 1_usize);
        for ((new_key, new_value), (key, value)) in changes.into_iter().zip(object.iter()) {
            let key = new_key.map_or_else(
                || key.clone(),
                |stem| {
                    let mut key = stem.clone();
                    while clean.contains_key(&key) || object.contains_key(&key) {
                        clashes += 1;
                        key = format!("{stem} {clashes}");
                    }
                    key.into()
                },
            );
            clean.insert(key, new_value.unwrap_or_else(|| value.clone()));
        }
        Some(clean)
    }

    fn changed_text(&self, text: &str) -> Option<String> {
        match self.text(text) {
            Cow::Owned(clean) => Some(clean),
            Cow::Borrowed(_) => None,
        }
    }
}

impl std::fmt::Debug for Scrubber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scrubber").finish_non_exhaustive()
    }
}
