//! What happens to an action before it may be sent: approval modes and questions.

use crate::machine::protocol::OpenRequest;
use crate::machine::{ActionRunId, Awaited, NodeRef, Ready, State};
use crate::plan::Compiled;
use crate::report::Warning;
use flowgraph::capability::{Effect, Request, RequestKind};
use flowgraph::node::{Action, Call, Change, Path, Verdict};
use flowgraph::{ApprovalMode, Failure, Schema, Text, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Allow,
    /// In a fork: see [`OpenRequest::is_precaution`].
    Precaution,
    AskOnce,
    Ask,
    Refuse,
}

crate::saved!(
    enum Rule {
        Allow,
        Precaution,
        AskOnce,
        Ask,
        Refuse,
    }
);

/// Approval modes as two strictnesses, so that a floor and a node's mode combine to the stricter.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    reads: Rule,
    writes: Rule,
}

crate::saved!(struct Policy { reads, writes });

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
    pub(crate) fn with(self, other: Self) -> Self {
        Self { reads: self.reads.max(other.reads), writes: self.writes.max(other.writes) }
    }

    /// The mode that treats a write as it does.
    pub(crate) fn mode_of_writes(self) -> ApprovalMode {
        match self.writes {
            Rule::Allow => ApprovalMode::Auto,
            Rule::AskOnce => ApprovalMode::AskOnce,
            Rule::Precaution | Rule::Ask => ApprovalMode::Ask,
            Rule::Refuse => ApprovalMode::ReadOnly,
        }
    }

    fn rule(self, call: &Call) -> Rule {
        match call.effect {
            _ if !call.is_gated() => Rule::Allow,
            Effect::Read => self.reads,
            _ => self.writes,
        }
    }
}

/// What one answer under `ask_once` covers: a node, or one tool of an agent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ConsentKey(NodeRef, Option<Text>);

crate::saved!(ConsentKey as (NodeRef, Option<Text>), |it| (it.0, it.1.clone()), |(site, tool)| {
    Some(ConsentKey(site, tool))
});

/// The one question under `ask_once`.
pub(crate) enum Consent {
    /// The action that asks, and those that wait for its answer.
    Open(ActionRunId, Vec<ActionRunId>),
    Given,
    /// The person had to correct the call, which says nothing for the others.
    Corrected,
    Denied(Failure),
}

crate::saved!(
    enum Consent {
        Open(asker, waiting),
        Given,
        Corrected,
        Denied(failure),
    }
);

/// Null stands for the deadline.
fn denial(answer: &Value) -> Failure {
    if answer.is_null() {
        return Failure::new("denied", "no one approved the call before its `approval_deadline`");
    }
    let comment = answer["comment"].as_str().map(|comment| format!(": {comment}"));
    Failure::new("denied", format!("a person denied the call{}", comment.unwrap_or_default()))
}

fn schema_of_arguments<'a>(flow: &'a Compiled, call: &Call) -> Option<&'a Schema> {
    flow.contracts.get(call.request["tool"].as_str()?)?.computed_input.as_ref()
}

