//! What happens to an action before it may be sent: approval modes and questions.

use super::protocol::Open;
use super::{Awaited, OpId, Site, State, Task};
use crate::plan::Compiled;
use flowgraph::capability::{Effect, Request, RequestKind};
use flowgraph::node::{Action, Call};
use flowgraph::{ApprovalMode, Failure, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Allow,
    AskOnce,
    Ask,
    Refuse,
}

/// Approval modes as two strictnesses, so that a floor and a node's mode combine to the stricter.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    reads: Rule,
    writes: Rule,
}

impl From<ApprovalMode> for Policy {
    fn from(mode: ApprovalMode) -> Self {
        let (reads, writes) = match mode {
            ApprovalMode::Auto => (Rule::Allow, Rule::Allow),
            ApprovalMode::AskOnce => (Rule::Allow, Rule::AskOnce),
            ApprovalMode::Ask => (Rule::Allow, Rule::Ask),
            ApprovalMode::AskAll => (Rule::Ask, Rule::Ask),
            _ => (Rule::Allow, Rule::Refuse),
        };
        Self { reads, writes }
    }
}

impl Policy {
    pub(super) fn with(self, other: Self) -> Self {
        Self { reads: self.reads.max(other.reads), writes: self.writes.max(other.writes) }
    }

    fn rule(self, call: &Call) -> Rule {
        match call.effect {
            _ if !call.is_gated() => Rule::Allow,
            Effect::Read => self.reads,
            _ => self.writes,
        }
    }
}

/// The one question of a node under `ask_once`.
pub(super) enum Consent {
    /// The op that asks, and those that wait for its answer.
    Open(OpId, Vec<OpId>),
    Given,
    Denied(Failure),
}

fn denial(answer: &Value) -> Failure {
    let comment = answer["comment"].as_str().map(|comment| format!(": {comment}"));
    Failure::new("denied", format!("a person denied the call{}", comment.unwrap_or_default()))
}

impl State {
    pub(super) fn gate(&mut self, flow: &Compiled, id: OpId) {
        if self.refuse_over_budget(flow, id) {
            return;
        }
        let op = &self.ops[id];
        let (plan, node) = (&flow.plans[op.site.0], flow.node(op.site));
        let call = match &op.action {
            Action::Call(call) if op.approval.is_none() => call,
            Action::Call(_) | Action::Flow { .. } => return self.send(flow, id),
            Action::Sleep(until) => {
                self.ops[id].ticket = Some(self.set_timer(
                    *until,
                    format!("{}~sleep", op.address),
                    &node.id,
                    Awaited::Reply(id),
                ));
                return;
            }
            Action::Ask(question) => {
                let request = Request::new(
                    self.request_id(op.instance, op.address.to_string()),
                    &node.id,
                    question.kind,
                    &question.message,
                )
                .with_subject(&question.subject)
                .with_deadline(question.deadline.map(|span| self.now.after(span)));
                let open = Open { schema: question.schema.clone(), ..Open::new(request) };
                self.ops[id].ticket = Some(self.ask(open, Awaited::Reply(id)));
                return;
            }
        };
        let rule = self.instances[op.instance].policy(plan, node).rule(call);
        // In a fork, the yes that stands for a reused call must not cover a changed one.
        let rule =
            if rule == Rule::AskOnce && self.setup.origin.is_some() { Rule::Ask } else { rule };
        match (rule, self.consents.get_mut(&op.site)) {
            (Rule::Allow, _) | (Rule::AskOnce, Some(Consent::Given)) => self.send(flow, id),
            (Rule::Refuse, _) => {
                let message = match self.instances[op.instance].holds_back(plan, node) {
                    true => {
                        "this call is not a read, and only nodes downstream of a sealed plan may make one"
                    }
                    false => "only reads are allowed here, and this call is not one",
                };
                self.settle(id, Err(Failure::new("denied", message)));
            }
            (Rule::AskOnce, Some(Consent::Open(_, waiting))) => waiting.push(id),
            (Rule::AskOnce, Some(Consent::Denied(failure))) => {
                let failure = failure.clone();
                self.settle(id, Err(failure));
            }
            (Rule::AskOnce | Rule::Ask, _) => {
                self.ask_approval(flow, id, call.clone(), rule == Rule::AskOnce)
            }
        }
    }

    fn ask_approval(&mut self, flow: &Compiled, id: OpId, call: Call, once: bool) {
        self.ops[id].times_asked += 1;
        let op = &self.ops[id];
        let node = &flow.node(op.site).id;
        let calls = if once {
            format!("this and every later call of `{node}`")
        } else {
            format!("this call of `{node}`")
        };
        let address = self.request_id(op.instance, format!("{}~ask{}", op.address, op.times_asked));
        let request = Request::new(address, node, RequestKind::Approval, format!("Allow {calls}?"));
        let request = request.with_subject(call.request.clone());
        self.consents.extend(once.then(|| (op.site, Consent::Open(id, Vec::new()))));
        let tool = call.request["tool"].as_str().and_then(|tool| flow.contracts.get(tool));
        let schema = tool.and_then(|tool| tool.input.clone());
        let open = Open { call: Some(call), schema, ..Open::new(request) };
        self.ops[id].ticket = Some(self.ask(open, Awaited::Approval(id)));
    }

    pub(super) fn approval_given(&mut self, id: OpId, answer: &Value) {
        let op = &mut self.ops[id];
        let (site, approved) = (op.site, answer["approve"] == true);
        op.approval = answer.as_object().filter(|_| approved).cloned();
        if let Action::Call(call) = &mut op.action
            && let Some(edited) = call.edited(&answer["subject"]).filter(|_| approved)
        {
            call.request = edited;
        }
        if approved {
            self.tasks.push_back(Task::Send(id));
        } else {
            self.settle(id, Err(denial(answer)));
        }
        if self.withdraw_question(site, id) {
            self.consents.insert(
                site,
                if approved { Consent::Given } else { Consent::Denied(denial(answer)) },
            );
        }
    }

    /// If `id` asked for its whole node, sends those that waited for it back to the gate.
    pub(super) fn withdraw_question(&mut self, site: Site, id: OpId) -> bool {
        let Some(Consent::Open(asker, waiting)) = self.consents.get(&site) else { return false };
        let asked = *asker == id;
        if asked {
            self.tasks.extend(waiting.iter().copied().map(Task::Gate));
            self.consents.remove(&site);
        }
        asked
    }

    /// A person who asks for a retry is asked for approval anew.
    pub(super) fn forget_denial(&mut self, site: Site) {
        if matches!(self.consents.get(&site), Some(Consent::Denied(_))) {
            self.consents.remove(&site);
        }
    }
}
