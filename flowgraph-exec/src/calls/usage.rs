//! What is added to a model's usage before its reply is recorded, so that each replay has the same.
//!
//! That is an id, and an estimate for a model that reports no tokens. The estimate depends on what
//! the engine has worded.

use flowgraph::capability::{CallContext, ModelReply};
use flowgraph::node::{PromptSize, Reply, tokens_in};
use flowgraph::{Failure, Timestamp, Value};
use flowgraph_machine::report::UsageRecord;

/// The reply, with `usage.estimated_tokens` for the counts that it lacks.
pub(super) fn with_estimate(reply: ModelReply, prompt: &PromptSize) -> Value {
    let reported = reply.usage();
    let mut uncounted = 0;
    if reported.input_tokens() == 0 {
        uncounted += prompt.bytes();
    }
    let mut reply = Value::from(reply);
    if reported.output_tokens() == 0 {
        uncounted += reply.to_string().len() as u64;
    }
    if let (Value::Object(members), 1..) = (&mut reply, uncounted) {
        let usage = members["usage"].as_object().cloned().unwrap_or_default();
        members.insert("usage", usage.with("estimated_tokens", tokens_in(uncounted)));
    }
    reply
}

/// Gives the usage that a model has reported an id. The call's key and attempt would not do, since a
/// sub-flow that starts over and a call that a crash has interrupted repeat both.
pub(super) fn with_id(reply: Reply, call: &CallContext) -> Reply {
    let identified = |report: &Value| {
        let usage = report["usage"].as_object()?.clone();
        let unique =
            getrandom::u64().unwrap_or_else(|_| Timestamp::now().as_micros().unsigned_abs());
        let id = format!("{}#{unique:016x}", call.idempotency_key());
        Some(Value::from(report.as_object()?.clone().with("usage", usage.with("id", id))))
    };
    match reply {
        Ok(report) => Ok(identified(&report).unwrap_or(report)),
        Err(failure) => Err(match identified(failure.details()) {
            Some(details) => failure.with_details(details),
            None => failure,
        }),
    }
}

/// The usage in the reply to a model call of this node.
pub(crate) fn usage_of(reply: &Reply, node: &str) -> Option<UsageRecord> {
    let report = reply.as_ref().unwrap_or_else(Failure::details);
    UsageRecord::of(report["usage"]["id"].as_text()?.clone(), node, report)
}
