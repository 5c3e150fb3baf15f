//! What a stepper does for the machine's commands, and at its end.

use super::Stepper;
use crate::remote::task;
use flowgraph::Value;
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph_machine::machine::{Command, Input};
use flowgraph_session::session::Directive;

impl Stepper {
    pub(super) fn start(&mut self, command: Command) {
        if let Command::Ask(ticket, open) = &command {
            self.last_number += 1;
            // This comes before the session asks the mocks, so it uses up no scripted answer.
            if let Some(payload) = self.take_kept_event(&open.request) {
                return self.accept(*ticket, open.request.id().into(), Answer::value(payload));
            }
            if let Some(completion) = self.take_early_completion(open) {
                return self.accept(*ticket, open.request.id().into(), completion);
            }
        }
        if let Command::Timer(ticket, timer) = &command {
            self.note_timeout(*ticket, timer);
        }
        match self.session.start(command) {
            Some(Directive::Call { ticket, attempt, context, mode }) => {
                self.queue_call(ticket, attempt, &context, mode);
            }
            Some(Directive::Withdraw(retired)) => self.calls.abort(retired.work),
            Some(Directive::Ask(..) | Directive::Notify(_)) | None => {}
        }
    }

    fn take_kept_event(&mut self, request: &Request) -> Option<Value> {
        if request.kind() != RequestKind::Event {
            return None;
        }
        let place = self.events.iter().position(|(name, _)| name == request.message())?;
        self.events.remove(place).map(|(_, payload)| payload)
    }

    /// Records the machine's end, and withdraws all that is under way.
    pub(super) fn close(&mut self) {
        // A message that was taken is kept, for a retry or for the warning that no one read it.
        while let Some(input) = self.session.take_arrived() {
            if matches!(input, Input::Message(_)) {
                self.session.feed(self.now, input);
            }
        }
        let unsent = self.calls.unsent();
        self.session.record_end(unsent.clone());
        for task in self.session.retire_all() {
            self.calls.abort(Some(task));
        }
        if self.session.take_claims_to_release() {
            let release = task::release(&self.machine().kept_keys(&unsent));
            let release = self.task("release dedup keys".into(), release);
            self.chores.push_back(release);
        }
    }
}
