//! One action, from its first attempt to its reply.
//!
//! | from | on | to |
//! |---|---|---|
//! | gate | no approval needed, or given | rate limit |
//! | gate | denied | ended |
//! | rate limit | its turn | the run's concurrency limit, then in flight |
//! | in flight | its driver ended | sent again, or a person is asked if that is not safe |
//! | in flight | "pending" from a tool | waiting, until its completion or deadline ends the attempt |
//! | in flight | a result, or an error that is final | ended |
//! | in flight | an error or timeout that `retry` covers, with attempts left | backoff, then rate limit |

use crate::machine::policy::approval::ConsentKey;
use crate::machine::protocol::{Attempt, Command, Ticket};
use crate::machine::{ActionRunId, Awaited, FlowRunId, JobId, NodeRef, Ready, State};
use crate::plan::Compiled;
use crate::report::{Event, Spending};
use flowgraph::capability::{CallKind, Effect, ModelReply};
use flowgraph::node::{
    Action, Backoff, Call, Change, Count, Reply, Retry, RetryErrors, Semantics, Verdict,
};
use flowgraph::{Failure, Text, Value};
use std::time::Duration;

pub(crate) const NOT_SENT_AGAIN: &str = "; it may have taken effect, so it is not sent again";

const MODEL_RETRY: Retry = Retry {
    attempts: Count(3),
    delay: Duration::from_secs(1),
    backoff: Backoff::Exponential,
    max_delay: None,
    jitter: true,
    errors: RetryErrors::Retryable,
};
const LONGEST_DEFAULT_WAIT: Duration = Duration::from_secs(120);

pub(crate) struct ActionRun {
    pub(crate) job: JobId,
    pub(crate) flow_run: FlowRunId,
    pub(crate) site: NodeRef,
    pub(crate) address: Text,
    pub(crate) action: Action,
    /// Attempts so far, and those since a person last asked for a retry.
    pub(crate) attempts: usize,
    pub(crate) tries: usize,
    /// Whether its last attempt may have taken effect, and must not simply be repeated.
    pub(crate) doubtful: bool,
    /// Whether that attempt met a server error, which the release that made it did not doubt.
    has_unheeded_doubt: bool,
    /// The semantics by which it has passed the gate. After a switch it must pass again.
    pub(crate) checked_by: Semantics,
    pub(crate) verdict: Verdict,
    /// Set once it has asked under `ask_once`.
    pub(crate) asked_for: Option<ConsentKey>,
    /// Whether its next attempt has been counted already.
    pub(crate) paid: bool,
    pub(crate) times_asked: usize,
    /// Whether its last attempt can take no completion any more.
    pub(crate) is_wait_over: bool,
    /// Counted apart, since most are answered without a person.
    pub(crate) precautions: usize,
    /// The nodes whose rate limits have let it through, while it has not started yet.
    pub(crate) admitted: Vec<NodeRef>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) timeout: Option<Ticket>,
    /// A sub-flow that runs, or that has failed and can go on.
    pub(crate) child: Option<FlowRunId>,
    /// Whether the sub-flow ended as rejected.
    pub(crate) rejected: bool,
    pub(crate) reply: Option<Reply>,
}

crate::saved!(struct ActionRun {
    job, flow_run, site, address, action, attempts, tries, doubtful, has_unheeded_doubt, checked_by,
    verdict, asked_for, paid, times_asked, precautions, admitted, ticket, timeout, child, rejected,
    reply, is_wait_over,
});

impl ActionRun {
    /// Its failure, if that is the job's too.
    pub(crate) fn fatal(&self) -> Option<&Failure> {
        let tolerant = matches!(&self.action, Action::Call(call) if call.tolerant);
        self.reply.as_ref()?.as_ref().err().filter(|_| !tolerant)
    }

    pub(crate) fn dismiss_doubt(&mut self) {
        self.doubtful = false;
        self.has_unheeded_doubt = false;
    }

