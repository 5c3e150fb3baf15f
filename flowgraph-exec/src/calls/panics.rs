//! A capability or a layer that panics fails only its call. The panic's own text may hold anything,
//! secrets too, so it is left to the panic hook.

use flowgraph::Failure;
use flowgraph::capability::{CallContext, Slot, SlotWait};
use flowgraph::node::Reply;
use futures::FutureExt;
use futures::future::{Either, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Takes the place of a slot whose giver has panicked.
struct Panicked;

fn panicked() -> Failure {
    Failure::new("panic", "the capability panicked; see the host's log")
}

pub(super) fn ask_for_slot(ask: impl FnOnce() -> Option<SlotWait>) -> Option<SlotWait> {
    let Ok(wait) = catch_unwind(AssertUnwindSafe(ask)) else {
        return Some(ready(Slot::new(Panicked)).boxed());
    };
    let wait = AssertUnwindSafe(wait?).catch_unwind();
    Some(wait.map(|slot| slot.unwrap_or_else(|_| Slot::new(Panicked))).boxed())
}

/// Does the work, unless the wait for the slot in its context has panicked.
pub(super) fn unless_panicked<F: Future<Output = Reply>>(
    context: &CallContext,
    work: F,
) -> impl Future<Output = Reply> + use<F> {
    if context.slot().and_then(Slot::guard::<Panicked>).is_some() {
        return Either::Left(ready(Err(panicked())));
    }
    let work = AssertUnwindSafe(work).catch_unwind();
    Either::Right(work.map(|reply| reply.unwrap_or_else(|_| Err(panicked().doubtful(true)))))
}
