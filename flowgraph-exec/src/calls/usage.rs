//! What is added to a model's usage before its reply is recorded, so that each replay has the same.
//!
//! That is an id, and an estimate for a model that reports no tokens. The estimate depends on what
//! the engine has worded.

use flowgraph::capability::{CallContext, ModelReply};
use flowgraph::node::Reply;
use flowgraph::{Failure, Object, Timestamp, Value};
use flowgraph_machine::report::UsageRecord;

/// As in English prose.
const BYTES_PER_TOKEN: u64 = 4;

/// What is kept of a request while the model has it.
pub(super) struct Prompt {
    /// That of the instructions and the messages, which is known without a walk.
    text_size: u64,
    /// A value's size would count these many times over.
    schemas: [Value; 2],
}

impl Prompt {
    pub(super) fn of(request: &Object) -> Self {
        Self {
            text_size: request["system"].size() + request["messages"].size(),
            schemas: [request["tools"].clone(), request["output_schema"].clone()],
        }
    }

    /// The reply, with `usage.estimated_tokens` for the counts that it lacks.
    pub(super) fn with_estimate(&self, reply: ModelReply) -> Value {
        let length = |value: &Value| value.to_string().len() as u64;
        let reported = reply.usage();
        let mut uncounted = 0;
        if reported.input_tokens() == 0 {
            uncounted += self.text_size + self.schemas.iter().map(length).sum::<u64>();
        }
        let mut reply = Value::from(reply);
        if reported.output_tokens() == 0 {
            uncounted += length(&reply);
        }
        if let (Value::Object(members), 1..) = (&mut reply, uncounted) {
            let usage = members["usage"].as_object().cloned().unwrap_or_default();
            let estimate = uncounted.div_ceil(BYTES_PER_TOKEN);
            members.insert("usage", usage.with("estimated_tokens", estimate));
        }
        reply
    }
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
