use super::only_for;
use crate::binding::{Binding, Bound, Prose};
use crate::capability::Effect;
use crate::config::{Problem, Reader, choice, config};
use crate::node::{Call, CallKind, Declared, Kind, Need, Shapes, Step, Work, present};
use crate::shape::{Rest, Shape};
use crate::{Failure, Object, object};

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
}

impl Remember {
    fn writes(&self) -> bool {
        matches!(self.op, Op::Set | Op::Delete)
    }
}

impl Kind for Remember {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let request = present(object! {
            "op" => self.op.as_str(),
            "key" => self.key.as_ref().map(|key| key.get(work, 0)).transpose()?,
            "value" => self.value.as_ref().map(|value| work.eval(0, value)).transpose()?,
            "query" => self.query.as_ref().map(|query| query.get(work, 0)).transpose()?,
        });
        let effect = if self.writes() { Effect::Write } else { Effect::Read };
        Ok(Call { idempotent: true, ..Call::new(CallKind::Memory, request, effect) }.into())
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Memory { writes: self.writes() }]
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
