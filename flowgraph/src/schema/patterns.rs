//! Patterns that the validator's own engine cannot match in about one pass over the text.
//!
//! Those are patterns that look around, refer back or repeat a part very often. Under `pattern` they
//! go to jq's matcher, which counts its steps. The keys of `patternProperties` cannot, so a schema
//! that has such a key pays the worst case for each key of the value.

use super::instance::InPlace;
use super::meter;
use crate::Value;
use flowgraph_jq::Pattern;
use jsonschema::{Keyword, ValidationError};

/// The size up to which a pattern is left to the validator, with repeated parts counted each time.
const LARGEST_PLAIN: u64 = 1000;

/// Where a schema has such patterns.
#[derive(Clone, Copy, Default)]
pub(super) struct CostlyPatterns {
    pub(super) for_texts: bool,
    pub(super) for_keys: bool,
}

impl CostlyPatterns {
    pub(super) fn of(schema: &Value) -> Self {
        let mut found = Self::default();
        for part in super::parts(schema) {
            found.for_texts |= part["pattern"].as_str().is_some_and(is_costly);
            found.for_keys |= part["patternProperties"].members().any(|(key, _)| is_costly(key));
        }
        found
    }
}

fn is_costly(pattern: &str) -> bool {
    size_if_regular(pattern).is_none_or(|size| size > LARGEST_PLAIN)
}

fn size_if_regular(pattern: &str) -> Option<u64> {
    Pattern::size_if_regular(&jsonschema_regex::to_rust_regex(pattern).ok()?)
}

/// Takes the place of `pattern` in a schema that has a costly one.
pub(super) struct CountedPattern {
    source: String,
    matcher: Matcher,
}

enum Matcher {
    Counted(Pattern),
    /// The validator's own. Unless the pattern is plain, it is one that jq's matcher does not take.
    Prepaid {
        validator: jsonschema::Validator,
        size_if_regular: Option<u64>,
    },
}

impl CountedPattern {
    pub(super) fn new(source: &serde_json::Value) -> Result<Self, ValidationError<'static>> {
        // The validator says which patterns are valid, as it does in any other schema.
        let validator = jsonschema::validator_for(&serde_json::json!({"pattern": source}))?;
        let source = source.as_str().unwrap_or_default();
        let translated = jsonschema_regex::to_rust_regex(source).ok().filter(|_| is_costly(source));
        let matcher = match translated.and_then(|it| Pattern::new(&it)) {
            Some(pattern) => Matcher::Counted(pattern),
            None => Matcher::Prepaid { validator, size_if_regular: size_if_regular(source) },
        };
        Ok(Self { source: source.into(), matcher })
    }
}

impl<'i> Keyword<'i, InPlace> for CountedPattern {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(meter::fault(format!("must match `{}`", self.source)))
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        let Some(text) = instance.as_str() else { return meter::spend(1) };
        match &self.matcher {
            Matcher::Counted(pattern) => match pattern.is_match(text, meter::steps_left()) {
                Some((matches, steps)) => meter::spend(steps) && matches,
                None => meter::spend(u64::MAX),
            },
            Matcher::Prepaid { validator, size_if_regular } => {
                let length = text.len() as u64;
                let steps = match size_if_regular {
                    Some(size) => (length / 8 + 1).saturating_mul(size / LARGEST_PLAIN + 1),
                    None => length.saturating_mul(length).saturating_add(1_000_000),
                };
                meter::spend(steps) && validator.is_valid(&text.into())
            }
        }
    }
}
