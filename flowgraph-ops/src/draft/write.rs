//! The one change that all ops are made of, and its inverse.

use crate::error::{OpError, OpErrorKind, Outcome};
use crate::pointer;
use flowgraph::node::with_article;
use flowgraph::{Object, Text, Value, object};

/// What happens at a path.
#[derive(Clone)]
pub(crate) enum Write {
    /// The value, and its place if it is a new key or is added with `-`.
    Set(Value, Option<usize>),
    Remove,
}

impl Write {
    pub(crate) fn set(value: impl Into<Value>) -> Self {
        Self::Set(value.into(), None)
    }
}

pub(crate) fn invalid_path(message: impl Into<String>) -> OpError {
    OpError::new(OpErrorKind::InvalidPath, message)
}

/// Says that `parent` has nothing at `step`.
pub(crate) fn missing(parent: &Value, step: &str) -> OpError {
    match parent {
        Value::Object(members) => {
            let keys: Vec<_> = members.keys().map(Text::as_str).collect();
            invalid_path(format!("there is no key `{step}`")).suggest(step, "keys", &keys)
        }
        Value::Array(elements) => no_element(step, elements.len()),
        other => {
            let found = with_article(other.type_name());
            invalid_path(format!("the path looks for `{step}` in {found}"))
        }
    }
}

pub(super) fn no_element(step: &str, length: usize) -> OpError {
    invalid_path(format!("there is no element `{step}` in an array of {length}"))
        .help("count from 0, or add an element with `-`")
}

pub(super) fn place(index: Option<usize>, length: usize) -> Outcome<usize> {
    let at = Some(index.unwrap_or(length)).filter(|at| *at <= length);
    at.ok_or_else(|| invalid_path(format!("`index` must be at most {length}")))
}

/// Changes `target` at `path`, and gives the path and the change that take it back.
pub(crate) fn write(target: &mut Value, path: &[Text], what: Write) -> Outcome<(Vec<Text>, Write)> {
    let Some((step, rest)) = path.split_first() else {
        return match what {
            Write::Set(value, _) => Ok((Vec::new(), Write::set(std::mem::replace(target, value)))),
            Write::Remove => Err(invalid_path("the document itself cannot be removed")),
        };
    };
    let exists = pointer::child(target, step).is_some();
    let (step, back) = match (what, &mut *target) {
        (Write::Set(value, _), Value::Null) => {
            return write(target, &[], Write::set(nest(path, value)));
        }
        (Write::Remove, Value::Object(members)) if exists && rest.is_empty() => {
            let index = members.keys().position(|key| key == step);
            let old = members.remove(step).unwrap_or_default();
            (step.clone(), Write::Set(old, index.filter(|at| *at < members.len())))
        }
        (Write::Remove, Value::Array(array)) if exists && rest.is_empty() => {
            let (mut elements, at) = (std::mem::take(array).into_vec(), pointer::index(step));
            let old = at.map(|at| elements.remove(at)).unwrap_or_default();
            *array = elements.into();
            ("-".into(), Write::Set(old, at))
        }
        (what, parent) if exists => {
            let inner = |child: &mut Value| write(child, rest, what);
            let result = match parent {
                Value::Object(members) => members.update(step, inner),
                Value::Array(array) => pointer::index(step).and_then(|at| array.update(at, inner)),
                _ => None,
            };
            let (mut path, back) = result.ok_or_else(|| missing(parent, step))??;
            path.insert(0, step.clone());
            return Ok((path, back));
        }
        (Write::Set(value, index), Value::Object(members)) => {
            let at = place(index.filter(|_| rest.is_empty()), members.len())?;
            insert_member(members, at, step, nest(rest, value));
            (step.clone(), Write::Remove)
        }
        (Write::Set(value, index), Value::Array(array)) if step == "-" => {
            let (at, value) = (place(index, array.len())?, nest(rest, value));
            if at == array.len() {
                array.push(value);
            } else {
                let mut elements = std::mem::take(array).into_vec();
                elements.insert(at, value);
                *array = elements.into();
            }
            (pointer::step(at), Write::Remove)
        }
        (_, parent) => return Err(missing(parent, step)),
    };
    Ok((vec![step], back))
}

fn insert_member(members: &mut Object, at: usize, key: &Text, value: Value) {
    if at == members.len() {
        members.insert(key, value);
    } else {
        let (before, after) = (members.iter().take(at), members.iter().skip(at));
        *members = before.chain([(key, &value)]).chain(after).collect();
    }
}

/// `value` inside the parents that `path` names.
pub(super) fn nest(path: &[Text], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, step| match step.as_str() {
        "-" => vec![inner].into(),
        _ => object! {step => inner}.into(),
    })
}
