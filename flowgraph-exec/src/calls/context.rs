//! What the engine adds to the context of a call.

use super::Capabilities;
use flowgraph::capability::{CallContext, Effect};
use flowgraph::{Schema, Value};
use flowgraph_machine::machine::Attempt;

fn check_schema(schema: &Value, value: &Value) -> Option<String> {
    Some(Schema::new(schema).ok()?.check(value).err()?.to_string())
}

impl Capabilities {
    /// Adds what the engine lends to each call.
    pub(crate) fn equip(&self, context: CallContext) -> CallContext {
        context.with_artifacts(self.artifacts.clone()).with_schema_check(check_schema)
    }

    /// The same, with the facts of an attempt.
    pub(crate) fn equip_for(&self, attempt: &Attempt, context: CallContext) -> CallContext {
        self.equip(context)
            .with_attempt(attempt.number)
            .with_repeatable(attempt.repeatable)
            .with_read(attempt.call.effect == Effect::Read)
    }
}
