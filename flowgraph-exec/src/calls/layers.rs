//! The way of a call through the host's layers.
//!
//! A call waits for one slot after another, from the outermost layer to the capability. All calls do
//! so in that order, so no two wait for what the other holds.

use super::clock::SystemClock;
use super::panics::{ask_for_slot, unless_panicked};
use super::{Capabilities, usage};
use flowgraph::capability::{CallContext, CallKind, Next, OutgoingCall, Slot, SlotWait, Tools};
use flowgraph::node::{Call, Reply};
use futures::future::{BoxFuture, OptionFuture};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

/// What each layer has given, and last what the capability has.
type Slots = std::vec::IntoIter<Option<Slot>>;

/// Slots that serve the first pass of a call, and no later one.
struct Granted(Mutex<Slots>);

/// A call that has all its slots.
struct Admitted {
    call: OutgoingCall,
    slots: Granted,
}

impl Granted {
    fn take(&self) -> Slots {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Capabilities {
    /// What the call must wait for before it is made. Under mocks, a real call waits as it is made.
    pub(crate) fn slot(
        self: &Arc<Self>,
        call: &Call,
        context: impl FnOnce() -> CallContext,
    ) -> Option<SlotWait> {
        if self.mocks.is_some() {
            return None;
        }
        if self.layers.is_empty() {
            return self.slot_of_capability(call);
        }
        let (capabilities, call, context) = (self.clone(), call.clone(), context());
        Some(Box::pin(async move { capabilities.all_slots(call, &context).await }))
    }

    async fn all_slots(&self, call: Call, context: &CallContext) -> Slot {
        let call = self.outgoing(call);
        let mut slots = Vec::with_capacity(self.layers.len() + 1);
        for layer in &self.layers {
            slots.push(OptionFuture::from(ask_for_slot(|| layer.slot(&call, context))).await);
        }
        let last = self.slot_of_capability(&call.clone().into());
        slots.push(OptionFuture::from(last).await);
        Slot::new(Admitted { call, slots: Granted(slots.into_iter().into()) })
    }

    fn slot_of_capability(&self, Call { kind, request, .. }: &Call) -> Option<SlotWait> {
        ask_for_slot(|| match kind {
            CallKind::Tool => self.tools.as_ref()?.slot(request["tool"].as_str()?),
            CallKind::Http => self.http.as_ref()?.slot(&request.clone().into()),
            CallKind::Model => self.model.as_ref()?.slot(&request.clone().into()),
            CallKind::Code => self.code.as_ref()?.slot(&request.clone().into()),
            _ => None,
        })
    }

    pub(super) fn outgoing(&self, call: Call) -> OutgoingCall {
        let ask = || match (call.kind, &self.tools, call.request["tool"].as_str()) {
            (CallKind::Tool, Some(tools), Some(tool)) => {
                (tools.default_connection(tool), tools.awaits_runs(tool))
            }
            (CallKind::Model, ..) => (self.model.as_ref().and_then(|it| it.default_model()), false),
            _ => (None, false),
        };
        let (default, awaits_runs) = catch_unwind(AssertUnwindSafe(ask)).unwrap_or_default();
        let clock = self.clock.clone().unwrap_or_else(|| Arc::new(SystemClock));
        OutgoingCall::new(call, clock, default).with_awaits_runs(awaits_runs)
    }

    pub(super) async fn perform_in_layers(&self, call: Call, context: &CallContext) -> Reply {
        let is_of_model = call.kind == CallKind::Model;
        let (call, slots) = match context.slot().and_then(Slot::guard::<Admitted>) {
            Some(admitted) => (admitted.call.clone(), admitted.slots.take()),
            None => (self.outgoing(call), Slots::default()),
        };
        let reply = self.pass(0, call, context.clone(), slots).await;
        // A layer may have made the reply, or kept it from another call.
        if is_of_model { usage::with_id(reply, context) } else { reply }
    }

    /// Gives the call to the layer at this depth. It waits for its slot now if `slots` is empty.
    fn pass(
        &self,
        depth: usize,
        call: OutgoingCall,
        context: CallContext,
        mut slots: Slots,
    ) -> BoxFuture<'_, Reply> {
        Box::pin(async move {
            let Some(layer) = self.layers.get(depth) else {
                let context = context.with_slot(slots.next().flatten());
                return unless_panicked(&context, self.dispatch(call.into(), &context)).await;
            };
            let slot = match slots.next() {
                Some(slot) => slot,
                None => OptionFuture::from(ask_for_slot(|| layer.slot(&call, &context))).await,
            };
            let context = context.with_slot(slot);
            let inner = Granted(slots.into());
            let (kind, tool) = (call.kind(), call.request()["tool"].clone());
            let next = Next::new(move |call: OutgoingCall, context| {
                // Another tool has another default connection.
                let is_same = call.kind() == kind && call.request()["tool"] == tool;
                let call = if is_same { call } else { self.outgoing(call.into()) };
                self.pass(depth + 1, call, context, inner.take())
            });
            unless_panicked(&context, async { layer.call(call, &context, next).await }).await
        })
    }
}
