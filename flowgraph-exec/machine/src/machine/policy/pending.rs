//! A call whose tool has said that its result comes later.
//!
//! | from | on | to |
//! |---|---|---|
//! | in flight | the reply "pending" | waiting, with no timeout and no place among the calls in flight |
//! | waiting, or in doubt | its completion | the attempt has ended with that |
//! | waiting | the deadline | the attempt has failed, and may have taken effect |

use crate::machine::protocol::{Attempt, Input, OpenRequest, Ticket};
use crate::machine::tree::action_run::NOT_SENT_AGAIN;
use crate::machine::{ActionRunId, Awaited, Machine, ResultLimits, State, completion_reply};
use crate::plan::Compiled;
use flowgraph::capability::{CallKind, Pending, Request, RequestKind};
use flowgraph::node::{Action, Call, Change, Reply};
use flowgraph::{Failure, Text, Value};

/// A tool's call in flight, which is about to end in doubt.
pub struct CallInDoubt {
    /// That of its attempt.
    pub ticket: Ticket,
    /// The one that an early completion of it has settled.
    pub request: Request,
}

impl CallInDoubt {
    /// The input that makes the call take that completion.
    pub fn as_pending(&self) -> Input {
        Input::Finished(self.ticket, Err(Pending::within(std::time::Duration::ZERO).into()))
    }
}

impl Machine {
    /// The request that a completion of the call at this address settles. It may have yet to open.
    /// `None` if no such call is under way, or if its last wait is over and it has not been sent again.
    pub fn request_for_completion(&self, address: &str) -> Option<Request> {
        let state = &self.state;
        let mut action_runs = state.action_runs.iter().filter(|_| state.end.is_none());
        let (id, action_run) = action_runs.find(|(_, it)| it.address == address)?;
        state.sent_tool_call(id).filter(|_| action_run.reply.is_none())?;
        let awaited = action_run.ticket.and_then(|ticket| state.tickets.get(ticket));
        let number = match awaited {
            Some(Awaited::Completion(..) | Awaited::Outcome(_)) => action_run.times_asked,
            _ if action_run.is_wait_over => return None,
            _ => action_run.times_asked + 1,
        };
        Some(state.completion_request(self.flow.tables(), id, number))
    }

    /// The last attempt of the tool's call at this address, while that call is under way.
    pub fn tool_call_at(&self, address: &str) -> Option<Attempt> {
        let (id, _) = self.state.action_runs.iter().find(|(_, it)| it.address == address)?;
        self.last_attempt(id)
    }

    /// The last attempt of the call whose completion settles the request with this ticket.
    pub fn tool_call_of_request(&self, ticket: Ticket) -> Option<Attempt> {
        match self.state.tickets.get(ticket)? {
            Awaited::Completion(id, _) | Awaited::Outcome(id) => self.last_attempt(*id),
            _ => None,
        }
    }

    fn last_attempt(&self, id: ActionRunId) -> Option<Attempt> {
        let (flow, action_run) = (self.flow.tables(), &self.state.action_runs[id]);
        Some(Attempt {
            call: self.state.sent_tool_call(id)?.clone(),
            address: action_run.address.clone(),
            node: flow.node(action_run.site).id.clone(),
            scope: flow.plans[action_run.site.plan].scope.clone(),
            keys_name: None,
            number: action_run.attempts,
            repeatable: action_run.is_repeatable(flow),
        })
    }

    /// Set if this input would leave it unknown what a tool has done: its call's timeout, or a
    /// failure in doubt. A completion that has come early knows better.
    pub fn call_left_in_doubt(&self, input: &Input) -> Option<CallInDoubt> {
        let state = &self.state;
        let ticket = match input {
            Input::Fired(timer) => match state.tickets.get(*timer)? {
                Awaited::Timeout(id) => state.action_runs.get(*id)?.ticket?,
                _ => return None,
            },
            Input::Finished(ticket, Err(failure))
                if failure.is_doubtful() && failure.pending().is_none() =>
            {
                *ticket
            }
            _ => return None,
        };
        let Awaited::Result(id) = *state.tickets.get(ticket)? else { return None };
        state.sent_tool_call(id)?;
        let number = state.action_runs[id].times_asked + 1;
        Some(CallInDoubt {
            ticket,
            request: state.completion_request(self.flow.tables(), id, number),
        })
    }
}

impl State {
    /// The action's call, if that is of a tool and has been issued.
    fn sent_tool_call(&self, id: ActionRunId) -> Option<&Call> {
        let action_run = &self.action_runs[id];
        let Action::Call(call) = &action_run.action else { return None };
        (call.kind == CallKind::Tool && action_run.attempts > 0).then_some(call)
    }

