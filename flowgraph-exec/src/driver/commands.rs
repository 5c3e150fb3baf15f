//! Carrying out the machine's commands.

use super::{Driver, Live, RunHandle};
use crate::Event;
use crate::machine::{Attempt, Command, Input, OpenRequest, Ticket};
use flowgraph::Text;
use flowgraph::capability::{Approver, CallContext, Canceller, Request};
use futures::FutureExt;
use futures::future::{Either, select};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use tracing::Instrument;

impl Driver {
    /// Answers a command from the memo of a fork, or records it and carries it out when it may be.
    pub(super) fn issue(&mut self, command: Command) {
        // Whoever resumes the run computes these again.
        if matches!(command, Command::Call(..) | Command::Timer(..))
            && self.handle.0.suspended.load(Ordering::Relaxed)
        {
            return;
        }
        self.durable.iter_mut().for_each(|durable| durable.ledger.expect(&command));
        if let Some(recalled) = self.memo.recall(&command) {
            self.recalled.insert(recalled.order(), recalled);
            return;
        }
        self.durable
            .iter_mut()
            .for_each(|durable| durable.ledger.issue(self.machine.now(), &command));
        self.hold(command).into_iter().for_each(|command| self.carry_out(command));
    }

    pub(super) fn carry_out(&mut self, command: Command) {
        // A stored run may have withdrawn it while it waited for a commit.
        if self.durable.is_some()
            && command.awaits().is_some_and(|(ticket, _)| !self.machine.awaits(ticket))
        {
            return;
        }
        match command {
            Command::Call(ticket, attempt) => self.call(ticket, attempt),
            Command::Timer(ticket, ref timer) => {
                let entries = [
                    Some(self.agenda.add(timer.at, Input::Fired(ticket), !timer.is_timeout)),
                    None,
                ];
                let timer = self.durable.as_ref().and_then(|_| command.waiting()).map(Box::new);
                self.live.insert(ticket, Live { entries, timer, ..Live::default() });
            }
            Command::Ask(ticket, open) => self.ask(ticket, open),
            Command::Abort(ticket) => _ = self.retire(ticket),
            Command::Notify(event) => self.observer.observe(&self.handle.0, &event),
            Command::Resolved(..) => {}
        }
    }

    /// Withdraws all that is under way for a ticket, and gives what would cancel its future.
    pub(super) fn retire(&mut self, ticket: Ticket) -> Option<Canceller> {
        let live = self.live.remove(ticket)?;
        live.entries.into_iter().flatten().for_each(|entry| _ = self.agenda.remove(entry));
        live.request.iter().for_each(|request| _ = self.handle.0.close(request));
        live.canceller
    }

    fn call(&mut self, ticket: Ticket, attempt: Attempt) {
        self.has_claims |= attempt.is_claim();
        let context = self.machine.context_of(&attempt);
        if self.watched {
            let record = attempt.record(context.run_id(), self.elapsed());
            self.observer.observe(&self.handle.0, &Event::CallStarted(record));
        }
        let (Attempt { node, number, call, repeatable, .. }, key) =
            (attempt, Text::from(context.idempotency_key()));
        #[cfg(feature = "mock")]
        if self.mock_call(ticket, &node, &call, &context) {
            return;
        }
        let span = tracing::info_span!(
            "call",
            node = node.as_str(),
            kind = call.kind.as_str(),
            attempt = number
        );
        let shared = self.handle.0.clone();
        let kind = call.kind;
        let progress = move |data| shared.publish(&Event::streamed(kind, &node, &key, data));
        let context =
            context.with_attempt(number).with_repeatable(repeatable).with_progress(progress);
        let ((context, canceller), capabilities) =
            (context.cancellable(), self.capabilities.clone());
        let work = async move {
            let reply =
                unless_cancelled(&context, pin!(capabilities.perform(call, &context))).await;
            reply.map(|reply| Input::Finished(ticket, reply))
        };
        self.pending.push(if span.is_disabled() {
            work.boxed()
        } else {
            work.instrument(span).boxed()
        });
        self.live.insert(ticket, Live { canceller: Some(canceller), ..Live::default() });
    }

    fn ask(&mut self, ticket: Ticket, open: OpenRequest) {
        let request = open.request.clone();
        self.live.insert(ticket, Live { request: Some(request.id().into()), ..Live::default() });
        self.handle.0.open(ticket, open.clone());
        self.observer.observe(&self.handle.0, &Event::Waiting(request.clone()));
        #[cfg(feature = "mock")]
        if self.mock_ask(ticket, &open) {
            return;
        }
        self.live[ticket].entries[0] =
            request.deadline().map(|at| self.agenda.add(at, Input::Fired(ticket), false));
        let Some(approver) = self.capabilities.approver.clone() else { return };
        let (context, canceller) = self.machine.context(request.id(), request.node()).cancellable();
        self.live[ticket].canceller = Some(canceller);
        self.pending
            .push(consult(approver, request, context, self.handle.clone()).map(|()| None).boxed());
    }
}

/// Asks the approver, and gives the run its answer.
pub(super) async fn consult(
    approver: Arc<dyn Approver>,
    request: Request,
    context: CallContext,
    handle: RunHandle,
) {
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
async fn unless_cancelled<T>(
    context: &CallContext,
    work: impl Future<Output = T> + Unpin,
) -> Option<T> {
    match select(pin!(context.cancelled()), work).await {
        Either::Left(_) => None,
        Either::Right((result, _)) => Some(result),
    }
}
