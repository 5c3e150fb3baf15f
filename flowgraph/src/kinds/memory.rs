use super::only_for;
use crate::binding::{Binding, Bound, Prose};
use crate::config::{Problem, Reader, choice, config};
use crate::node::{Call, Declared, Kind, Need, Operation, Shapes, Step, Work};
use crate::shape::{Gap, Rest, Shape};
use crate::{Failure, Object, Text, Value};
use std::time::Duration;

config! {
    /// Reads and writes what the flow remembers between runs.
    pub(super) struct Remember where check {
        /// `get` emits the value or null, `set` the value, `delete` null, and `search` an array of
        /// `{key, value}`. `append` adds `value` to an array, and emits its length. `compare_and_set` sets
        /// `value` if the key holds `expected`, and emits whether it did. Those two are atomic between runs.
        op: Op,
        /// For all but `search`: the key.
        key: Option<Bound<Prose>>,
        /// For `set`, `append` and `compare_and_set`: the value.
        value: Option<Binding>,
        /// For `compare_and_set`: what the key must hold. Null also stands for nothing.
        expected: Option<Binding>,
        /// Beside `value`: how long the key lives from this write on. By default, for good.
        ttl: Option<Duration>,
        /// For `search`: what to look for.
        query: Option<Bound<Prose>>,
    }
}

choice! {
    pub(super) enum Op {
        Get = "get",
        Set = "set",
        Delete = "delete",
        Search = "search",
        Append = "append",
        CompareAndSet = "compare_and_set",
    }
}

impl Op {
    fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::Search)
    }
}

/// Null is a value of this key too.
fn require_even_null(config: &Object, reader: &mut Reader, key: &str) {
    if !config.contains_key(key) {
        reader.within(key, |reader| reader.fault::<()>(Problem::Missing));
    }
}

fn check(config: &Object, reader: &mut Reader) {
    let Some(op) = config["op"].as_str().and_then(Op::parse) else { return };
    let (needed, unused) = if op == Op::Search { ("query", "key") } else { ("key", "query") };
    reader.require(config, needed);
    only_for(config, reader, &[unused], "with another `op`");
    if matches!(op, Op::Set | Op::Append | Op::CompareAndSet) {
        require_even_null(config, reader, "value");
    } else {
        only_for(
            config,
            reader,
            &["value", "ttl"],
            "with `op: set`, `append` or `compare_and_set`",
        );
    }
    if op == Op::CompareAndSet {
        require_even_null(config, reader, "expected");
    } else {
        only_for(config, reader, &["expected"], "with `op: compare_and_set`");
    }
}

impl Declared for Remember {
    const NAME: &'static str = "memory";
    const EMITS: &'static str = "the result of its `op`";
    const EXAMPLE: &'static str =
        r#"{"op": "set", "key": "total:{{ item.name }}", "value": "=item.total"}"#;
    const TARGET_KEYS: &'static [&'static str] = &["op"];

    fn acts_outside(config: &Value) -> bool {
        config["op"].as_str().and_then(Op::parse).is_none_or(Op::writes)
    }
}

/// `check` has made sure that each `op` has the fields that it reads.
fn text_of(field: Option<&Bound<Prose>>, work: &mut dyn Work) -> Result<Text, Failure> {
    match field {
        Some(field) => Ok(field.get(work, 0)?.0),
        None => Ok(Text::default()),
    }
}

impl Kind for Remember {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let key = text_of(self.key.as_ref(), work)?;
        let value = self.value.as_ref().map(|value| work.eval(0, value)).transpose()?;
        let expected = self.expected.as_ref().map(|value| work.eval(0, value)).transpose()?;
        let query = text_of(self.query.as_ref(), work)?;
        let (value, ttl) = (value.into(), self.ttl);
        let operation = match self.op {
            Op::Get => Operation::MemoryGet { key },
            Op::Set => Operation::MemorySet { key, value, ttl },
            Op::Append => Operation::MemoryAppend { key, value, ttl },
            Op::CompareAndSet => {
                Operation::MemoryCompareAndSet { key, expected: expected.into(), value, ttl }
            }
            Op::Delete => Operation::MemoryDelete { key },
            Op::Search => Operation::MemorySearch { query },
        };
        Ok(Call::from(operation).into())
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Memory { writes: self.op.writes() }]
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        match (self.op, &self.value) {
            (Op::Set, Some(value)) => shapes.of(value),
            (Op::Append, _) => Shape::between(1, None),
            (Op::Get, _) => Shape::unknown().or_gap(Gap::Null),
            (Op::CompareAndSet, _) => Shape::of_type("boolean"),
            (Op::Search, _) => Shape::array(Shape::object(
                [("key", Shape::of_type("string")), ("value", Shape::unknown())],
                Rest::Closed,
            ))
            .or_empty(),
            _ => Shape::unknown(),
        }
    }
}
