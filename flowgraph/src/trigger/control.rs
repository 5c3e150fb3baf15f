//! When the runs with one key may start.

use super::Delivery;
use crate::binding::Binding;
use crate::config::{Positive, Reader, config};
use crate::{Failure, Limits, Object, Text, Value};
use std::time::Duration;

/// A host keeps the time of each run in a throttle's span.
const MOST_RUNS: u64 = 1000;

config! {
    /// At most `runs` runs start in any span of `per`. The others wait, in their order of arrival.
    pub struct Throttle where check_throttle {
        /// How many runs, up to 1,000.
        runs: Positive,
        /// The span.
        per: Duration,
    }
}

config! {
    /// When the runs with one key may start. It needs `one_at_a_time`, `debounce` or `throttle`.
    pub struct ControlFields where check {
        /// A text or a number, from `item` and `run.request`. Without it, all runs have one key.
        key: Option<Binding>,
        /// Whether each run waits until the one before it has ended.
        one_at_a_time: bool = false,
        /// A run starts when no item has come for so long, and gets only the last item.
        debounce: Option<Duration>,
        /// For `debounce`: the longest that further items put a run off.
        max_delay: Option<Duration>,
        /// How many runs may start in a span of time.
        throttle: Option<Throttle>,
    }
}

fn check_throttle(config: &Object, reader: &mut Reader) {
    if config["runs"].as_u64().is_some_and(|runs| runs > MOST_RUNS) {
        reader.reject("runs", "must be at most 1000; choose a shorter `per`");
    }
}

fn check(config: &Object, reader: &mut Reader) {
    const RULES: &[&str] = &["one_at_a_time", "debounce", "throttle"];
    if RULES.iter().all(|rule| config[*rule].is_null()) {
        reader.require_one(RULES);
    }
    if config["debounce"].is_null() && !config["max_delay"].is_null() {
        reader.reject("max_delay", "has a meaning only with `debounce`");
    }
}

/// A trigger's `control`: when the runs with one key may start.
#[derive(Clone, Copy, Debug)]
pub struct Control<'a>(pub(super) &'a ControlFields);

impl Control<'_> {
    /// The key of a starting item. It is empty if `control` has no `key`.
    pub fn key(&self, item: &Value, request: &Value, limits: &Limits) -> Result<Text, Failure> {
        let Some(key) = &self.0.key else { return Ok(Text::default()) };
        match (Delivery { item, request }).evaluate(key, limits)? {
            Value::String(text) => Ok(text),
            Value::Null => Err(Failure::new(
                "invalid_input",
                "the trigger's `control.key` is null for this item; send what it reads, or give \
                 it a default with `//`",
            )),
            other => Ok(other.to_string().into()),
        }
    }

    /// Whether each run waits until the one before it has ended.
    pub fn is_one_at_a_time(&self) -> bool {
        self.0.one_at_a_time
    }

    /// For how long no item must have come before a run starts.
    pub fn debounce(&self) -> Option<Duration> {
        self.0.debounce
    }

    /// The longest that further items put a debounced run off.
    pub fn max_delay(&self) -> Option<Duration> {
        self.0.max_delay
    }

    /// How many runs may start in what span.
    pub fn throttle(&self) -> Option<(usize, Duration)> {
        self.0.throttle.as_ref().map(|throttle| (throttle.runs.0, throttle.per))
    }
}
