//! A call whose outcome no one knows.

use crate::machine::protocol::OpenRequest;
use crate::machine::{ActionRunId, Awaited, JobId, Ready, State, is_undo};
use crate::plan::Compiled;
use crate::report::Warning;
use flowgraph::capability::{CallKind, Request, RequestKind};
use flowgraph::node::{Action, Call, KnownTool, Path};
use flowgraph::{Failure, Object, Value, object};

impl State {
    /// The attempt's driver ended before it did. That does not count against `retry` or a budget.
    pub(crate) fn interrupted(&mut self, flow: &Compiled, id: ActionRunId, doubtful: bool) {
        self.abort(self.action_runs[id].timeout);
        self.action_runs[id].tries -= 1;
        self.action_runs[id].paid = true;
        self.log_interruption(id, doubtful);
        if self.has_found_no_effect(id) || doubtful && self.settles_write(id) {
            self.stop_settling(id);
        } else if doubtful {
            self.ask_outcome(flow, id);
        } else {
            self.ready.push_back(Ready::Send(id));
        }
        self.count_call(self.action_runs[id].flow_run, false);
    }

    /// Notes the calls of an agent's turn that failed and may have taken effect. Its model sees only
    /// an error, and is likely to try again.
    pub(crate) fn note_doubts(&mut self, flow: &Compiled, id: JobId) {
        let job = &mut self.jobs[id];
        for action_run in job
            .action_runs
            .iter()
            .map(|action_run| &self.action_runs[*action_run])
            .filter(|action_run| action_run.doubtful)
        {
            let Action::Call(call) = &action_run.action else { continue };
            job.doubts.push(call.request.clone());
            self.shared.warnings.once(action_run.site, Path::of("outcome_unknown"), || {
                let doubt =
                    Failure::new("outcome_unknown", "a call failed, but may have taken effect");
                Warning::new(&flow.node(action_run.site).id, &doubt)
            });
        }
    }

    /// Whether the action is such a call again. That is told once.
    pub(crate) fn repeats_doubt(&mut self, id: ActionRunId) -> bool {
        let (action_run, doubts) =
            (&self.action_runs[id], &mut self.jobs[self.action_runs[id].job].doubts);
        let Action::Call(call) = &action_run.action else { return false };
        doubts
            .iter()
            .position(|doubt| *doubt == call.request)
            .map(|at| doubts.swap_remove(at))
            .is_some()
    }

    pub(crate) fn ask_outcome(&mut self, flow: &Compiled, id: ActionRunId) {
        self.action_runs[id].times_asked += 1;
        let action_run = &self.action_runs[id];
        let node = &flow.node(action_run.site).id;
        let message = match self.settles_write(id) {
            true => format!(
                "the run is being undone, and a call of `{node}` may or may not have taken effect; check, then give its result to have it undone, answer retry if it had no effect (it is not sent again), or fail it to leave it as it is"
            ),
            false => format!(
                "{} of `{node}` may or may not have taken effect; check, then retry it, give its result or fail it",
                if is_undo(&action_run.address) { "the undo of a write" } else { "a call" }
            ),
        };
        let subject = if let Action::Call(call) = &action_run.action {
            call.request.clone().into()
        } else {
            Value::Null
        };
        let tool = subject["tool"].as_str().and_then(|tool| flow.contracts.get(tool));
        let schema = match action_run.action {
            Action::Flow { .. } => flow.stand_in_schema(flow.node(action_run.site)),
            Action::Call(Call { kind: CallKind::Plugin, .. }) => flow
                .node(action_run.site)
                .info
                .result_schema
                .and_then(|it| flowgraph::Schema::new(it).ok()),
            _ => tool.and_then(KnownTool::output),
        };
        let request = Request::new(
            self.id_of_outcome_request(id, action_run.times_asked),
            node,
            RequestKind::OutcomeUnknown,
            message,
        );
        let open = OpenRequest {
            takes_value: true,
            schema,
            result_limits: self.result_limits(flow, id),
            ..OpenRequest::new(request.with_subject(subject))
        };
        self.action_runs[id].ticket = Some(self.ask(open, Awaited::Outcome(id)));
    }

    pub(crate) fn outcome_given(&mut self, flow: &Compiled, id: ActionRunId, answer: &Value) {
        let action_run = &mut self.action_runs[id];
        action_run.doubtful = answer["retry"] == false;
        let is_http =
            matches!(&action_run.action, Action::Call(call) if call.kind == CallKind::Http);
        match answer.get("value") {
            Some(item) if matches!(action_run.action, Action::Flow { .. }) => {
                self.settle(id, Ok(vec![item].into()))
            }
            Some(given) if is_http && given.get("status").is_some() => {
                let mut response = object! {"status" => Value::Null, "headers" => Object::new(), "body" => Value::Null};
                response.extend(given.members());
                self.settle(id, Ok(response.into()));
            }
            Some(result) => self.settle(id, Ok(result.clone())),
            None if action_run.doubtful => {
                let failure = Failure::new(
                    "outcome_unknown",
                    "a person has failed a call whose outcome is unknown",
                );
                self.settle(id, Err(failure.doubtful(true)));
            }
            None => {}
        }
        self.log_answer(flow, id);
        match self.action_runs[id].reply {
            Some(_) => {}
            None if self.settles_write(id) => self.stop_settling(id),
            None => self.ready.push_back(Ready::Send(id)),
        }
    }
}
