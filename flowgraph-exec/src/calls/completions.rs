//! The way of a pending call's completion through the host's layers. It comes before anything
//! keeps the completion, so that no store or history has what a layer takes out.

use super::Capabilities;
use super::panics::unless_panicked;
use crate::completion::CompletionError;
use flowgraph::capability::{
    Answer, CallContext, CallKind, Effect, Next, OutgoingCall, Request, RequestKind,
};
use flowgraph::node::{Call, Reply};
use flowgraph::{Value, object};
use flowgraph_machine::machine::{Attempt, Machine, completion_answer, completion_reply};
use flowgraph_session::journal::run_context_of;
use futures::future::BoxFuture;
use std::sync::atomic::{AtomicBool, Ordering};

/// A tool's call, as the layers saw it when it went out.
#[derive(Clone)]
pub(crate) struct SentCall {
    call: Call,
    context: CallContext,
}

impl SentCall {
    pub(crate) fn attempt(&self) -> usize {
        self.context.attempt()
    }

    /// What a store keeps beside the request of its wait, which has the rest.
    pub(crate) fn to_stored(&self) -> Value {
        let context = &self.context;
        Value::from(object! {
            "flow" => context.flow(), "attempt" => context.attempt(), "read" => context.is_read(),
            "repeatable" => context.is_repeatable(), "scope" => context.scope().as_str(),
            "started_by" => context.started_by(), "metadata" => context.metadata(),
        })
    }
}

/// What takes the tool's place within the layers.
struct Innermost {
    reply: Reply,
    is_reached: AtomicBool,
}

impl Capabilities {
    /// Whether a completion must pass through any of the layers.
    #[inline]
    pub(crate) fn sees_completions(&self) -> bool {
        self.layers.iter().any(|layer| layer.sees_completions())
    }

    pub(crate) fn sent_call(&self, machine: &Machine, attempt: &Attempt) -> SentCall {
        let context = self.equip_for(attempt, machine.context_of(attempt));
        SentCall { call: attempt.call.clone(), context }
    }

    /// The call that a request of this run waits for, from what [`SentCall::to_stored`] gave.
    pub(crate) fn stored_call(
        &self,
        run: &str,
        request: &Request,
        stored: &Value,
    ) -> Option<SentCall> {
        let subject =
            request.subject().as_object().filter(|_| request.kind() == RequestKind::Completion)?;
        let context = self
            .equip(CallContext::new(request.message()))
            .with_origin(run, stored["flow"].as_str()?, request.node())
            .with_run_context(run_context_of(stored)?)
            .with_attempt(stored["attempt"].to_serde().ok()?)
            .with_repeatable(stored["repeatable"] == true)
            .with_read(stored["read"] == true);
        let effect = if context.is_read() { Effect::Read } else { Effect::Write };
        Some(SentCall { call: Call::new(CallKind::Tool, subject.clone(), effect), context })
    }

    /// The completion as the outermost layer gives it.
    pub(crate) async fn complete_in_layers(
        &self,
        sent: &SentCall,
        answer: &Answer,
    ) -> Result<Answer, CompletionError> {
        let Some(reply) = completion_reply(answer) else { return Ok(answer.clone()) };
        let innermost = Innermost { reply, is_reached: AtomicBool::new(false) };
        let call = self.outgoing(sent.call.clone());
        match self.pass_completion(0, call, sent.context.clone(), &innermost).await {
            // The tool has done its work, so a layer that turns calls away must not fail this one.
            Err(failure) if !innermost.is_reached.load(Ordering::Relaxed) => {
                Err(CompletionError::Refused(failure))
            }
            reply => Ok(completion_answer(&reply)),
        }
    }

    fn pass_completion<'a>(
        &'a self,
        from: usize,
        call: OutgoingCall,
        context: CallContext,
        innermost: &'a Innermost,
    ) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let is_next = |depth: &usize| self.layers[*depth].sees_completions();
            let Some(depth) = (from..self.layers.len()).find(is_next) else {
                innermost.is_reached.store(true, Ordering::Relaxed);
                return innermost.reply.clone();
            };
            let next = Next::new(move |call, context| {
                self.pass_completion(depth + 1, call, context, innermost)
            });
            let (layer, call) = (&self.layers[depth], call.with_completion(true));
            unless_panicked(&context, async { layer.call(call, &context, next).await }).await
        })
    }
}
