//! What a driver does for the completions of its tools' calls.

use super::Driver;
use crate::run::handle::InFlight;
use crate::stored_completion::LAYERS;
use flowgraph::capability::CallKind;
use flowgraph::{Text, Value};
use flowgraph_machine::machine::{Attempt, Input, OpenRequest, Ticket};
use flowgraph_store::Commit;
use std::collections::BTreeMap;

/// By request, what a process needs to pass a completion through its layers with no replay.
pub(super) type CallsOfRequests = BTreeMap<Text, Value>;

/// Moves those into the forms of the requests that a commit opens.
pub(super) fn put_calls_in(commit: &mut Commit, calls: &mut CallsOfRequests) {
    for (request, form) in &mut commit.opened {
        if let (Some(call), Value::Object(form)) = (calls.remove(request.id()), form) {
            form.insert(LAYERS, call);
        }
    }
    calls.clear();
}

impl Driver {
    /// Lets the handle pass a completion of this attempt through the layers, while that is in flight.
    #[inline]
    pub(super) fn keep_for_completion(&self, attempt: &Attempt) -> Option<Box<InFlight>> {
        if attempt.call.kind != CallKind::Tool || !self.handle.0.needs_sent_calls() {
            return None;
        }
        let sent = self.capabilities.sent_call(self.machine(), attempt);
        Some(Box::new(self.handle.keep_in_flight(&attempt.address, sent)))
    }

    /// The same while the request with this ticket is open, if a completion settles it.
    pub(super) fn keep_for_request(&self, ticket: Ticket) {
        if self.handle.0.needs_sent_calls()
            && let Some(attempt) = self.machine().tool_call_of_request(ticket)
        {
            let sent = self.capabilities.sent_call(self.machine(), &attempt);
            self.handle.0.keep_sent(&attempt.address, sent);
        }
    }

    /// Notes the call of a request that the next commit opens, if layers must see its completion.
    pub(super) fn note_for_layers(&mut self, ticket: Ticket, open: &OpenRequest) {
        if open.result_limits.is_some()
            && self.committer.is_some()
            && self.capabilities.sees_completions()
            && let Some(attempt) = self.machine().tool_call_of_request(ticket)
        {
            let sent = self.capabilities.sent_call(self.machine(), &attempt);
            self.calls_of_requests.insert(open.request.id().into(), sent.to_stored());
        }
    }

    /// Gives the input back, unless it would leave a tool's call in doubt. It then first looks for an
    /// early completion, and the handle gets the input that follows from that.
    #[inline]
    pub(super) fn unless_it_leaves_doubt(&mut self, input: Input) -> Option<Input> {
        let in_doubt = self.machine().call_left_in_doubt(&input);
        let Some(call) = in_doubt.filter(|_| self.session.simulated_now().is_none()) else {
            return Some(input);
        };
        if matches!(input, Input::Fired(_)) {
            // The tool's time is up in either case. Until the input is fed, the call counts as sent.
            drop(self.session.take_work(call.ticket));
        }
        let handle = self.handle.clone();
        self.pending.push(Box::pin(async move {
            let is_completed = handle.is_settled_ahead(&call.request).await;
            handle.0.push_input(if is_completed { call.as_pending() } else { input });
            None
        }));
        None
    }
}
