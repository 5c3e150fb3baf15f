//! The `tracing` spans of runs, nodes and calls. They hold ids, codes and counts, never a run's data.
//!
//! A field with a dot in its name is an attribute of OpenTelemetry, most of them of its conventions
//! for generative AI. No field is computed unless its span is wanted.

use super::usage::usage_of;
use flowgraph::capability::{CallContext, CallKind, ModelReply, ModelRequest};
use flowgraph::node::{Call, Reply, Semantics};
use flowgraph::{Scope, Timestamp};
use flowgraph_machine::plan::address::node_id;
use flowgraph_machine::report::{Outcome, Status};
use tracing::Instrument;
use tracing::Span;
use tracing::field::Empty;

/// One stretch of a run in this process.
pub(crate) fn run(id: &str, flow: &str, scope: &Scope, is_resumed: bool) -> Span {
    tracing::info_span!(
        "run",
        id,
        flow,
        flowgraph.run.scope = scope.as_str(),
        flowgraph.run.resumed = is_resumed,
        flowgraph.run.status = Empty,
        otel.name = %format_args!("invoke_workflow {flow}"),
        otel.status_code = Empty,
        error.type = Empty,
        gen_ai.operation.name = "invoke_workflow",
        gen_ai.workflow.name = flow,
    )
}

pub(crate) fn record_outcome(run: &Span, outcome: &Outcome) {
    run.record("flowgraph.run.status", outcome.status().as_str());
    if let Some(error) = outcome.error().filter(|_| outcome.status() == Status::Failed) {
        record_error(run, error.code());
    }
}

pub(crate) fn wants_nodes() -> bool {
    tracing::span_enabled!(tracing::Level::DEBUG)
}

pub(crate) fn node(parent: &Span, address: &str) -> Span {
    tracing::debug_span!(
        parent: parent,
        "node",
        id = node_id(address),
        address,
        otel.name = %format_args!("node {}", node_id(address)),
        otel.status_code = Empty,
        error.type = Empty,
    )
}

pub(crate) fn record_error(span: &Span, code: &str) {
    span.record("otel.status_code", "ERROR").record("error.type", code);
}

/// The span of one attempt. One that is dropped before its reply was cancelled, or has timed out.
pub(crate) struct CallSpan {
    span: Span,
    /// Until it has its reply.
    call: Option<Call>,
}

impl CallSpan {
    /// `None` if no one wants it.
    pub(crate) fn open(parent: &Span, call: &Call, context: &CallContext) -> Option<Self> {
        let span = tracing::info_span!(
            parent: parent,
            "call",
            node = context.node(),
            kind = call.kind.as_str(),
            attempt = context.attempt(),
            flowgraph.call.key = context.idempotency_key(),
            flowgraph.usage.id = Empty,
            otel.name = Empty,
            otel.kind = matches!(call.kind, CallKind::Model | CallKind::Http).then_some("client"),
            otel.status_code = Empty,
            error.type = Empty,
            gen_ai.operation.name = Empty,
            gen_ai.provider.name = Empty,
            gen_ai.request.model = Empty,
            gen_ai.request.max_tokens = Empty,
            gen_ai.request.temperature = Empty,
            gen_ai.response.model = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.tool.name = Empty,
            http.request.method = Empty,
            http.response.status_code = Empty,
        );
        if span.is_disabled() {
            return None;
        }
        let this = Self { span, call: Some(call.clone()) };
        this.record_request(call);
        Some(this)
    }

    pub(crate) async fn around(self, work: impl Future<Output = Reply>) -> Reply {
        let reply = work.instrument(self.span.clone()).await;
        self.close(&reply);
        reply
    }

    fn record_request(&self, call: &Call) {
        let (span, request) = (&self.span, &call.request);
        match call.kind {
            CallKind::Model => {
                let request = ModelRequest::from(request.clone());
                span.record("gen_ai.operation.name", "chat")
                    .record("gen_ai.request.max_tokens", request.max_tokens().map(count))
                    .record("gen_ai.request.temperature", request.temperature());
                match request.model() {
                    Some(model) => self.record_requested_model(model),
                    None => _ = span.record("otel.name", "chat"),
                }
            }
            CallKind::Tool => {
                let tool = request["tool"].as_str().unwrap_or_default();
                span.record("otel.name", format_args!("execute_tool {tool}"))
                    .record("gen_ai.operation.name", "execute_tool")
                    .record("gen_ai.tool.name", tool);
            }
            CallKind::Http => {
                let method = request["method"].as_str().filter(|method| METHODS.contains(method));
                span.record("otel.name", method.unwrap_or("HTTP"))
                    .record("http.request.method", method.unwrap_or("_OTHER"));
            }
            CallKind::Plugin => _ = span.record("otel.name", request["kind"].as_str()),
            other => _ = span.record("otel.name", other.as_str()),
        }
    }

    fn record_requested_model(&self, name: &str) {
        let (provider, model) = provider_and_model(name);
        self.span
            .record("otel.name", format_args!("chat {model}"))
            .record("gen_ai.provider.name", provider)
            .record("gen_ai.request.model", model);
    }

    fn close(mut self, reply: &Reply) {
        let Some(call) = self.call.take() else { return };
        let result = reply.as_ref().ok();
        if call.kind == CallKind::Model {
            self.record_model_reply(&call, reply);
        } else if let (CallKind::Http, Some(response)) = (call.kind, result) {
            self.span.record("http.response.status_code", response["status"].as_i64());
        }
        let judged =
            reply.clone().and_then(|it| call.judge(it, Timestamp::now(), Semantics::CURRENT));
        if let Err(failure) = judged
            && (call.kind != CallKind::Tool || failure.pending().is_none())
        {
            record_error(&self.span, failure.code());
        }
    }

    fn record_model_reply(&self, call: &Call, reply: &Reply) {
        let answer =
            reply.as_ref().ok().and_then(|it| it.as_object()).cloned().map(ModelReply::from);
        if let Some(name) = answer.as_ref().and_then(ModelReply::model) {
            // The host has chosen the model.
            if call.request["model"].is_null() {
                self.record_requested_model(name);
            }
            let (provider, model) = provider_and_model(name);
            self.span
                .record("gen_ai.provider.name", provider)
                .record("gen_ai.response.model", model);
        }
        if let Some(usage) = usage_of(reply, "") {
            self.span
                .record("flowgraph.usage.id", usage.id())
                .record("gen_ai.usage.input_tokens", count(usage.tokens().input_tokens()))
                .record("gen_ai.usage.output_tokens", count(usage.tokens().output_tokens()));
        }
    }
}

impl Drop for CallSpan {
    fn drop(&mut self) {
        if self.call.is_some() {
            record_error(&self.span, "cancelled");
        }
    }
}

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

fn provider_and_model(name: &str) -> (Option<&str>, &str) {
    name.split_once('/').map_or((None, name), |(provider, model)| (Some(provider), model))
}

/// OpenTelemetry has only signed integers.
fn count(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
