//! Merging JSON values.

use super::{Conflict, Three};
use flowgraph::node::Path;
use flowgraph::{Object, Text, Value};

/// The result, if at most one side changed the value or both did the same.
pub(super) fn agreed<T: PartialEq>([base, ours, theirs]: Three<T>) -> Option<T> {
    if theirs == base || theirs == ours { Some(ours) } else { (ours == base).then_some(theirs) }
}

/// `None` is an absent value.
pub(super) fn merge(
    node: Option<&Text>,
    path: &Path,
    values: Three<Option<&Value>>,
    conflicts: &mut Vec<Conflict>,
) -> Option<Value> {
    if let Some(value) = agreed(values) {
        return value.cloned();
    }
    let merged = match values {
        [
            None | Some(Value::Null | Value::Object(_)),
            Some(Value::Object(ours)),
            Some(Value::Object(theirs)),
        ] => {
            let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(key)));
            let member = |key: &Text| {
                let members = values.map(|value| value?.get(key));
                Some((key.clone(), merge(node, &path.join(key), members, conflicts)?))
            };
            Some(keys.filter_map(member).collect::<Object>().into())
        }
        // An element has no name, so what is in one place on both sides may not be the same thing.
        [Some(Value::Array(base)), Some(Value::Array(ours)), Some(Value::Array(theirs))]
            if base.len() == ours.len() && base.len() == theirs.len() =>
        {
            (0..base.len()).map(|at| agreed([&base[at], &ours[at], &theirs[at]])).collect()
        }
        _ => None,
    };
    merged.or_else(|| {
        conflicts.push(Conflict::of_values(node, path, values));
        values[1].cloned()
    })
}
