//! Whether a request has all that a test says of it, and where it has not.

use flowgraph::Value;
use flowgraph::node::nearest;

/// The most characters of a value that a message shows, and how many of them precede a difference.
const SHOWN: usize = 60;
const LEAD: usize = 20;
const CLAUSES: usize = 3;

/// In a `when`, it stands for any value.
pub(crate) const ANY: &str = "<any>";

/// Arrays must have the same length, and an absent member counts as null.
pub(super) fn is_subset(subset: &Value, whole: &Value) -> bool {
    match (subset, whole) {
        (Value::Object(some), Value::Object(all)) => {
            some.iter().all(|(key, value)| is_subset(value, &all[key]))
        }
        (Value::Array(some), Value::Array(all)) => {
            some.len() == all.len() && some.iter().zip(all).all(|(some, all)| is_subset(some, all))
        }
        _ => subset == whole || *subset == ANY,
    }
}

/// A clause for each place at which `whole` is not as `subset` says.
pub(crate) fn differences(subset: &Value, whole: &Value) -> Vec<String> {
    let mut found = Vec::new();
    compare("", subset, whole, &mut found);
    found
}

/// A clause for each member that `whole` has besides those of `subset`.
pub(super) fn additions(path: &str, subset: &Value, whole: &Value) -> Vec<String> {
    let is_nested = |value: &Value| matches!(value, Value::Object(_) | Value::Array(_));
    let mut found = Vec::new();
    for (key, value) in whole.members().filter(|_| subset.as_object().is_some()) {
        match subset.get(key) {
            Some(own) if is_nested(own) => found.extend(additions(&joined(path, key), own, value)),
            None if !value.is_null() => found.push(format!("`{}` is new", joined(path, key))),
            _ => {}
        }
    }
    let pairs = subset.elements().iter().zip(whole.elements()).enumerate();
    for (index, (own, value)) in pairs.filter(|(_, (own, _))| is_nested(own)) {
        found.extend(additions(&format!("{path}[{index}]"), own, value));
    }
    found
}

/// The first few of them as one text.
pub(crate) fn sentence(clauses: &[String]) -> String {
    let first = clauses[..clauses.len().min(CLAUSES)].join("; ");
    if clauses.len() > CLAUSES { format!("{first}; and more differs") } else { first }
}

fn compare(path: &str, subset: &Value, whole: &Value, found: &mut Vec<String>) {
    let subject = || if path.is_empty() { "it".into() } else { format!("`{path}`") };
    match (subset, whole) {
        (Value::Object(some), Value::Object(all)) => {
            for (key, value) in some.iter().filter(|(key, value)| !is_subset(value, &all[*key])) {
                match all.get(key) {
                    Some(own) => compare(&joined(path, key), value, own, found),
                    None => found.push(absence(path, key, whole)),
                }
            }
        }
        (Value::Array(some), Value::Array(all)) if some.len() == all.len() => {
            for (index, (some, all)) in some.iter().zip(all).enumerate() {
                compare(&format!("{path}[{index}]"), some, all, found);
            }
        }
        (Value::Array(some), Value::Array(all)) => {
            found.push(format!("{} has the length {}, not {}", subject(), all.len(), some.len()));
        }
        _ if is_subset(subset, whole) => {}
        _ => {
            let (got, wanted) = (whole.to_string(), subset.to_string());
            let alike = got.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count();
            let from = if alike < SHOWN - LEAD { 0 } else { alike - LEAD };
            let (got, wanted) = (excerpt(&got, from), excerpt(&wanted, from));
            found.push(format!("{} is {got}, not {wanted}", subject()));
        }
    }
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

/// The key may be misspelt, or be one level too high.
fn absence(path: &str, key: &str, whole: &Value) -> String {
    let holder = whole.members().find(|(_, inner)| inner.get(key).is_some());
    let deeper = holder.map(|(outer, _)| joined(outer, key));
    let near = || nearest(key, whole.members().map(|(own, _)| own.as_str())).map(String::from);
    let absent = format!("there is no `{}`", joined(path, key));
    match deeper.or_else(near) {
        Some(meant) => format!("{absent}, but there is `{}`", joined(path, &meant)),
        None => absent,
    }
}

fn excerpt(text: &str, from: usize) -> String {
    let mut rest = text.chars().skip(from);
    let shown: String = rest.by_ref().take(SHOWN).collect();
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", mark(from > 0), mark(rest.next().is_some()))
}