    /// `None` if the action can take no completion.
    pub(crate) fn result_limits(&self, flow: &Compiled, id: ActionRunId) -> Option<ResultLimits> {
        self.sent_tool_call(id).map(|_| (&flow.limits).into())
    }

    pub(crate) fn key_of_call(&self, id: ActionRunId) -> Text {
        let prefix = self.setup.context.scope().qualify(&self.setup.run_id);
        format!("{prefix}:{}", self.action_runs[id].address).into()
    }

    fn completion_request(&self, flow: &Compiled, id: ActionRunId, number: usize) -> Request {
        let action_run = &self.action_runs[id];
        Request::new(
            self.id_of_outcome_request(id, number),
            &flow.node(action_run.site).id,
            RequestKind::Completion,
            self.key_of_call(id),
        )
    }

    /// Set if the reply is that of a tool whose result comes later.
    #[inline]
    pub(crate) fn pending_in(&self, id: ActionRunId, reply: &Reply) -> Option<Pending> {
        reply.as_ref().err()?.pending().filter(|_| self.sent_tool_call(id).is_some())
    }

    /// The tool's own failure stands. Unless the attempt may have taken effect, a completion that was
    /// kept for it must not end the next one. An undo's repeat tells nothing of the write in doubt.
    pub(crate) fn drop_kept_completion(&mut self, id: ActionRunId, failure: &Failure) {
        let is_certain =
            |call: &Call| !call.may_have_taken_effect(failure) && !call.met_server_error(failure);
        if self.sent_tool_call(id).is_some_and(is_certain)
            && self.has(Change::FailureDropsCompletion)
            && !self.settles_write(id)
        {
            self.action_runs[id].times_asked += 1;
            self.action_runs[id].is_wait_over = true;
        }
    }

    pub(crate) fn await_completion(&mut self, flow: &Compiled, id: ActionRunId, pending: Pending) {
        self.abort(self.action_runs[id].timeout);
        self.action_runs[id].times_asked += 1;
        let action_run = &self.action_runs[id];
        let (flow_run, sent) = (action_run.flow_run, action_run.ticket.unwrap_or_default());
        let request = self
            .completion_request(flow, id, action_run.times_asked)
            .with_subject(self.sent_tool_call(id).map(|call| call.request.clone()))
            .with_deadline(Some(self.now.after(pending.deadline())));
        let result_limits = self.result_limits(flow, id);
        let open = OpenRequest { result_limits, ..OpenRequest::new(request) };
        self.action_runs[id].ticket = Some(self.ask(open, Awaited::Completion(id, sent)));
        self.count_call(flow_run, false);
    }

    /// Null stands for the deadline. `sent` is the ticket of the attempt, by which the ledger has it.
    pub(crate) fn wait_ended(
        &mut self,
        flow: &Compiled,
        id: ActionRunId,
        sent: Ticket,
        answer: &Value,
    ) {
        self.action_runs[id].ticket = Some(sent);
        let reply = reply_in(answer).unwrap_or_else(|| {
            let is_repeatable = self.action_runs[id].is_repeatable(flow);
            let doubt = if is_repeatable { "" } else { NOT_SENT_AGAIN };
            let message = format!("the pending call was not completed by its deadline{doubt}");
            Err(Failure::new("not_completed", message).retryable(is_repeatable).doubtful(true))
        });
        self.complete_attempt(flow, id, reply);
    }

    /// Takes the answer about a call in doubt, which is a person's or else the call's completion.
    pub(crate) fn doubt_settled(&mut self, flow: &Compiled, id: ActionRunId, answer: &Value) {
        // A salvaged undo has opened the request of a wait again, and the store has that as expired.
        if answer.is_null() {
            self.log_requests(id);
            return self.ask_outcome(flow, id);
        }
        let Some(reply) = reply_in(answer) else { return self.outcome_given(flow, id, answer) };
        // An attempt that was interrupted counts after all.
        let action_run = &mut self.action_runs[id];
        action_run.tries += usize::from(std::mem::take(&mut action_run.paid));
        self.complete_attempt(flow, id, reply);
    }

    fn complete_attempt(&mut self, flow: &Compiled, id: ActionRunId, reply: Reply) {
        self.action_runs[id].is_wait_over = true;
        let reply = reply.map_err(|failure| self.doubt_server_error(flow, id, failure));
        self.attempt_ended(flow, id, reply);
    }
}

fn reply_in(answer: &Value) -> Option<Reply> {
    completion_reply(&answer.as_object()?.clone().into())
}
