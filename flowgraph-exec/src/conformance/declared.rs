//! What a node has emitted, against what its kind declares.

use super::subject::{Subject, emitted};
use super::{Checked, broken};
use flowgraph::node::{Binding, ItemFlow, Kind, Reader, Shape, Shapes};
use flowgraph::{Schema, Value};
use flowgraph_machine::report::{Outcome, Status};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) const NO_PANIC: &str = "no input makes it panic";
const FITS: &str = "its items have the shapes that it declares";

/// Only the input is known.
struct Given(Shape);

impl Shapes for Given {
    fn side(&self, _: Option<bool>) -> Shape {
        self.0.clone()
    }

    fn of(&self, binding: &Binding) -> Shape {
        binding.shape(&|_| Shape::unknown())
    }

    fn result(&self) -> Shape {
        Shape::unknown()
    }

    fn is_planner(&self) -> bool {
        false
    }
}

/// A run may fail, but not for a fault of the kind itself.
pub(super) fn check(
    subject: &Subject,
    config: &Value,
    unit: &[Value],
    outcome: &Outcome,
) -> Checked {
    let on = |what: &dyn std::fmt::Display| {
        format!("on the items {} with the config {config}: {what}", Value::from_iter(unit))
    };
    if let Some(error) = outcome.error() {
        return match error.code() {
            "panic" => Err(broken(NO_PANIC, on(&error.message()))),
            "unknown_port" => Err(broken("it emits only on its ports", on(&error.message()))),
            "invalid_result" => Err(broken(FITS, on(&error.message()))),
            _ => Ok(()),
        };
    }
    let kind = subject.engine.kinds().read(subject.info.name, config, &mut Reader::default());
    let Some(kind) = kind.filter(|_| outcome.status() == Status::Completed) else { return Ok(()) };
    let emitted = emitted(outcome);
    for (port, name) in subject.ports(config).iter().enumerate() {
        let schema = schema_of(&*kind, port, unit)?;
        for item in emitted[&**name].elements() {
            let unfit = |error| broken(FITS, on(&format!("`{name}` has {item}. {error}")));
            schema.check(item).map_err(unfit)?;
        }
    }
    let count: usize = emitted.values().map(|items| items.elements().len()).sum();
    let item_flow = (subject.info.item_flow)(config);
    let is_as_declared = match item_flow {
        ItemFlow::Mapped => count == unit.len(),
        ItemFlow::Filtered | ItemFlow::Thinned => count <= unit.len(),
        _ => true,
    };
    if is_as_declared {
        return Ok(());
    }
    let found = format!("it is `{item_flow:?}`, and has emitted {count}");
    Err(broken("it emits as many items as it declares", on(&found)))
}

fn schema_of(kind: &dyn Kind, port: usize, unit: &[Value]) -> Checked<Schema> {
    let input = Given(unit.iter().map(Shape::of_value).collect());
    let shape = catch_unwind(AssertUnwindSafe(|| kind.shape(&input, port)));
    let shape = shape.map_err(|_| broken(NO_PANIC, "`Kind::shape` panicked"))?;
    match kind.port_schema(port) {
        Some(schema) => Ok(schema.clone()),
        None => Schema::new(shape.to_schema()).map_err(|error| broken(FITS, error)),
    }
}
