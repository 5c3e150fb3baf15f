//! Carrying out the machine's commands.

use super::Driver;
use crate::calls::spans::CallSpan;
use crate::calls::usage_of;
use crate::run::approver::{consult, unless_cancelled};
use flowgraph::capability::{CallContext, CallKind, Canceller};
use flowgraph::{Text, Value};
use flowgraph_machine::machine::{Attempt, Command, Input, OpenRequest, Ticket};
use flowgraph_machine::report::Event;
use flowgraph_session::session::{CallMode, Directive, Retired};
use futures::FutureExt;
use std::pin::pin;

impl Driver {
    pub(super) fn start(&mut self, mut command: Command) {
        // The time that a call has waited for a slot or for the store is no part of its timeout.
        if let Command::Timer(_, timer) = &mut command
            && let Some(limit) = timer.limit_of_call
            && self.session.simulated_now().is_none()
        {
            timer.at = timer.at.max(self.now().after(limit));
        }
        match self.session.start(command) {
            Some(Directive::Call { ticket, attempt, context, mode }) => {
                self.handle.0.note_attempt(&attempt.address, attempt.number);
                if self.is_watched {
                    let record =
                        attempt.record(&self.machine().key_prefix(), self.machine().elapsed());
                    self.observer.observe(&self.handle.0, &Event::CallStarted(record));
                }
                if matches!(mode, CallMode::Real) {
                    self.call(ticket, attempt, context);
                }
            }
            Some(Directive::Ask(ticket, open)) => self.ask(ticket, open),
            Some(Directive::Withdraw(retired)) => drop(self.close(retired)),
            Some(Directive::Notify(event)) => self.observer.observe(&self.handle.0, &event),
            None => {}
        }
    }

    /// Closes the request of a ticket, if it had one, and gives what would cancel its future.
    pub(super) fn close(&self, retired: Retired<Canceller>) -> Option<Canceller> {
        if let Some(request) = &retired.request {
            self.handle.0.close(request);
        }
        retired.work
    }

    fn call(&mut self, ticket: Ticket, attempt: Attempt, context: CallContext) {
        let progress = self.progress_of(&attempt, &context);
        let context = self.capabilities.equip_for(&attempt, context);
        let in_flight = self.keep_for_completion(&attempt);
        let Attempt { address, node, call, .. } = attempt;
        let (context, canceller) = context
            .with_slot(self.admissions.take_slot(ticket))
            .with_progress(progress)
            .cancellable();
        let span = CallSpan::open(&self.observer.span_around(&address), &call, &context);
        let reports_usage = (call.kind == CallKind::Model).then(|| self.handle.0.clone());
        let capabilities = self.capabilities.clone();
        let may_use_store = matches!(call.kind, CallKind::Memory | CallKind::Artifact);
        let link = self.committer.as_ref().filter(|_| may_use_store);
        let link = link.map(|committer| Box::new((committer.link.clone(), self.handle.clone())));
        let work = async move {
            // Boxed, so that a plain call needs no room for the others.
            let reply = if span.is_none() && link.is_none() {
                unless_cancelled(&context, pin!(capabilities.perform(call, &context))).await?
            } else {
                let work = match link.as_deref() {
                    Some((link, run)) => {
                        link.outlast(run, || capabilities.perform(call.clone(), &context)).boxed()
                    }
                    None => capabilities.perform(call, &context).boxed(),
                };
                let work = match span {
                    Some(span) => span.around(work).boxed(),
                    None => work,
                };
                unless_cancelled(&context, work).await?
            };
            if let Some(shared) = reports_usage
                && let Some(usage) = usage_of(&reply, &node)
            {
                shared.publish(&Event::Usage(usage));
            }
            if let Some(mut in_flight) = in_flight {
                in_flight.is_pending = reply.as_ref().is_err_and(|it| it.pending().is_some());
            }
            Some(Input::Finished(ticket, reply))
        };
        self.pending.push(work.boxed());
        self.session.attach(ticket, canceller);
    }

    /// Takes what an attempt streams to those who watch the run.
    fn progress_of(&self, attempt: &Attempt, context: &CallContext) -> impl Fn(Value) + use<> {
        let (kind, node, number) = (attempt.call.kind, attempt.node.clone(), attempt.number);
        let (key, run) = (Text::from(context.idempotency_key()), self.machine().key_prefix());
        let (shared, readers) = (self.handle.0.clone(), self.capabilities.readers.clone());
        move |data| {
            let event = Event::streamed(kind, &node, &key, number, data);
            shared.publish(&event);
            readers.publish(&run, &event);
        }
    }

    fn ask(&mut self, ticket: Ticket, open: OpenRequest) {
        let request = open.request.clone();
        self.keep_for_request(ticket);
        self.handle.0.open(ticket, open);
        self.observer.observe(&self.handle.0, &Event::Waiting(request.clone()));
        let Some(approver) = self.capabilities.approver_of_real_runs() else { return };
        let (context, canceller) =
            self.machine().context(request.id(), request.node()).cancellable();
        self.session.attach(ticket, canceller);
        let asking = consult(approver, request, context, self.handle.clone());
        self.pending.push(asking.map(|()| None).boxed());
    }
}
