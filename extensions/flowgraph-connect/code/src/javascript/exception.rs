//! Turns what code threw into a fault.

use super::sandbox::{Abort, Call};
use crate::fault::{Fault, Thrown};
use rquickjs::{Error, Function, Object, Type, Value};

/// `wrap` makes the fault of an exception that is not about a cap.
pub(super) fn explain(
    helpers: &Object<'_>,
    call: &Call,
    abort: Abort,
    wrap: fn(Thrown) -> Fault,
) -> Fault {
    let error = match abort {
        _ if call.stop.is_set() => return Fault::Cancelled,
        Abort::Fault(fault) => return fault,
        Abort::Engine(error) => error,
    };
    let plain = |message: &str| wrap(Thrown { message: message.into(), line: None });
    let thrown = match error {
        Error::Exception => helpers.ctx().catch(),
        Error::Allocation => return Fault::Memory(call.memory),
        // QuickJS also loses a function whose `await` finds no memory.
        Error::WouldBlock => {
            return plain(
                "the code awaits a promise that nothing will settle, or ran out of memory there",
            );
        }
        other => return plain(&other.to_string()),
    };
    // Past the last line is only the brace that closes the function.
    let last = call.request.source().lines().count().max(1) as u64;
    let line = line_of(helpers, &thrown).map(|line| line.min(last));

    // With no memory for an error, QuickJS throws null or nothing at all.
    if matches!(thrown.type_of(), Type::Null | Type::Uninitialized) {
        return Fault::Memory(call.memory);
    }
    let member = |name| text(thrown.as_object()?.get(name).ok()?);
    let message = match (thrown.is_error(), member("name"), member("message")) {
        (true, Some(name), Some(message)) => format!("{name}: {message}"),
        _ => show(helpers, &thrown).unwrap_or_else(|| "the code threw a value".into()),
    };
    match message.as_str() {
        "RangeError: Maximum call stack size exceeded" => Fault::Stack,
        "InternalError: Invalid error message" | "SyntaxError: out of memory" => {
            Fault::Memory(call.memory)
        }
        text if text.starts_with("InternalError: out of memory") => Fault::Memory(call.memory),
        _ => wrap(Thrown { message, line }),
    }
}

fn text(value: Value<'_>) -> Option<String> {
    value.as_string()?.to_string_lossy().ok()
}

fn show<'js>(helpers: &Object<'js>, value: &Value<'js>) -> Option<String> {
    text(helpers.get::<_, Function>("show").ok()?.call((value.clone(),)).ok()?)
}

fn line_of<'js>(helpers: &Object<'js>, thrown: &Value<'js>) -> Option<u64> {
    let from_stack = || {
        let stack = text(thrown.as_object()?.get("stack").ok()?)?;
        stack.split_once("at source:")?.1.split(':').next()?.parse().ok()
    };
    let from_hook = || {
        let latest: Object = helpers.get("latest").ok()?;
        let line = latest.get::<_, u32>("line").ok()?;
        (latest.get::<_, Value>("error").ok()? == *thrown).then_some(line.into())
    };
    from_stack().or_else(from_hook)
}
