//! A call whose outcome no one knows.

use super::protocol::Open;
use super::{Awaited, JobId, OpId, State, Task};
use crate::Warning;
use crate::plan::Compiled;
use flowgraph::capability::{CallKind, Request, RequestKind};
use flowgraph::node::{Action, Path};
use flowgraph::{Failure, Object, Value, object};

impl State {
    /// The attempt's driver ended before it did. That does not count against `retry` or a budget.
    pub(super) fn interrupted(&mut self, flow: &Compiled, id: OpId, doubtful: bool) {
        self.abort(self.ops[id].timeout);
        self.ops[id].tries -= 1;
        self.ops[id].paid = true;
        if doubtful {
            self.ask_outcome(flow, id);
        } else {
            self.tasks.push_back(Task::Send(id));
        }
        self.count_call(self.ops[id].instance, false);
    }

    /// Notes the calls of an agent's turn that failed and may have taken effect. Its model sees only
    /// an error, and is likely to try again.
    pub(super) fn note_doubts(&mut self, flow: &Compiled, id: JobId) {
        let job = &mut self.jobs[id];
        for op in job.ops.iter().map(|op| &self.ops[*op]).filter(|op| op.doubtful) {
            let Action::Call(call) = &op.action else { continue };
            job.doubts.push(call.request.clone());
            if self.notes.warned.insert((op.site, Path::of("outcome_unknown"))) {
                let doubt =
                    Failure::new("outcome_unknown", "a call failed, but may have taken effect");
                self.notes.warnings.push(Warning::new(&flow.node(op.site).id, &doubt));
            }
        }
    }

    /// Whether the op is such a call again. That is told once.
    pub(super) fn repeats_doubt(&mut self, id: OpId) -> bool {
        let (op, doubts) = (&self.ops[id], &mut self.jobs[self.ops[id].job].doubts);
        let Action::Call(call) = &op.action else { return false };
        doubts
            .iter()
            .position(|doubt| *doubt == call.request)
            .map(|at| doubts.swap_remove(at))
            .is_some()
    }

    pub(super) fn ask_outcome(&mut self, flow: &Compiled, id: OpId) {
        self.ops[id].times_asked += 1;
        let op = &self.ops[id];
        let (node, address) =
            (&flow.node(op.site).id, format!("{}~unknown{}", op.address, op.times_asked));
        let message = format!(
            "a call of `{node}` may or may not have taken effect; check, then retry it, give its result or fail it"
        );
        let subject = if let Action::Call(call) = &op.action {
            call.request.clone().into()
        } else {
            Value::Null
        };
        let request = Request::new(
            self.request_id(op.instance, address),
            node,
            RequestKind::OutcomeUnknown,
            message,
        );
        let open = Open { takes_value: true, ..Open::new(request.with_subject(subject)) };
        self.ops[id].ticket = Some(self.ask(open, Awaited::Outcome(id)));
    }

    pub(super) fn outcome_given(&mut self, id: OpId, answer: &Value) {
        let op = &mut self.ops[id];
        op.doubtful = answer["retry"] == false;
        let is_http = matches!(&op.action, Action::Call(call) if call.kind == CallKind::Http);
        match answer.get("value") {
            Some(item) if matches!(op.action, Action::Flow { .. }) => {
                self.settle(id, Ok(vec![item].into()))
            }
            Some(given) if is_http && given.get("status").is_some() => {
                let mut response = object! {"status" => Value::Null, "headers" => Object::new(), "body" => Value::Null};
                response.extend(given.members());
                self.settle(id, Ok(response.into()));
            }
            Some(result) => self.settle(id, Ok(result.clone())),
            None if op.doubtful => {
                let failure = Failure::new(
                    "outcome_unknown",
                    "a person has failed a call whose outcome is unknown",
                );
                self.settle(id, Err(failure.doubtful(true)));
            }
            None => self.tasks.push_back(Task::Send(id)),
        }
    }
}
