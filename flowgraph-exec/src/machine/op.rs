//! One action, from its first attempt to its reply.
//!
//! | from | on | to |
//! |---|---|---|
//! | gate | no approval needed, or given | rate limit |
//! | gate | denied | ended |
//! | rate limit | its turn | the run's concurrency limit, then in flight |
//! | in flight | its driver ended | sent again, or a person is asked if that is not safe |
//! | in flight | a result, or an error that is final | ended |
//! | in flight | an error or timeout that `retry` covers, with attempts left | backoff, then rate limit |

use super::protocol::{Attempt, Command, Ticket};
use super::{Awaited, InstanceId, JobId, OpId, Site, State, Task};
use crate::plan::Compiled;
use crate::{Event, Spending};
use flowgraph::capability::{CallKind, Effect, ModelReply};
use flowgraph::node::{Action, Backoff, Call, Reply, Retry, RetryErrors};
use flowgraph::{Failure, Object, Text};
use std::time::Duration;

pub(super) struct Op {
    pub(super) job: JobId,
    pub(super) instance: InstanceId,
    pub(super) site: Site,
    pub(super) address: Text,
    pub(super) action: Action,
    /// Attempts so far, and those since a person last asked for a retry.
    pub(super) attempts: usize,
    pub(super) tries: usize,
    /// Whether its last attempt may have taken effect, and must not simply be repeated.
    pub(super) doubtful: bool,
    /// The answer that approved it.
    pub(super) approval: Option<Object>,
    /// Whether its next attempt has been counted already.
    pub(super) paid: bool,
    pub(super) times_asked: usize,
    /// Whether the rate limit has let it through and it has not started yet.
    pub(super) admitted: bool,
    pub(super) ticket: Option<Ticket>,
    pub(super) timeout: Option<Ticket>,
    /// A sub-flow that runs, or that has failed and can go on.
    pub(super) child: Option<InstanceId>,
    /// Whether the sub-flow ended as rejected.
    pub(super) rejected: bool,
    pub(super) reply: Option<Reply>,
}

impl Op {
    /// Its failure, if that is the job's too.
    pub(super) fn fatal(&self) -> Option<&Failure> {
        let tolerant = matches!(&self.action, Action::Call(call) if call.tolerant);
        self.reply.as_ref()?.as_ref().err().filter(|_| !tolerant)
    }

    fn is_repeatable(&self, flow: &Compiled) -> bool {
        // An agent's `idempotent` says nothing about the tools that its model picks.
        let declared = flow.node(self.site).fields.idempotent;
        match &self.action {
            Action::Call(call) => {
                call.effect == Effect::Read || call.idempotent || declared && !call.tolerant
            }
            _ => declared,
        }
    }

    /// Whether `retry` covers this failure. A sub-flow, and a tool whose failure goes back to its
    /// agent, are tried again only after a retryable error.
    fn is_covered(&self, flow: &Compiled, retry: &Retry, failure: &Failure) -> bool {
        match &self.action {
            Action::Call(call) if retry.errors == RetryErrors::All && !call.tolerant => {
                self.is_repeatable(flow) || !call.may_have_taken_effect(failure)
            }
            _ => failure.is_retryable() && !self.doubtful,
        }
    }
}

fn backoff(retry: &Retry, tries: usize, failure: &Failure) -> Duration {
    let doublings =
        if retry.backoff == Backoff::Exponential { tries.saturating_sub(1).min(31) } else { 0 };
    let delay =
        retry.delay.saturating_mul(1 << doublings).min(retry.max_delay.unwrap_or(Duration::MAX));
    delay.max(failure.retry_delay().unwrap_or_default())
}

impl State {
    pub(super) fn open_op(&mut self, job: JobId, address: Text, action: Action) -> OpId {
        let active = &self.actives[self.jobs[job].active];
        self.ops.insert(Op {
            job,
            instance: active.instance,
            site: active.site,
            address,
            action,
            attempts: 0,
            tries: 0,
            doubtful: false,
            approval: None,
            paid: false,
            times_asked: 0,
            admitted: false,
            ticket: None,
            timeout: None,
            child: None,
            rejected: false,
            reply: None,
        })
    }

    pub(super) fn reopen_op(&mut self, flow: &Compiled, id: OpId) {
        let op = &mut self.ops[id];
        (op.reply, op.tries) = (None, 0);
        if op.doubtful {
            return self.ask_outcome(flow, id);
        }
        self.forget_denial(self.ops[id].site);
        self.perform(flow, Task::Gate(id));
    }

    /// Removes an op and aborts what it waits for. Its sub-flow is the caller's to drop.
    pub(super) fn drop_op(&mut self, flow: &Compiled, id: OpId) -> Option<InstanceId> {
        self.return_admission(flow, id);
        let op = self.ops.remove(id)?;
        self.abort(op.timeout);
        match self.abort(op.ticket) {
            Some(Awaited::Result(_)) => self.count_call(op.instance, false),
            Some(Awaited::Approval(_)) => _ = self.withdraw_question(op.site, id),
            _ => {}
        }
        op.child
    }

    /// Sends an approved op as soon as the limits allow.
    pub(super) fn send(&mut self, flow: &Compiled, id: OpId) {
        if self.repeats_doubt(id) {
            return self.ask_outcome(flow, id);
        }
        let op = &self.ops[id];
        let full = !self.queued.is_empty() || !self.has_room();
        if flow.node(op.site).fields.rate.is_some() && !op.admitted {
            self.await_admission(flow, id);
        } else if full && matches!(op.action, Action::Call(_)) {
            self.queued.push_back(id);
        } else {
            self.launch(flow, id);
        }
    }

