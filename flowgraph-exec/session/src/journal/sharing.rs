//! A large value is stored once. Where it comes again, the record has null, and its `same` lists
//! `[path, record, path there]`. What is shared is the writer's choice and no part of the format.

use flowgraph::{Object, Value};
use std::collections::VecDeque;

const LARGE: u64 = 2048;
/// How far into a record large values are looked for.
const DEPTH: usize = 5;
/// No writer goes this deep, and walking a much deeper record would exhaust the stack.
const DEEPEST: u32 = 256;
/// How many values of later records are remembered, so that a long run holds flat memory.
const RECENT: usize = 64;
/// The same in bytes. Those of the last record are remembered in any case.
const RECENT_SIZE: u64 = 64 << 20;
const LASTING: usize = 256;

struct Known {
    value: Value,
    record: u64,
    path: Value,
}

#[derive(Default)]
pub(super) struct Sharing {
    /// From the first record, which has the run's input.
    lasting: Vec<Known>,
    recent: VecDeque<Known>,
}

/// Equal, and with keys in the same order.
fn identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if a.size() != b.size() => false,
        (Value::Array(a), Value::Array(b)) => {
            std::ptr::eq(&**a, &**b)
                || a.len() == b.len() && a.iter().zip(b).all(|(a, b)| identical(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && identical(a.1, b.1))
        }
        (Value::Number(a), Value::Number(b)) => {
            a == b && a.is_integer() == b.is_integer() && a.is_long() == b.is_long()
        }
        _ => a == b,
    }
}

impl Sharing {
    /// The record with this number, less what earlier ones hold.
    pub(super) fn shrink(&mut self, number: u64, record: Object) -> Object {
        let (mut same, mut new) = (Vec::new(), Vec::new());
        let shrunk = self.visit(&record.clone().into(), &mut Vec::new(), &mut same, &mut new);
        new.sort_by_key(|(value, _)| std::cmp::Reverse(value.size()));
        let new = new.into_iter().map(|(value, path)| Known { value, record: number, path });
        if number == 0 {
            self.lasting.extend(new.take(LASTING));
        } else if new.len() > 0 {
            self.recent.extend(new.take(RECENT / 4));
            self.forget_oldest(number);
        }
        match shrunk {
            Value::Object(shrunk) if !same.is_empty() => shrunk.with("same", same),
            _ => record,
        }
    }

    fn forget_oldest(&mut self, last_record: u64) {
        let mut size = 0_u64;
        let is_kept = |known: &&Known| {
            size = size.saturating_add(known.value.size());
            size <= RECENT_SIZE || known.record == last_record
        };
        let kept = self.recent.iter().rev().take(RECENT).take_while(is_kept).count();
        self.recent.drain(..self.recent.len() - kept);
    }

    fn visit(
        &self,
        value: &Value,
        path: &mut Vec<Value>,
        same: &mut Vec<Value>,
        new: &mut Vec<(Value, Value)>,
    ) -> Value {
        if value.size() < LARGE || path.len() > DEPTH {
            return value.clone();
        }
        if !path.is_empty() {
            let mut known = self.lasting.iter().chain(&self.recent);
            if let Some(known) = known.find(|known| identical(&known.value, value)) {
                same.push(
                    vec![path.clone().into(), known.record.into(), known.path.clone()].into(),
                );
                return Value::Null;
            }
            new.push((value.clone(), path.clone().into()));
        }
        let mut inner = |step: Value, inner: &Value| {
            path.push(step);
            let shrunk = self.visit(inner, path, same, new);
            path.pop();
            shrunk
        };
        match value {
            Value::Array(elements) => {
                elements.iter().enumerate().map(|(at, e)| inner(at.into(), e)).collect()
            }
            Value::Object(members) => {
                Value::Object(members.iter().map(|(k, v)| (k, inner(k.into(), v))).collect())
            }
            text => text.clone(),
        }
    }
}

/// The record with all that it shares with earlier ones put back.
pub(super) fn restore<'a>(
    mut record: Value,
    earlier: impl Fn(u64) -> Option<&'a Value>,
) -> Option<Value> {
    let Value::Object(members) = &mut record else { return None };
    for entry in members.remove("same").unwrap_or_default().elements() {
        let source = earlier(entry[1].as_u64()?)?;
        let value = entry[2].elements().iter().try_fold(source, |value, step| match step {
            Value::String(key) => value.get(key),
            index => value.elements().get(usize::try_from(index.as_u64()?).ok()?),
        })?;
        put(&mut record, entry[0].elements(), value)?;
        if record.depth() > DEEPEST {
            return None;
        }
    }
    Some(record)
}

fn put(target: &mut Value, path: &[Value], value: &Value) -> Option<()> {
    match (target, path) {
        (target, []) => {
            *target = value.clone();
            Some(())
        }
        (Value::Object(members), [key, rest @ ..]) => {
            members.update(key.as_str()?, |inner| put(inner, rest, value))?
        }
        (Value::Array(elements), [index, rest @ ..]) => {
            elements.update(index.as_u64()?.try_into().ok()?, |inner| put(inner, rest, value))?
        }
        _ => None,
    }
}
