//! What wraps every call of an engine.

use super::{CallContext, CallKind, Clock, SlotWait};
use crate::node::Call;
use crate::{Failure, Object, Text, Value};
use futures::future::BoxFuture;
use std::sync::Arc;

/// Wraps every call of an engine, of whatever capability. It can hold the call back, change the
/// request or the reply, or answer by itself.
///
/// ```
/// use flowgraph::capability::{CallContext, Layer, Next, OutgoingCall, async_trait};
/// use flowgraph::{Failure, Value};
///
/// struct NoRefunds;
///
/// #[async_trait]
/// impl Layer for NoRefunds {
///     async fn call(&self, call: OutgoingCall, context: &CallContext, next: Next<'_>) -> Result<Value, Failure> {
///         if call.tool() == Some("refund") {
///             return Err(Failure::new("not_today", "refunds are paused; try again tomorrow"));
///         }
///         next.run(call, context).await
///     }
/// }
/// ```
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Layer: Send + Sync {
    /// What the call must wait for, if anything. While it waits, it is not recorded as sent and its
    /// `timeout` does not run. [`Self::call`] finds the slot in its context, and the engine holds it
    /// until that ends. The wait is dropped if the call is cancelled.
    fn slot(&self, _call: &OutgoingCall, _context: &CallContext) -> Option<SlotWait> {
        None
    }

    /// Makes the call, as a rule through `next`. The run records what this gives.
    ///
    /// A [pending](super::Pending) call comes here again with its completion. `next` then calls no
    /// tool, and gives the completion's result or failure.
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        next.run(call, context).await
    }

    /// Whether the completions of pending calls pass through [`Self::call`]. A layer that only counts
    /// or limits calls, and leaves their replies alone, says `false`.
    fn sees_completions(&self) -> bool {
        true
    }

    /// The same for each `Arc` of one layer, so that an engine takes it only once.
    #[doc(hidden)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

type Rest<'a> =
    dyn Fn(OutgoingCall, CallContext) -> BoxFuture<'a, Result<Value, Failure>> + Send + Sync + 'a;

/// The layers within a [`Layer`], and the capability within those.
pub struct Next<'a>(Box<Rest<'a>>);

impl<'a> Next<'a> {
    /// One that calls this function.
    pub fn new(
        rest: impl Fn(OutgoingCall, CallContext) -> BoxFuture<'a, Result<Value, Failure>>
        + Send
        + Sync
        + 'a,
    ) -> Self {
        Self(Box::new(rest))
    }

    /// Passes the call on. If it is passed on again, the layers within wait for new slots.
    pub async fn run(&self, call: OutgoingCall, context: &CallContext) -> Result<Value, Failure> {
        (self.0)(call, context.clone()).await
    }
}

/// A call on its way to a capability.
#[derive(Clone)]
pub struct OutgoingCall {
    call: Call,
    clock: Arc<dyn Clock>,
    default: Option<Text>,
    awaits_runs: bool,
    is_completion: bool,
}

impl OutgoingCall {
    /// `default` is the connection of a tool, or the model, that is used if the request names none.
    pub fn new(call: Call, clock: Arc<dyn Clock>, default: Option<Text>) -> Self {
        Self { call, clock, default, awaits_runs: false, is_completion: false }
    }

    /// Sets [`Self::awaits_runs`].
    #[must_use]
    pub fn with_awaits_runs(self, awaits_runs: bool) -> Self {
        Self { awaits_runs, ..self }
    }

    /// Whether its tool [waits for a run](super::Tools::awaits_runs). A layer must not hold a slot
    /// for it that the calls of that run need.
    pub fn awaits_runs(&self) -> bool {
        self.awaits_runs
    }

    /// Sets [`Self::is_completion`].
    #[must_use]
    pub fn with_completion(self, is_completion: bool) -> Self {
        Self { is_completion, ..self }
    }

    /// Whether the call has gone out before and was [pending](super::Pending), so that this pass only
    /// brings its result.
    pub fn is_completion(&self) -> bool {
        self.is_completion
    }

    /// The capability that it goes to.
    pub fn kind(&self) -> CallKind {
        self.call.kind
    }

    /// What the capability is given. By the kind, it converts to a [`ToolCall`](super::ToolCall), an
    /// [`HttpRequest`](super::HttpRequest), a [`ModelRequest`](super::ModelRequest) or a
    /// [`CodeRequest`](super::CodeRequest).
    pub fn request(&self) -> &Object {
        &self.call.request
    }

    /// Replaces the request. The journal and the approvals have the one that the flow made.
    #[must_use]
    pub fn with_request(mut self, request: Object) -> Self {
        self.call.request = request;
        self
    }

    /// The name of the tool, in a call of one.
    pub fn tool(&self) -> Option<&str> {
        self.request()["tool"].as_str().filter(|_| self.kind() == CallKind::Tool)
    }

    /// The connection that the request names, or else the default one of its tool. That of a model is
    /// its provider: what comes before a `/` in its name, or the empty text.
    pub fn connection(&self) -> Option<&str> {
        if let Some(model) = self.model() {
            return Some(model.split_once('/').map_or("", |(provider, _)| provider));
        }
        let default = self.default.as_deref().filter(|_| self.kind() == CallKind::Tool);
        let named = match self.kind() {
            CallKind::Plugin => &self.request()["target"]["connection"],
            _ => &self.request()["connection"],
        };
        named.as_str().or(default)
    }

    /// In a call of a model, the one that the request names, or else the default one. That is the
    /// empty text if the host does not name it.
    pub fn model(&self) -> Option<&str> {
        let name = self.request()["model"].as_str().or(self.default.as_deref());
        (self.kind() == CallKind::Model).then(|| name.unwrap_or_default())
    }

    /// The engine's clock, with which a layer waits without an async runtime.
    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }
}

impl From<OutgoingCall> for Call {
    fn from(outgoing: OutgoingCall) -> Self {
        outgoing.call
    }
}

impl std::fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for OutgoingCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OutgoingCall").field("kind", &self.kind()).finish_non_exhaustive()
    }
}
