//! A failure as journals, tasks and completions hold it.

use flowgraph::capability::Pending;
use flowgraph::{Failure, Object, Value, object};
use std::time::Duration;

/// A failure with all that a retry depends on.
pub fn failure_value(failure: &Failure) -> Object {
    let micros = |span: Duration| u64::try_from(span.as_micros()).unwrap_or(u64::MAX);
    let mut value: Object = failure.to_value().members().collect();
    let retry = object! {
        "retryable" => failure.is_retryable(),
        "retry_after" => failure.retry_delay().map(micros),
        "doubtful" => failure.is_doubtful(),
    };
    value.extend(retry.iter());
    value.extend(failure.pending().map(|pending| ("pending", micros(pending.deadline()))));
    value
}

/// Reads what [`failure_value`] gave.
pub fn failure_of(value: &Value) -> Option<Failure> {
    let span = |key: &str| value[key].as_u64().map(Duration::from_micros);
    let (code, message) = (value["code"].as_text()?, value["message"].as_text()?);
    let mut failure = match span("pending") {
        Some(deadline) => Failure::from(Pending::within(deadline)).with_message(message),
        None => Failure::new(code, message),
    };
    if let Some(delay) = span("retry_after") {
        failure = failure.retry_after(delay);
    }
    let (is_retryable, is_doubtful) = (value["retryable"] == true, value["doubtful"] == true);
    Some(failure.with_details(&value["details"]).retryable(is_retryable).doubtful(is_doubtful))
}
