//! The builtins that list, set and delete paths, or walk all of a value.

use super::{Body, Context, Table};
use crate::eval::{Located, Out};
use crate::ops::access::{entries, index, path_keys};
use crate::ops::edit::{delete_paths, modify, put};
use crate::ops::is_true;
use crate::stop::{Outcome, Stop, fault};
use flowgraph_value::{Object, Value};

pub(super) const TABLE: Table = &[
    ("path", 1, Body::Stream(path)),
    ("paths", 0, Body::Stream(|cx, input, out| paths(cx, &input, &mut Vec::new(), out))),
    ("paths", 1, Body::Stream(paths_where)),
    ("setpath", 2, Body::Primitive(|cx, input, a| set_path(cx, input, &a[0], &a[1]))),
    ("delpaths", 1, Body::Function(delpaths)),
    ("del", 1, Body::Filter(del)),
    ("tostream", 0, Body::Stream(|cx, input, out| to_stream(cx, &input, &mut Vec::new(), out))),
    ("fromstream", 1, Body::Stream(from_stream)),
    ("walk", 1, Body::Mapping(walk)),
];

fn path(cx: &Context, input: Value, out: Out) -> Outcome {
    cx.run(0, Located::root(input), &mut |found| {
        cx.array(found.into_path()?.keys(cx)?).and_then(&mut *out)
    })
}

fn paths(cx: &Context, parent: &Value, keys: &mut Vec<Value>, out: Out) -> Outcome {
    let _level = cx.enter()?;
    for (key, child) in entries(parent) {
        keys.push(key.into());
        let mut emit = || cx.array(keys.iter().cloned()).and_then(&mut *out);
        if cx.call.arguments.is_empty() {
            emit()
        } else {
            cx.run(0, child.clone(), &mut |truth| if is_true(&truth) { emit() } else { Ok(()) })
        }?;
        paths(cx, child, keys, out)?;
        keys.pop();
    }
    Ok(())
}

/// jq also tests the root, whose path it then leaves out.
fn paths_where(cx: &Context, root: Value, out: Out) -> Outcome {
    cx.run(0, root.clone(), &mut |_| Ok(()))?;
    paths(cx, &root, &mut Vec::new(), out)
}

fn set_path(cx: &Context, mut root: Value, path: &Value, value: &Value) -> Outcome<Value> {
    modify(cx, &mut root, path_keys(path)?, &mut |_| Ok(value.clone())).map(|()| root)
}

fn delpaths(cx: &Context, input: Value, arguments: &[Value]) -> Outcome<Value> {
    match &arguments[0] {
        Value::Array(paths) => delete_paths(cx, input, paths),
        _ => Err(fault("Paths must be specified as an array", &[])),
    }
}

fn del(cx: &Context, input: Value) -> Outcome<Value> {
    let mut paths = Vec::new();
    path(cx, input.clone(), &mut |path| {
        paths.push(path);
        Ok(())
    })?;
    delete_paths(cx, input, &paths)
}

fn to_stream(cx: &Context, value: &Value, keys: &mut Vec<Value>, out: Out) -> Outcome {
    let (_level, mut last) = (cx.enter()?, None);
    for (key, child) in entries(value) {
        keys.push(key.into());
        to_stream(cx, child, keys, out)?;
        last = keys.pop();
    }
    let leaf = last.is_none().then(|| value.clone());
    let path = cx.array(keys.iter().cloned().chain(last))?;
    cx.array([path].into_iter().chain(leaf)).and_then(out)
}

fn from_stream(cx: &Context, input: Value, out: Out) -> Outcome {
    let mut built = Value::Null;
    cx.run(0, input, &mut |event| {
        if absorb(cx, &mut built, &event)? { out(std::mem::take(&mut built)) } else { Ok(()) }
    })
}

/// Whether `event` completes a value.
fn absorb(cx: &Context, built: &mut Value, event: &Value) -> Outcome<bool> {
    let path = index(cx, event, &0.into())?;
    let [_, leaf] = event.elements() else { return Ok(path.elements().len() == 1) };
    *built = set_path(cx, std::mem::take(built), &path, leaf)?;
    Ok(path.elements().is_empty())
}

fn walk(cx: &Context, value: Value, out: Out) -> Outcome {
    let _level = cx.enter()?;
    let rebuilt = match &value {
        Value::Array(elements) => walk_elements(cx, elements),
        Value::Object(members) => walk_members(cx, members),
        _ => Ok(value),
    };
    cx.run(0, rebuilt?, out)
}

fn walk_elements(cx: &Context, elements: &[Value]) -> Outcome<Value> {
    let mut list = cx.list();
    for element in elements {
        walk(cx, element.clone(), &mut |value| list.push(value))?;
    }
    list.finish()
}

/// A member takes the first output, and goes if there is none.
fn walk_members(cx: &Context, members: &Object) -> Outcome<Value> {
    let mut object = Object::new();
    cx.steps(5)?;
    for (key, member) in members.iter() {
        let mut first = None;
        let ended = walk(cx, member.clone(), &mut |value| {
            first = Some(value);
            Err(Stop::Enough)
        });
        first.map_or(ended, |value| put(cx, &mut object, key, value))?;
    }
    cx.made(object)
}
