//! Putting a request to the host's approver.

use super::handle::RunHandle;
use flowgraph::capability::{Approver, CallContext, Request, RequestKind};
use futures::FutureExt;
use futures::future::{Either, select};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

/// Asks the approver, and gives the run its answer.
pub(super) async fn consult(
    approver: Arc<dyn Approver>,
    request: Request,
    context: CallContext,
    handle: RunHandle,
) {
    let is_for_a_person = match request.kind() {
        RequestKind::Completion => false,
        RequestKind::OutcomeUnknown => !handle.is_settled_ahead(&request).await,
        _ => true,
    };
    if !is_for_a_person {
        return;
    }
    let asking =
        AssertUnwindSafe(async { approver.ask(request.clone(), &context).await }).catch_unwind();
    let fault = match unless_cancelled(&context, pin!(asking)).await {
        Some(Ok(Some(answer))) => {
            handle.answer(request.id(), answer).await.err().map(|error| error.to_string())
        }
        Some(Err(_)) => Some("the approver panicked".into()),
        Some(Ok(None)) | None => None,
    };
    if let Some(fault) = fault {
        tracing::warn!(request = request.id(), fault, "the approver did not settle a request");
    }
}

/// The work comes pinned, so that it is not held twice.
pub(super) async fn unless_cancelled<T>(
    context: &CallContext,
    work: impl Future<Output = T> + Unpin,
) -> Option<T> {
    match select(pin!(context.cancelled()), work).await {
        Either::Left(_) => None,
        Either::Right((result, _)) => Some(result),
    }
}
