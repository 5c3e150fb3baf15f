//! Changing values inside a node or the document.

use super::{index, text};
use crate::draft::{Draft, Of, Write, invalid_path, path_in};
use crate::error::{OpError, OpErrorKind, Outcome};
use crate::pointer;
use flowgraph::node::with_article;
use flowgraph::{Object, Text, Value};

/// The path of the op's node, or of the document if it names none, and then `keys`.
fn scope(draft: &mut Draft, op: &Object, keys: &[&str]) -> Outcome<Vec<Text>> {
    let keys: Vec<Text> = keys.iter().map(|key| Text::from(*key)).collect();
    match op["id"].as_str() {
        Some(id) => Ok(path_in(Of::Nodes, draft.node(id)?, &keys)),
        None => Ok(keys),
    }
}

fn target(draft: &mut Draft, op: &Object, keys: &[&str], field: &str) -> Outcome<Vec<Text>> {
    Ok([scope(draft, op, keys)?, pointer::parse(&op[field])].concat())
}

pub(crate) fn update_node(draft: &mut Draft, op: &Object) -> Outcome {
    if op["patch"].get("id").is_some_and(|id| *id != op["id"]) {
        let error = OpError::new(OpErrorKind::Malformed, "`patch.id` cannot change the id");
        return Err(error.help("use `rename_node`, which also rewrites edges and references"));
    }
    update_flow(draft, op)
}

pub(crate) fn update_flow(draft: &mut Draft, op: &Object) -> Outcome {
    let mut path = scope(draft, op, &[])?;
    let old = draft.get(&path)?;
    merge_patch(draft, &mut path, Some(&old), &op["patch"])
}

pub(crate) fn update_config(draft: &mut Draft, op: &Object) -> Outcome {
    let mut path = scope(draft, op, &["config"])?;
    let old = draft.get(&path).ok();
    merge_patch(draft, &mut path, old.as_ref(), &op["config"])
}

/// RFC 7396.
fn merge_patch(
    draft: &mut Draft,
    path: &mut Vec<Text>,
    old: Option<&Value>,
    patch: &Value,
) -> Outcome {
    match (old, patch) {
        (None, Value::Null) => Ok(()),
        (Some(_), Value::Null) => draft.write(path, Write::Remove),
        (Some(Value::Object(old)), Value::Object(patch)) => {
            patch.iter().try_for_each(|(key, patch)| {
                path.push(key.clone());
                let result = merge_patch(draft, path, old.get(key), patch);
                path.pop();
                result
            })
        }
        _ => draft.write(path, Write::set(without_nulls(patch))),
    }
}

/// What a merge patch makes of a place that holds no object.
pub(crate) fn without_nulls(patch: &Value) -> Value {
    let Value::Object(members) = patch else { return patch.clone() };
    let kept = members.iter().filter(|(_, member)| !member.is_null());
    kept.map(|(key, member)| (key, without_nulls(member))).collect::<Object>().into()
}

pub(crate) fn set_config(draft: &mut Draft, op: &Object) -> Outcome {
    let path = target(draft, op, &["config"], "path")?;
    draft.write(&path, Write::set(&op["value"]))
}

pub(crate) fn set_position(draft: &mut Draft, op: &Object) -> Outcome {
    let path = scope(draft, op, &["position"])?;
    draft.write(&path, Write::set(&op["position"]))
}

pub(crate) fn set_field(draft: &mut Draft, op: &Object) -> Outcome {
    let path = target(draft, op, &[], "path")?;
    draft.write(
        &path,
        op.get("value").map_or(Write::Remove, |value| Write::Set(value.clone(), index(op))),
    )
}

pub(crate) fn move_field(draft: &mut Draft, op: &Object) -> Outcome {
    let (from, to) = (target(draft, op, &[], "from")?, target(draft, op, &[], "to")?);
    let (value, named) = (draft.get(&from)?, |key| !text(op, key).is_empty());
    let (Some((old_key, source)), Some((key, parent)), true) =
        (from.split_last(), to.split_last(), named("from") && named("to"))
    else {
        return Err(invalid_path("`from` and `to` must each name a key or an element"));
    };
    let place = draft.get(source)?.members().position(|(key, _)| key == old_key);
    draft.write(&from, Write::Remove)?;
    let holder = draft.get(parent).unwrap_or_default();
    if let (Value::Array(_), Some(at)) = (&holder, pointer::index(key)) {
        return draft.write(&[parent, &["-".into()]].concat(), Write::Set(value, Some(at)));
    }
    let taken = &holder[key.as_str()];
    if !taken.is_null() && !taken.as_object().is_some_and(Object::is_empty) {
        let error = invalid_path(format!("`{}` already has a value", text(op, "to")));
        return Err(error.help("remove it first with `set_field`"));
    }
    draft.write(&to, Write::Set(value, place.filter(|_| source == parent)))
}

pub(crate) fn replace_text(draft: &mut Draft, op: &Object) -> Outcome {
    let path = target(draft, op, &["config"], "path")?;
    let (value, find, place) = (draft.get(&path)?, text(op, "find"), text(op, "path"));
    let Some(old) = value.as_str() else {
        let found = with_article(value.type_name());
        return Err(invalid_path(format!("`{place}` is {found}, not a string")));
    };
    let (count, help) = match old.find(find) {
        // Searching from both ends also finds matches that overlap.
        first @ Some(_) if first == old.rfind(find) => {
            return draft.write(&path, Write::set(old.replacen(find, text(op, "replace"), 1)));
        }
        Some(_) => ("occurs more than once", "add some of the text around it"),
        None => ("does not occur", "copy it exactly, with its spaces and line breaks"),
    };
    Err(OpError::new(OpErrorKind::TextMismatch, format!("`find` {count} in `{place}`")).help(help))
}
