use super::only_for;
use crate::binding::{Binding, Bound, Prose};
use crate::config::{Problem, Reader, choice, config};
use crate::node::{Call, Declared, Kind, Need, Operation, Shapes, Step, Work};
use crate::shape::{Rest, Shape};
use crate::{Failure, Object, Text, Value};

config! {
    /// Reads and writes what the flow remembers between runs.
    pub(super) struct Remember where check {
        /// `get` emits the value or null, `set` the value, `delete` null, and `search` an array of
        /// `{key, value}`.
        op: Op,
        /// For all but `search`: the key.
        key: Option<Bound<Prose>>,
        /// For `set`: the value.
        value: Option<Binding>,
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
    }
}

fn check(config: &Object, reader: &mut Reader) {
    let Some(op) = config["op"].as_str().and_then(Op::parse) else { return };
    let (needed, unused) = if op == Op::Search { ("query", "key") } else { ("key", "query") };
    reader.require(config, needed);
    only_for(config, reader, &[unused], "with another `op`");
    if op != Op::Set {
        only_for(config, reader, &["value"], "with `op: set`");
    } else if !config.contains_key("value") {
        reader.within("value", |reader| reader.fault::<()>(Problem::Missing));
    }
}

impl Declared for Remember {
    const NAME: &'static str = "memory";
    const EMITS: &'static str = "the result of its `op`";
    const EXAMPLE: &'static str =
        r#"{"op": "set", "key": "total:{{ item.name }}", "value": "=item.total"}"#;
    const TARGET_KEYS: &'static [&'static str] = &["op"];

    fn acts_outside(config: &Value) -> bool {
        !matches!(config["op"].as_str().and_then(Op::parse), Some(Op::Get | Op::Search))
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
        let query = text_of(self.query.as_ref(), work)?;
        let operation = match self.op {
            Op::Get => Operation::MemoryGet { key },
            Op::Set => Operation::MemorySet { key, value: value.into() },
            Op::Delete => Operation::MemoryDelete { key },
            Op::Search => Operation::MemorySearch { query },
        };
        Ok(Call::from(operation).into())
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Memory { writes: matches!(self.op, Op::Set | Op::Delete) }]
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        match (self.op, &self.value) {
            (Op::Set, Some(value)) => shapes.of(value),
            (Op::Search, _) => Shape::array(Shape::object(
                [("key", Shape::of_type("string")), ("value", Shape::unknown())],
                Rest::Closed,
            )),
            _ => Shape::unknown(),
        }
    }
}
