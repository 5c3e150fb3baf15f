//! Carrying out the machine's commands.

use super::{Driver, Live};
use crate::machine::{Attempt, Command, Input, Open, Ticket};
use crate::outcome::millis;
use crate::{CallRecord, Event};
use flowgraph::Text;
use flowgraph::capability::{CallContext, Canceller};
use futures::FutureExt;
use futures::future::{Either, select};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use tracing::Instrument;

impl Driver {
    pub(super) fn carry_out(&mut self, command: Command) {
        match command {
            Command::Call(ticket, attempt) => self.call(ticket, attempt),
            Command::Timer(ticket, timer) => {
                let entry = self.agenda.add(timer.at, Input::Fired(ticket), !timer.is_timeout);
                self.live.insert(ticket, Live { entries: [Some(entry), None], ..Live::default() });
            }
            Command::Ask(ticket, open) => self.ask(ticket, open),
            Command::Abort(ticket) => _ = self.retire(ticket),
            Command::Notify(event) => self.observer.observe(&self.handle.0, &event),
        }
    }

    /// Withdraws all that is under way for a ticket, and gives what would cancel its future.
    pub(super) fn retire(&mut self, ticket: Ticket) -> Option<Canceller> {
        let live = self.live.remove(ticket)?;
        live.entries.into_iter().flatten().for_each(|entry| _ = self.agenda.remove(entry));
        live.request.iter().for_each(|request| _ = self.handle.0.close(request));
        live.canceller
    }

    fn context(&self, address: &str, node: &str) -> CallContext {
        let run = &self.machine.setup().run_id;
        CallContext::new(format!("{run}:{address}")).with_origin(run, &self.flow_id, node)
    }

    fn call(
        &mut self,
        ticket: Ticket,
        Attempt { address, node, scope, number, call, repeatable }: Attempt,
    ) {
        let claims = call.request["op"] == "claim";
        self.has_claims |= claims;
        let context = self
            .context(&address, &if claims { format!("{scope}{node}") } else { node.to_string() });
        let key = Text::from(context.idempotency_key());
        if self.watched {
            let (node, request, at_ms) =
                (node.clone(), call.request.clone(), millis(self.elapsed()));
            let record = CallRecord {
                node,
                kind: call.kind,
                request,
                key: key.clone(),
                attempt: number,
                at_ms,
                result: None,
            };
            self.observer.observe(&self.handle.0, &Event::CallStarted(record));
        }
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
        let progress = move |data| {
            shared.publish(&Event::Progress { node: node.clone(), key: key.clone(), data })
        };
        let context =
            context.with_attempt(number).with_repeatable(repeatable).with_progress(progress);
        let ((context, canceller), capabilities) =
            (context.cancellable(), self.capabilities.clone());
        let work = async move {
            let reply = unless_cancelled(&context, capabilities.perform(call, &context)).await;
            reply.map(|reply| Input::Finished(ticket, reply))
        };
        self.pending.push(work.instrument(span).boxed());
        self.live.insert(ticket, Live { canceller: Some(canceller), ..Live::default() });
    }

    fn ask(&mut self, ticket: Ticket, open: Open) {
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
        let (context, canceller) = self.context(request.id(), request.node()).cancellable();
        let handle = self.handle.clone();
        self.live[ticket].canceller = Some(canceller);
        self.pending.push(Box::pin(async move {
            let asking = AssertUnwindSafe(async { approver.ask(request.clone(), &context).await })
                .catch_unwind();
            let fault = match unless_cancelled(&context, asking).await? {
                Ok(answer) => handle.answer(request.id(), answer?).err()?.to_string(),
                Err(_) => "the approver panicked".into(),
            };
            tracing::warn!(request = request.id(), fault, "the approver did not settle a request");
            None
        }));
    }
}

async fn unless_cancelled<T>(context: &CallContext, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(context.cancelled()), pin!(work)).await {
        Either::Left(_) => None,
        Either::Right((result, _)) => Some(result),
    }
}