    pub(crate) fn is_repeatable(&self, flow: &Compiled) -> bool {
        // An agent's `idempotent` says nothing about the tools that its model picks.
        let declared = flow.node(self.site).fields.idempotent;
        match &self.action {
            Action::Call(call) => {
                call.effect == Effect::Read
                    || call.idempotent
                    || declared && !call.tolerant && !crate::machine::is_undo(&self.address)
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

fn size_of_request(action: &Action) -> u64 {
    match action {
        Action::Call(call) => Value::from(call.request.clone()).size(),
        Action::Ask(question) => question.subject.size() + question.message.len() as u64,
        Action::Flow { items, inputs } => items.size() + Value::from(inputs.clone()).size(),
        Action::Sleep(_) => 0,
    }
}

impl State {
    pub(crate) fn open_action_run(
        &mut self,
        job: JobId,
        address: Text,
        action: Action,
    ) -> ActionRunId {
        let node_run = &self.node_runs[self.jobs[job].node_run];
        self.shared.pace.grow(size_of::<ActionRun>() as u64 + size_of_request(&action));
        self.action_runs.insert(ActionRun {
            job,
            flow_run: node_run.flow_run,
            site: node_run.site,
            address,
            action,
            attempts: 0,
            tries: 0,
            doubtful: false,
            has_unheeded_doubt: false,
            checked_by: self.shared.environment.semantics,
            verdict: Verdict::Unasked,
            asked_for: None,
            paid: false,
            times_asked: 0,
            is_wait_over: false,
            precautions: 0,
            admitted: Vec::new(),
            ticket: None,
            timeout: None,
            child: None,
            rejected: false,
            reply: None,
        })
    }

    pub(crate) fn reopen_action_run(&mut self, flow: &Compiled, id: ActionRunId) {
        let action_run = &mut self.action_runs[id];
        (action_run.reply, action_run.tries) = (None, 0);
        if action_run.doubtful {
            return self.ask_outcome(flow, id);
        }
        self.forget_denial(id);
        self.perform(flow, Ready::Approve(id));
    }

    /// Removes an action and aborts what it waits for. Its sub-flow is the caller's to drop.
    pub(crate) fn drop_action_run(
        &mut self,
        flow: &Compiled,
        id: ActionRunId,
    ) -> Option<FlowRunId> {
        self.return_admission(flow, id);
        let action_run = self.action_runs.remove(id)?;
        self.abort(action_run.timeout);
        match self.abort(action_run.ticket) {
            Some(Awaited::Result(_)) => self.count_call(action_run.flow_run, false),
            Some(Awaited::Approval(_)) => _ = self.withdraw_question(action_run.asked_for, id),
            _ => {}
        }
        action_run.child
    }

    /// Sends an approved action as soon as the limits allow.
    pub(crate) fn send(&mut self, flow: &Compiled, id: ActionRunId) {
        if self.needs_new_check(id) {
            self.return_admission(flow, id);
            return self.check_approval(flow, id);
        }
        let has_old_doubt = self.has(Change::DoubtfulServerErrors)
            && std::mem::take(&mut self.action_runs[id].has_unheeded_doubt);
        if has_old_doubt || self.repeats_doubt(id) {
            return self.ask_outcome(flow, id);
        }
        let action_run = &self.action_runs[id];
        let full = !self.queued.is_empty() || !self.has_room();
        if let Some(site) = self.next_rate(flow, id) {
            self.await_admission(flow, id, site);
        } else if full && matches!(action_run.action, Action::Call(_)) {
            self.queued.push_back(id);
        } else {
            self.launch(flow, id);
        }
    }

    fn needs_new_check(&self, id: ActionRunId) -> bool {
        self.action_runs[id].checked_by != self.shared.environment.semantics
    }

    pub(crate) fn has_room(&self) -> bool {
        self.flow_runs[self.root].in_flight < self.setup.concurrency
    }

    /// Launches the next call that waits for room, and tells whether there was one to look at.
    pub(crate) fn launch_queued(&mut self, flow: &Compiled) -> bool {
        let Some(id) = self.has_room().then(|| self.queued.pop_front()).flatten() else {
            return false;
        };
        match self.action_runs.get(id).map(|action_run| self.is_halted(action_run.flow_run)) {
            Some(true) => self.ready.push_back(Ready::Send(id)),
            Some(false) if self.needs_new_check(id) => self.send(flow, id),
            Some(false) => self.launch(flow, id),
            None => {}
        }
        true
    }

    fn launch(&mut self, flow: &Compiled, id: ActionRunId) {
        if self.refuse_over_budget(flow, id) {
            return;
        }
        self.use_admission(flow, id);
        if let (false, Action::Call(call)) =
            (std::mem::take(&mut self.action_runs[id].paid), &self.action_runs[id].action)
        {
            self.spend(id, Spending::of_call(call.kind));
        }
        let action_run = &mut self.action_runs[id];
        action_run.has_unheeded_doubt = false;
        action_run.is_wait_over = false;
        (action_run.attempts, action_run.tries) = (action_run.attempts + 1, action_run.tries + 1);
        let (node, flow_run) = (flow.node(action_run.site), action_run.flow_run);
        match (action_run.action.clone(), action_run.child) {
            (Action::Call(call), _) => {
                let ticket = self.tickets.insert(Awaited::Result(id));
                let mut attempt = Attempt {
                    address: action_run.address.clone(),
                    node: node.id.clone(),
                    scope: flow.plans[action_run.site.plan].scope.clone(),
                    keys_name: None,
                    number: action_run.attempts,
                    call,
                    repeatable: action_run.is_repeatable(flow),
                };
                if attempt.is_claim() {
                    attempt.keys_name = Some(flow.plans[action_run.site.plan].keys_name(node));
                }
                action_run.ticket = Some(ticket);
                let job = action_run.job;
                self.note_attempt(job, ticket, &attempt);
                self.log_attempt(flow, id);
                self.commands.push_back(Command::Call(ticket, attempt));
                self.count_call(flow_run, true);
            }
            (_, Some(child)) => {
                let by_person = action_run.tries == 1;
                self.release(child, by_person);
            }
            (Action::Flow { items, inputs }, None) => {
                match self.start_child(flow, id, &items, &inputs) {
                    Ok(child) => self.action_runs[id].child = Some(child),
                    Err(failure) => return self.settle(id, Err(failure)),
                }
            }
            _ => {}
        }
        if let Some(limit) = self.timeout_of(flow, id) {
            let name = format!("{}~timeout", self.action_runs[id].address);
            self.action_runs[id].timeout =
                Some(self.set_timer(self.now.after(limit), name, &node.id, Awaited::Timeout(id)));
        }
    }

    pub(crate) fn call_finished(&mut self, flow: &Compiled, id: ActionRunId, reply: Reply) {
        if let Some(pending) = self.pending_in(id, &reply) {
            return self.await_completion(flow, id, pending);
        }
        let action_run = &self.action_runs[id];
        let flow_run = action_run.flow_run;
        let reply = reply.and_then(|result| {
            let Action::Call(call) = &action_run.action else { return Ok(result) };
            call.judge(result, self.now, self.shared.environment.semantics)
        });
        if matches!(action_run.action, Action::Call(Call { kind: CallKind::Model, .. })) {
            let report = reply.as_ref().unwrap_or_else(Failure::details).as_object();
            let usage = report.map(|report| ModelReply::from(report.clone()).usage());
            self.spend(id, Spending::of_tokens(usage.unwrap_or_default()));
            if let Some(tokens) = report.and_then(|it| it["usage"]["estimated_tokens"].as_u64()) {
                self.spend_estimate(flow, id, tokens);
            }
        }
        let reply = reply.map_err(|failure| self.doubt_server_error(flow, id, failure));
        if let Err(failure) = &reply {
            self.drop_kept_completion(id, failure);
        }
        // The job resumes before a halted flow run counts as drained, so that its result is not lost.
        self.attempt_ended(flow, id, reply);
        self.count_call(flow_run, false);
    }

    /// A server error after a write that is not safe to repeat counts like a timeout.
    pub(crate) fn doubt_server_error(
        &mut self,
        flow: &Compiled,
        id: ActionRunId,
        failure: Failure,
    ) -> Failure {
        let action_run = &self.action_runs[id];
        let Action::Call(call) = &action_run.action else { return failure };
        if failure.is_doubtful()
            || action_run.is_repeatable(flow)
            || !call.met_server_error(&failure)
        {
            return failure;
        }
        if !self.has(Change::DoubtfulServerErrors) {
            self.action_runs[id].has_unheeded_doubt = true;
            return failure;
        }
        let message = format!("{}{NOT_SENT_AGAIN}", failure.message());
        failure.with_message(message).retryable(false).doubtful(true)
    }

    pub(crate) fn timed_out(&mut self, flow: &Compiled, id: ActionRunId) {
        let action_run = &self.action_runs[id];
        let (limit, repeatable) =
            (self.timeout_of(flow, id).unwrap_or_default(), action_run.is_repeatable(flow));
        let doubt = if repeatable { "" } else { NOT_SENT_AGAIN };
        let failure =
            Failure::new("timeout", format!("there was no result within {limit:?}{doubt}"));
        let (flow_run, was_call) = (action_run.flow_run, self.abort(action_run.ticket).is_some());
        self.discard_child(flow, id);
        self.attempt_ended(flow, id, Err(failure.retryable(repeatable).doubtful(true)));
        if was_call {
            self.count_call(flow_run, false);
        }
    }

    pub(crate) fn attempt_ended(&mut self, flow: &Compiled, id: ActionRunId, reply: Reply) {
        self.abort(self.action_runs[id].timeout);
        self.log_reply(flow, id, &reply);
        if let Err(failure) = &reply {
            self.note_failure(flow, id, failure);
        }
        if matches!(self.action_runs[id].action, Action::Call(_)) {
            self.notify(|state| Event::CallFinished {
                key: state.key_of_call(id),
                result: reply.clone(),
            });
        }
        // A sub-flow that has failed by itself goes on from there, and has its own doubts.
        let own = matches!(self.action_runs[id].action, Action::Call(_))
            || self.action_runs[id].child.is_none();
        self.action_runs[id].doubtful = own
            && reply.as_ref().is_err_and(Failure::is_doubtful)
            && !self.action_runs[id].is_repeatable(flow);
        let action_run = &self.action_runs[id];
        let by_default = || self.default_retry(id, reply.as_ref().err()?);
        match (&reply, self.retry_of(flow, id).or_else(by_default)) {
            (Err(failure), Some(retry))
                if action_run.is_covered(flow, retry, failure)
                    && action_run.tries < retry.attempts.0 =>
            {
                let at = self.now.after(self.backoff(id, retry, failure));
                let (name, node) =
                    (format!("{}~backoff", action_run.address), &flow.node(action_run.site).id);
                self.action_runs[id].ticket =
                    Some(self.set_timer(at, name, node, Awaited::Backoff(id)));
            }
            _ => self.settle(id, reply),
        }
    }

    /// A model call changes nothing, and providers are often busy for a moment. One that has run
    /// out of time, or is told to wait long, would hold the run up unasked.
    fn default_retry(&self, id: ActionRunId, failure: &Failure) -> Option<&'static Retry> {
        let action = &self.action_runs[id].action;
        let is_model = matches!(action, Action::Call(Call { kind: CallKind::Model, .. }));
        let is_brief = failure.code() != "timeout"
            && failure.retry_delay().is_none_or(|delay| delay <= LONGEST_DEFAULT_WAIT);
        (is_model && is_brief && self.has(Change::ModelRetries)).then_some(&MODEL_RETRY)
    }

    pub(crate) fn settle(&mut self, id: ActionRunId, reply: Reply) {
        let action_run = &mut self.action_runs[id];
        action_run.reply = Some(reply);
        self.jobs[action_run.job].pending -= 1;
        if self.jobs[action_run.job].pending == 0 {
            self.ready.push_back(Ready::Resume(action_run.job));
        }
    }
}
