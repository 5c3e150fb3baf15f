//! What flows through a term: a plain value, or inside `path(..)` a value with its path.

use super::Out;
use crate::meter::{DEEPEST, Meter};
use crate::stop::{Outcome, fault};
use flowgraph_value::Value;
use std::rc::Rc;

/// A way to make new values out of an input.
pub(crate) type Compute<'c> = &'c mut dyn FnMut(Value, Out) -> Outcome;

pub(crate) trait Flow: Clone {
    const HAS_PATH: bool;

    fn value(&self) -> &Value;

    fn into_value(self) -> Value;

    /// A value that is at no path.
    fn loose(value: Value) -> Self;

    /// Fails if a path is wanted and this value has none. No key means all children.
    fn may_descend(&self, key: Option<&Value>) -> Outcome;

    fn child(&self, meter: &Meter, key: impl FnOnce() -> Value, value: Value) -> Outcome<Self>;

    /// Runs something that knows nothing of paths.
    fn compute(self, out: Out<Self>, compute: Compute) -> Outcome;
}

impl Flow for Value {
    const HAS_PATH: bool = false;

    fn value(&self) -> &Value {
        self
    }

    fn into_value(self) -> Value {
        self
    }

    fn loose(value: Value) -> Self {
        value
    }

    fn may_descend(&self, _: Option<&Value>) -> Outcome {
        Ok(())
    }

    fn child(&self, _: &Meter, _: impl FnOnce() -> Value, value: Value) -> Outcome<Self> {
        Ok(value)
    }

    fn compute(self, out: Out, compute: Compute) -> Outcome {
        compute(self, out)
    }
}

#[derive(Clone)]
pub(crate) struct Located {
    value: Value,
    path: Option<Path>,
}

/// Keys from the last to the first. It is never longer than `DEEPEST`, so its drop may recurse.
#[derive(Clone, Default)]
pub(crate) struct Path(Option<Rc<Link>>);

struct Link {
    key: Value,
    length: u32,
    parent: Path,
}

impl Path {
    pub(crate) fn keys(&self, meter: &Meter) -> Outcome<Vec<Value>> {
        let links = std::iter::successors(self.0.as_ref(), |link| link.parent.0.as_ref());
        let mut keys: Vec<_> = links.map(|link| link.key.clone()).collect();
        keys.reverse();
        meter.ticks(16 * keys.len()).map(|()| keys)
    }
}

impl Located {
    pub(crate) fn root(value: Value) -> Self {
        Self { value, path: Some(Path::default()) }
    }

    pub(crate) fn into_path(self) -> Outcome<Path> {
        self.path.ok_or_else(|| fault("Invalid path expression with result %j", &[&self.value]))
    }
}

/// As in jq, a computed value keeps the path if it is the very value that is there.
fn identical(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::String(a), Value::String(b)) => std::ptr::eq(a.as_str(), b.as_str()),
        (Value::Array(a), Value::Array(b)) => !a.is_empty() && std::ptr::eq(&a[..], &b[..]),
        (Value::Object(a), Value::Object(b)) => {
            a.values().zip(b.values()).next().is_some_and(|(a, b)| std::ptr::eq(a, b))
        }
        _ => left == right,
    }
}

impl Flow for Located {
    const HAS_PATH: bool = true;

    fn value(&self) -> &Value {
        &self.value
    }

    fn into_value(self) -> Value {
        self.value
    }

    fn loose(value: Value) -> Self {
        Self { value, path: None }
    }

    fn may_descend(&self, key: Option<&Value>) -> Outcome {
        match (&self.path, key) {
            (Some(_), _) => Ok(()),
            (None, Some(key)) => Err(fault(
                "Invalid path expression near attempt to access element %j of %j",
                &[key, &self.value],
            )),
            (None, None) => Err(fault(
                "Invalid path expression near attempt to iterate through %j",
                &[&self.value],
            )),
        }
    }

    fn child(&self, meter: &Meter, key: impl FnOnce() -> Value, value: Value) -> Outcome<Self> {
        let Some(parent) = self.path.clone() else { return Ok(Self::loose(value)) };
        let length = parent.0.as_ref().map_or(1, |link| link.length + 1);
        if length > DEEPEST {
            return Err(meter.too_deep());
        }
        meter.steps(2)?;
        Ok(Self { value, path: Some(Path(Some(Rc::new(Link { key: key(), length, parent })))) })
    }

    fn compute(self, out: Out<Self>, compute: Compute) -> Outcome {
        compute(self.value.clone(), &mut |value| {
            let path = self.path.clone().filter(|_| identical(&value, &self.value));
            out(Self { value, path })
        })
    }
}
