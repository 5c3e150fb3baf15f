//! The calls of a host's functions that are written in Rust.

use super::{Body, Builtin, Context};
use crate::function::Native;
use crate::ir::{Call, Kind, Term};
use crate::stop::{Outcome, throw};
use flowgraph_value::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

/// No table lists it, and its arity is that of its call.
static NATIVE: Builtin = Builtin {
    name: "a host's function",
    arity: 0,
    body: Body::Function(call),
    definition: OnceLock::new(),
};

/// The body of a `def` that passes its `$` parameters to the function.
pub(crate) fn body_of(native: &Native) -> Term {
    let parameters = (0..native.arity).rev().map(|distance| Term::new(Kind::Variable(distance)));
    Term::new(Kind::Builtin(Box::new(Call {
        builtin: &NATIVE,
        arguments: parameters.collect(),
        regex: OnceLock::new(),
        native: Some(Box::new(native.clone())),
    })))
}

fn call(context: &Context, input: Value, arguments: &[Value]) -> Outcome<Value> {
    let Some(Native { name, compute, .. }) = context.call.native.as_deref() else {
        return Ok(input);
    };
    // Its own work cannot be counted, so it pays for reading all that it gets.
    for value in arguments.iter().chain([&input]) {
        context.ticks(size_of_value(value))?;
    }
    // A panic's own text may hold anything, so it is left to the panic hook.
    let result = catch_unwind(AssertUnwindSafe(|| compute(&input, arguments)))
        .unwrap_or_else(|_| Err(format!("the function `{name}` panicked; see the host's log")))
        .map_err(|message| throw(message.into()))?;
    context.ticks(size_of_value(&result))?;
    context.expect_non_finite();
    context.made(result)
}

fn size_of_value(value: &Value) -> usize {
    usize::try_from(value.size()).unwrap_or(usize::MAX)
}