    fn has_room(&self) -> bool {
        self.instances[self.root].in_flight < self.setup.concurrency
    }

    /// Launches the next call that waits for room, and tells whether there was one to look at.
    pub(super) fn launch_queued(&mut self, flow: &Compiled) -> bool {
        let Some(id) = self.has_room().then(|| self.queued.pop_front()).flatten() else {
            return false;
        };
        match self.ops.get(id).map(|op| self.is_halted(op.instance)) {
            Some(true) => self.tasks.push_back(Task::Send(id)),
            Some(false) => self.launch(flow, id),
            None => {}
        }
        true
    }

    fn launch(&mut self, flow: &Compiled, id: OpId) {
        if self.refuse_over_budget(flow, id) {
            return;
        }
        self.use_admission(flow, id);
        if let (false, Action::Call(call)) =
            (std::mem::take(&mut self.ops[id].paid), &self.ops[id].action)
        {
            self.spend(id, Spending::of_call(call.kind));
        }
        let op = &mut self.ops[id];
        (op.attempts, op.tries) = (op.attempts + 1, op.tries + 1);
        let (node, instance) = (flow.node(op.site), op.instance);
        match (op.action.clone(), op.child) {
            (Action::Call(call), _) => {
                let ticket = self.tickets.insert(Awaited::Result(id));
                let attempt = Attempt {
                    address: op.address.clone(),
                    node: node.id.clone(),
                    scope: flow.plans[op.site.0].scope.clone(),
                    number: op.attempts,
                    call,
                    repeatable: op.is_repeatable(flow),
                };
                op.ticket = Some(ticket);
                self.commands.push_back(Command::Call(ticket, attempt));
                self.count_call(instance, true);
            }
            (_, Some(child)) => {
                let by_person = op.tries == 1;
                self.release(child, by_person);
            }
            (Action::Flow { items, inputs }, None) => {
                match self.start_child(flow, id, &items, &inputs) {
                    Ok(child) => self.ops[id].child = Some(child),
                    Err(failure) => return self.settle(id, Err(failure)),
                }
            }
            _ => {}
        }
        if let Some(limit) = node.fields.timeout {
            let name = format!("{}~timeout", self.ops[id].address);
            self.ops[id].timeout =
                Some(self.set_timer(self.now.after(limit), name, &node.id, Awaited::Timeout(id)));
        }
    }

    pub(super) fn call_finished(&mut self, flow: &Compiled, id: OpId, reply: Reply) {
        let op = &self.ops[id];
        let instance = op.instance;
        let reply = reply.and_then(|result| {
            let Action::Call(call) = &op.action else { return Ok(result) };
            call.judge(result, self.now)
        });
        if matches!(op.action, Action::Call(Call { kind: CallKind::Model, .. })) {
            let report = reply.as_ref().unwrap_or_else(Failure::details).as_object();
            let usage = report.map(|report| ModelReply::from(report.clone()).usage());
            self.spend(id, Spending::of_tokens(usage.unwrap_or_default()));
        }
        // The job resumes before a halted instance counts as drained, so that its result is not lost.
        self.attempt_ended(flow, id, reply);
        self.count_call(instance, false);
    }

    pub(super) fn timed_out(&mut self, flow: &Compiled, id: OpId) {
        let op = &self.ops[id];
        let (limit, repeatable) =
            (flow.node(op.site).fields.timeout.unwrap_or_default(), op.is_repeatable(flow));
        let doubt =
            if repeatable { "" } else { "; it may have taken effect, so it is not sent again" };
        let failure =
            Failure::new("timeout", format!("there was no result within {limit:?}{doubt}"));
        let (instance, was_call) = (op.instance, self.abort(op.ticket).is_some());
        self.discard_child(flow, id);
        self.attempt_ended(flow, id, Err(failure.retryable(repeatable).doubtful(true)));
        if was_call {
            self.count_call(instance, false);
        }
    }

    pub(super) fn attempt_ended(&mut self, flow: &Compiled, id: OpId, reply: Reply) {
        self.abort(self.ops[id].timeout);
        if matches!(self.ops[id].action, Action::Call(_)) {
            self.notify(|state| Event::CallFinished {
                key: format!("{}:{}", state.setup.run_id, state.ops[id].address).into(),
                result: reply.clone(),
            });
        }
        // A sub-flow that has failed by itself goes on from there, and has its own doubts.
        let own = matches!(self.ops[id].action, Action::Call(_)) || self.ops[id].child.is_none();
        self.ops[id].doubtful = own
            && reply.as_ref().is_err_and(Failure::is_doubtful)
            && !self.ops[id].is_repeatable(flow);
        let op = &self.ops[id];
        match (&reply, &flow.node(op.site).fields.retry) {
            (Err(failure), Some(retry))
                if op.is_covered(flow, retry, failure) && op.tries < retry.attempts.0 =>
            {
                let at = self.now.after(backoff(retry, op.tries, failure));
                let (name, node) = (format!("{}~backoff", op.address), &flow.node(op.site).id);
                self.ops[id].ticket = Some(self.set_timer(at, name, node, Awaited::Backoff(id)));
            }
            _ => self.settle(id, reply),
        }
    }

    pub(super) fn settle(&mut self, id: OpId, reply: Reply) {
        let op = &mut self.ops[id];
        op.reply = Some(reply);
        self.jobs[op.job].pending -= 1;
        if self.jobs[op.job].pending == 0 {
            self.tasks.push_back(Task::Resume(op.job));
        }
    }
}
