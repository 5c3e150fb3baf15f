//! Limits of concurrency, rate and tokens that runs share.

mod queue;

use super::{CallContext, CallKind, Layer, Next, OutgoingCall, Slot, SlotWait};
use crate::node::{PromptSize, tokens_in};
use crate::{Failure, Text, Value};
use queue::{Key, Place, Queues};
use std::sync::Arc;
use std::time::Duration;

flowgraph_value::word_enum! {
    /// What a [`SharedLimit`] tells calls apart by.
    #[non_exhaustive]
    pub enum CallField {
        /// The scope of the call's run. The default scope has the empty name.
        Scope = "scope",
        /// [`OutgoingCall::connection`].
        Connection = "connection",
        /// [`OutgoingCall::tool`].
        Tool = "tool",
        /// [`OutgoingCall::model`].
        Model = "model",
        /// [`OutgoingCall::kind`], as a word such as `http`.
        Kind = "kind",
    }
}

impl CallField {
    fn of<'a>(self, call: &'a OutgoingCall, context: &'a CallContext) -> Option<&'a str> {
        match self {
            Self::Scope => Some(context.scope().as_str()),
            Self::Connection => call.connection(),
            Self::Tool => call.tool(),
            Self::Model => call.model(),
            Self::Kind => Some(call.kind().as_str()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Measure {
    Concurrency,
    Rate,
    Tokens,
}

/// A [`Layer`] that holds calls back, first come first served, so that all runs together keep a limit.
/// It counts within one process. Engines share a limit that is in an `Arc`.
///
/// ```
/// use flowgraph::capability::{CallField, SharedLimit};
/// use std::time::Duration;
///
/// let each_tenant = SharedLimit::concurrency(4).per(CallField::Scope);
/// let shop = SharedLimit::rate(60, Duration::from_secs(60)).only(CallField::Connection, "shop");
/// ```
///
/// Calls of memory and artifacts count only if the limit is [only](Self::only) for their kind.
/// Under a limit of 0, each call fails with `call_limit`.
pub struct SharedLimit {
    measure: Measure,
    per: Vec<CallField>,
    only: Vec<(CallField, Text)>,
    queues: Arc<Queues>,
}

impl SharedLimit {
    fn new(measure: Measure, most: u64, period: Duration) -> Self {
        let queues = Arc::new(Queues::new(most, period));
        Self { measure, per: Vec::new(), only: Vec::new(), queues }
    }

    /// At most so many calls are at work at a time.
    pub fn concurrency(calls: u64) -> Self {
        Self::new(Measure::Concurrency, calls, Duration::ZERO)
    }

    /// At most so many calls begin within any span of this length.
    pub fn rate(calls: u64, period: Duration) -> Self {
        Self::new(Measure::Rate, calls, period)
    }

    /// A call of a model begins only if it fits beside the tokens of the last `period`. Until its
    /// reply reports its usage, it counts as the length of its request and its `max_tokens`. A call
    /// that is larger than the limit waits until no other counts.
    pub fn tokens(tokens: u64, period: Duration) -> Self {
        Self::new(Measure::Tokens, tokens, period)
    }

    /// Counts apart for each value of this field. A call that lacks the field is not limited.
    #[must_use]
    pub fn per(mut self, field: CallField) -> Self {
        self.per.push(field);
        self
    }

    /// Limits only the calls whose field has this value, or another that is given for the same field.
    #[must_use]
    pub fn only(mut self, field: CallField, value: impl Into<Text>) -> Self {
        self.only.push((field, value.into()));
        self
    }

    /// What the call is counted under, if it is limited.
    fn key_of(&self, call: &OutgoingCall, context: &CallContext) -> Option<Key> {
        let is_named = |field: CallField| {
            let own = field.of(call, context);
            self.only.iter().any(|(named, value)| *named == field && own == Some(value.as_str()))
        };
        let is_of_kind = match call.kind() {
            kind if self.measure == Measure::Tokens => kind == CallKind::Model,
            CallKind::Memory | CallKind::Artifact => is_named(CallField::Kind),
            _ => !(self.measure == Measure::Concurrency && call.awaits_runs()),
        };
        if !is_of_kind || !self.only.iter().all(|(field, _)| is_named(*field)) {
            return None;
        }
        self.per.iter().map(|field| field.of(call, context).map(Text::from)).collect()
    }

    fn cost_of(&self, call: &OutgoingCall) -> u64 {
        if self.measure != Measure::Tokens {
            return 1;
        }
        let reply = call.request()["max_tokens"].as_u64().unwrap_or_default();
        tokens_in(PromptSize::of(call.request()).bytes()).saturating_add(reply)
    }
}

#[async_trait::async_trait]
impl Layer for SharedLimit {
    fn sees_completions(&self) -> bool {
        false
    }

    fn slot(&self, call: &OutgoingCall, context: &CallContext) -> Option<SlotWait> {
        let key = self.key_of(call, context).filter(|_| !self.queues.is_closed())?;
        let place = self.queues.join(key, self.cost_of(call), call.clock().clone());
        Some(Box::pin(async move {
            place.turn().await;
            Slot::new(place)
        }))
    }

    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        if self.queues.is_closed() && self.key_of(&call, context).is_some() {
            return Err(Failure::new(
                "call_limit",
                "the host's limit for this call is 0; raise it",
            ));
        }
        let Some(place) = context.slot().and_then(Slot::guard::<Place>) else {
            return next.run(call, context).await;
        };
        // It counts from now and not from its turn, since it may have waited for more in between.
        if self.measure == Measure::Rate {
            place.leave(1);
        }
        let mut at_work = AtWork { place, spent: place.cost() };
        let reply = next.run(call, context).await;
        if self.measure == Measure::Tokens {
            at_work.spent = tokens_of(&reply).unwrap_or(at_work.spent);
        }
        reply
    }
}

/// Gives the place up when its call ends, also if that is cancelled.
struct AtWork<'a> {
    place: &'a Place,
    spent: u64,
}

impl Drop for AtWork<'_> {
    fn drop(&mut self) {
        self.place.leave(self.spent);
    }
}

/// What a call of a model took, if that is known.
fn tokens_of(reply: &Result<Value, Failure>) -> Option<u64> {
    let usage = &reply.as_ref().unwrap_or_else(Failure::details)["usage"];
    let counts = ["input_tokens", "output_tokens", "estimated_tokens"];
    let reported = counts.iter().filter_map(|count| usage[*count].as_u64());
    let was_refused = reply.as_ref().is_err_and(|failure| !failure.is_doubtful());
    reported.reduce(u64::saturating_add).or(was_refused.then_some(0))
}

impl std::fmt::Debug for SharedLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("SharedLimit");
        fields.field("measure", &self.measure).field("per", &self.per).field("only", &self.only);
        fields.finish_non_exhaustive()
    }
}
