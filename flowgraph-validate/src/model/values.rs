//! Values in the forms that other engines have.

use crate::habits::{json_with_parts, lists};
use flowgraph::node::{is_id, parse_duration};
use flowgraph::{Object, Value, object};

/// What becomes of a value when its key is replaced by a synonym.
pub(super) enum Conversion {
    Same,
    /// A number takes the unit that the key ends in.
    Duration,
    /// The name of a property becomes a read of it. As it stands, it would be a constant.
    Read,
    /// The keys of a `sort`.
    Keys,
    Negated,
    /// A test of when to stop becomes one of when to go on.
    Until,
    /// `true` becomes this word.
    When(&'static str),
    /// A count becomes a `retry` with so many more attempts.
    Attempts(u64),
    /// Retries do not count the first attempt.
    OneMore,
    /// The name of a type becomes a schema.
    Typed,
}

/// Each ending comes before those that it ends in.
const UNITS: &[(&str, &str)] = &[
    ("milliseconds millis ms", "ms"),
    ("seconds secs sec", "s"),
    ("minutes mins min", "m"),
    ("hours", "h"),
    ("days", "d"),
];

/// `timeout` and `ms` for `timeoutms`.
pub(super) fn without_unit(key: &str) -> (&str, Option<&'static str>) {
    let split = |(endings, unit): &(&str, &'static str)| {
        Some((endings.split(' ').find_map(|ending| key.strip_suffix(ending))?, Some(*unit)))
    };
    let in_seconds = (key == "timeouts").then_some(("timeout", Some("s")));
    UNITS.iter().find_map(split).or(in_seconds).unwrap_or((key, None))
}

fn duration(count: &Value, unit: &str) -> Option<Value> {
    let text = format!("{}{unit}", count.as_number().map(|_| count)?);
    parse_duration(&text).map(|_| text.into())
}

fn read(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    let path = text.strip_prefix("item.").unwrap_or(text);
    let is_of_run = ["nodes.", "inputs.", "trigger."].iter().any(|name| text.starts_with(name));
    match path.split('.').all(is_id) {
        true if is_of_run => Some(format!("={text}").into()),
        true => Some(format!("=item.{path}").into()),
        false => (text.starts_with('=') || text.contains("{{")).then(|| value.clone()),
    }
}

fn sort_keys(value: &Value) -> Option<Value> {
    let key = |key: &Value| match key.as_object() {
        Some(_) => Some(key.clone()),
        None => Some(object! {"key" => read(key)?}.into()),
    };
    value
        .as_array()
        .map_or(std::slice::from_ref(value), |_| value.elements())
        .iter()
        .map(key)
        .collect()
}

impl Conversion {
    /// `None` if the value shows that the key was meant in another way.
    pub(super) fn apply(&self, value: &Value, unit: Option<&str>) -> Option<Value> {
        match self {
            Self::Same => Some(value.clone()),
            Self::Duration => {
                unit.map_or_else(|| Some(value.clone()), |unit| duration(value, unit))
            }
            Self::Read => read(value),
            Self::Keys => sort_keys(value),
            Self::Negated => value.as_bool().map(|is_so| (!is_so).into()),
            Self::Until => Some(format!("=({}) | not", value.as_str()?.strip_prefix('=')?).into()),
            Self::When(word) => (*value == true).then(|| (*word).into()),
            Self::Attempts(more) => {
                Some(object! {"attempts" => value.as_u64()?.checked_add(*more)?}.into())
            }
            Self::OneMore => Some(value.as_u64()?.checked_add(1)?.into()),
            Self::Typed => {
                let is_type = lists("string number integer boolean array object", value.as_str()?);
                is_type.then(|| object! {"type" => value}.into())
            }
        }
    }
}

/// The value of `key` in the form that it needs. `wanted` is the fault, such as "must be an array".
pub(super) fn reshaped(key: &str, value: &Value, wanted: &str) -> Option<Value> {
    let is_wanted = |parsed: &Value| match parsed {
        Value::Object(_) => wanted.starts_with("must be an object") || key.ends_with("schema"),
        Value::Array(_) => wanted.starts_with("must be an array"),
        Value::Number(_) => {
            ["must be a number", "must be a whole"].iter().any(|it| wanted.starts_with(it))
        }
        _ => parsed.as_bool().is_some() && wanted.starts_with("must be true"),
    };
    let wants_array = wanted.starts_with("must be an array");
    match (key, value.as_str().and_then(json_with_parts).filter(is_wanted)) {
        (_, Some(parsed)) => Some(parsed),
        ("by", _) if wants_array => sort_keys(value),
        ("tools" | "toolkits" | "unset" | "flows", _) if wants_array => {
            let is_one = !value.as_str()?.contains([',', ' ', '=']);
            is_one.then(|| [value].into_iter().collect())
        }
        ("retry", _) if *value == true => Some(Object::new().into()),
        ("retry", _) => Conversion::Attempts(0).apply(value, None),
        // A bare number has a unit only where the other one would make no sense.
        ("timeout", _) if wanted.starts_with("must be a duration") => match value.as_u64()? {
            1..=120 => duration(value, "s"),
            count if count >= 5000 && count % 1000 == 0 => duration(value, "ms"),
            _ => None,
        },
        _ => None,
    }
}