impl State {
    pub(crate) fn check_approval(&mut self, flow: &Compiled, id: ActionRunId) {
        if self.refuse_over_budget(flow, id) {
            return;
        }
        self.action_runs[id].checked_by = self.shared.environment.semantics;
        let action_run = &self.action_runs[id];
        let (plan, node) = (&flow.plans[action_run.site.plan], flow.node(action_run.site));
        let call = match &action_run.action {
            Action::Call(call) if !matches!(action_run.verdict, Verdict::Approved(_)) => call,
            Action::Call(_) | Action::Flow { .. } => return self.send(flow, id),
            Action::Sleep(_) | Action::Ask(_) if self.has_lost(id) => return self.close_wait(id),
            Action::Sleep(until) => {
                self.action_runs[id].ticket = Some(self.set_timer(
                    *until,
                    format!("{}~sleep", action_run.address),
                    &node.id,
                    Awaited::Reply(id),
                ));
                return;
            }
            Action::Ask(question) => {
                let request = Request::new(
                    self.request_id(action_run.flow_run, action_run.address.to_string()),
                    &node.id,
                    question.kind,
                    &question.message,
                )
                .with_subject(&question.subject)
                .with_deadline(question.deadline.map(|span| self.now.after(span)));
                let open = OpenRequest {
                    schema: question.schema.clone(),
                    has_flows_words: node.agent.is_none(),
                    ..OpenRequest::new(request)
                };
                self.action_runs[id].ticket = Some(self.ask(open, Awaited::Reply(id)));
                return;
            }
        };
        let own = self.flow_runs[action_run.flow_run].policy(plan, node, call.granted);
        let rule =
            self.policy_of_step(id).unwrap_or_else(|| self.policy_of(flow, id, own)).rule(call);
        // In a fork, the yes that stands for a reused call must not cover a changed one.
        let rule =
            if rule == Rule::AskOnce && self.setup.origin.is_some() { Rule::Ask } else { rule };
        let rule = if call.is_write() { rule.max(self.least_rule_of_writes()) } else { rule };
        let is_unwanted = matches!(rule, Rule::AskOnce | Rule::Ask) && self.has_lost(id);
        let correction_covers_all = !self.has(Change::CorrectionCoversOneCall);
        let key = (rule == Rule::AskOnce).then(|| self.consent_key(id));
        match (rule, key.and_then(|key| self.consents.get_mut(&key))) {
            (Rule::Allow, _) | (Rule::AskOnce, Some(Consent::Given)) => self.send(flow, id),
            (Rule::AskOnce, Some(Consent::Corrected)) if correction_covers_all => {
                self.send(flow, id)
            }
            _ if is_unwanted => self.close_wait(id),
            (Rule::Refuse, _) => {
                let message = match self.flow_runs[action_run.flow_run].holds_back(plan, node) {
                    true => {
                        "this call is not a read, and only nodes downstream of a sealed plan may make one"
                    }
                    false => "only reads are allowed here, and this call is not one",
                };
                if !self.setup.pins.is_empty() || !flow.plans[0].stubs.is_empty() {
                    self.shared.warnings.once(action_run.site, Path::of("call_refused"), || {
                        let refusal = format!("this partial run has refused a call: {message}");
                        Warning::new(&node.id, &Failure::new("call_refused", refusal))
                    });
                }
                self.action_runs[id].verdict = Verdict::Refused;
                self.settle(id, Err(Failure::new("denied", message)));
            }
            (Rule::AskOnce, Some(Consent::Open(_, waiting))) => waiting.push(id),
            (Rule::AskOnce, Some(Consent::Denied(failure))) => {
                let failure = failure.clone();
                self.action_runs[id].verdict = Verdict::Denied;
                self.settle(id, Err(failure));
            }
            (Rule::Precaution | Rule::AskOnce | Rule::Ask, _) => {
                self.ask_approval(flow, id, call.clone(), rule)
            }
        }
    }

    fn consent_key(&self, id: ActionRunId) -> ConsentKey {
        let action_run = &self.action_runs[id];
        let tool = match &action_run.action {
            Action::Call(call) if call.tolerant && self.has(Change::ConsentPerTool) => {
                call.request["tool"].as_text().cloned()
            }
            _ => None,
        };
        ConsentKey(action_run.site, tool)
    }

    fn least_rule_of_writes(&self) -> Rule {
        match self.setup.origin {
            Some(_) if self.asks_before_writes => Rule::Ask,
            Some(_) if self.has(Change::CarefulForks) && !self.is_undoing() => Rule::Precaution,
            _ => Rule::Allow,
        }
    }

