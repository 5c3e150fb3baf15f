//! What a graph is started with, and where.

use super::node_context::check_value;
use crate::plan::Plan;
use flowgraph::node::{Change, Semantics, input_value, listing};
use flowgraph::{Array, Failure, Limits, Object};

/// Checks what a graph is started with, and gives its inputs with their defaults.
pub fn admit(
    plan: &Plan,
    trigger: usize,
    items: &Array,
    (given, made): (&Object, &Object),
    limits: &Limits,
    semantics: Semantics,
) -> Result<Object, Failure> {
    let invalid = |message: String| Failure::new("invalid_input", message);
    if items.len() > limits.items() {
        return Err(super::node_context::too_many_items(limits));
    }
    items.iter().chain(given.values()).try_for_each(|value| check_value(value, limits))?;
    let is_bounded = semantics.has(Change::BoundedSchemas);
    if let Some(schema) = plan.nodes[trigger].kind.start_schema() {
        schema.bounded_if(is_bounded).check_each(items).map_err(|(index, error)| {
            invalid(format!("item {index} does not fit the trigger's schema: {error}"))
        })?;
    }
    let names = || plan.inputs.iter().map(|(name, _)| name);
    if let Some(unknown) = given.keys().find(|key| !names().any(|name| name == *key)) {
        return Err(invalid(format!(
            "there is no input `{unknown}`; the inputs are {}",
            listing(names())
        )));
    }
    // Where no input is declared, none was given, and that object will do.
    let mut inputs = if plan.inputs.is_empty() { given.clone() } else { Object::new() };
    for (name, input) in &plan.inputs {
        let default = input.default.as_ref().or(made.get(name));
        inputs.insert(name, input_value(name, given.get(name), default)?);
        if let Some((schema, value)) = input.schema.as_ref().zip(given.get(name)) {
            let fault =
                |error| invalid(format!("the input `{name}` does not fit its schema: {error}"));
            schema.bounded_if(is_bounded).check(value).map_err(fault)?;
        }
    }
    Ok(inputs)
}