    fn ask_approval(&mut self, flow: &Compiled, id: ActionRunId, call: Call, rule: Rule) {
        let key = (rule == Rule::AskOnce).then(|| self.consent_key(id));
        self.action_runs[id].asked_for = key.clone();
        let (word, count) = match rule {
            Rule::Precaution => ("path", &mut self.action_runs[id].precautions),
            _ => ("ask", &mut self.action_runs[id].times_asked),
        };
        *count += 1;
        let suffix = format!("~{word}{count}");
        let action_run = &self.action_runs[id];
        let node = &flow.node(action_run.site).id;
        let calls = match &key {
            Some(_) if self.is_undoing() => {
                format!("the undo of this and every other write of `{node}`")
            }
            None if self.is_undoing() => format!("this undo of a write of `{node}`"),
            Some(ConsentKey(_, Some(tool))) => {
                format!("this and every later call of `{tool}` by `{node}`")
            }
            Some(_) => format!("this and every later call of `{node}`"),
            None => format!("this call of `{node}`"),
        };
        let address =
            self.request_id(action_run.flow_run, format!("{}{suffix}", action_run.address));
        let request = Request::new(address, node, RequestKind::Approval, format!("Allow {calls}?"));
        let deadline = self.approval_deadline(flow, id).map(|span| self.now.after(span));
        let request = request.with_subject(call.request.clone()).with_deadline(deadline);
        self.consents.extend(key.map(|key| (key, Consent::Open(id, Vec::new()))));
        let schema = schema_of_arguments(flow, &call).cloned();
        let open = OpenRequest {
            call: Some(call),
            schema,
            is_precaution: rule == Rule::Precaution,
            ..OpenRequest::new(request)
        };
        self.action_runs[id].ticket = Some(self.ask(open, Awaited::Approval(id)));
    }

    pub(crate) fn approval_given(&mut self, flow: &Compiled, id: ActionRunId, answer: &Value) {
        let checks_edits = self.has(Change::CheckedArguments);
        let action_run = &mut self.action_runs[id];
        let approved = answer["approve"] == true;
        let asked_for = action_run.asked_for.take();
        let approval = answer.as_object().filter(|_| approved).cloned();
        action_run.verdict = approval.map_or(Verdict::Denied, Verdict::Approved);
        let mut consent = if approved { Consent::Given } else { Consent::Denied(denial(answer)) };
        let mut refusal = (!approved).then(|| denial(answer));
        if let Action::Call(call) = &mut action_run.action
            && let Some(edited) = call.edited(&answer["subject"]).filter(|_| approved)
        {
            if edited != call.request {
                consent = Consent::Corrected;
                // An answer is checked when it is given, but a fork may have another schema.
                let schema = schema_of_arguments(flow, call).filter(|_| checks_edits);
                let error = schema.and_then(|schema| schema.check(&edited["args"]).err());
                refusal = error.map(|error| error.to_failure());
            }
            call.request = edited;
        }
        match refusal {
            None => self.ready.push_back(Ready::Send(id)),
            Some(failure) => {
                // At a retry, a person is asked again.
                self.action_runs[id].verdict = Verdict::Denied;
                self.settle(id, Err(failure));
            }
        }
        // What an earlier release asked for a whole agent holds for the tool that was shown.
        if self.withdraw_question(asked_for, id) {
            self.consents.insert(self.consent_key(id), consent);
        }
    }

    /// If `id` asked for others too, sends those that waited for it back to be approved.
    pub(crate) fn withdraw_question(&mut self, key: Option<ConsentKey>, id: ActionRunId) -> bool {
        let Some(key) = key else { return false };
        let Some(Consent::Open(asker, waiting)) = self.consents.get(&key) else { return false };
        let asked = *asker == id;
        if asked {
            self.ready.extend(waiting.iter().copied().map(Ready::Approve));
            self.consents.remove(&key);
        }
        asked
    }

    /// A person who asks for a retry is asked for approval anew.
    pub(crate) fn forget_denial(&mut self, id: ActionRunId) {
        let key = self.consent_key(id);
        if matches!(self.consents.get(&key), Some(Consent::Denied(_))) {
            self.consents.remove(&key);
        }
    }
}
