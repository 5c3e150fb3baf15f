//! A unit of work that waits: for its actions, or after a failure for a retry.

use super::body_errors::on_error_of_loop;
use super::flow_run::Culprit;
use crate::machine::protocol::{Command, OpenRequest, Ticket};
use crate::machine::recall::paused;
use crate::machine::undo::Captured;
use crate::machine::{ActionRunId, Awaited, JobId, NodeRunId, Ready, State};
use crate::plan::Compiled;
use crate::report::{Event, Position};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::node::{Action, Change, Ending, MAIN, Name, OnError, Step, Work};
use flowgraph::{Failure, Object, Timestamp, Value, object};
use smallvec::SmallVec;
use std::fmt::Write;

pub(crate) struct Job {
    pub(crate) node_run: NodeRunId,
    pub(crate) unit: usize,
    began: Timestamp,
    /// How many steps have had actions. It never starts over, so that no address is used twice.
    turn: usize,
    state: Value,
    pub(crate) action_runs: SmallVec<[ActionRunId; 1]>,
    pub(crate) pending: usize,
    /// Whether it counts against the node's `concurrency`.
    busy: bool,
    pub(crate) parked: Option<(Ticket, Failure)>,
    times_parked: usize,
    /// The requests of an agent's calls that may have taken effect.
    pub(crate) doubts: Vec<Object>,
    /// Whether a wait of it was closed, so that it ends with no item.
    pub(crate) is_closed: bool,
    /// In a kind that works on the whole list, the item that has failed it.
    failed_item: Option<usize>,
}

crate::saved!(struct Job {
    node_run, unit, began, turn, state, action_runs, pending, busy, parked, times_parked, doubts,
    is_closed, failed_item,
});

fn one_plan() -> Failure {
    let message =
        "a run has one plan, but the planner got several items; give it `execution: once`";
    Failure::new("several_plans", message)
}

impl State {
    pub(crate) fn start_unit(
        &mut self,
        flow: &Compiled,
        node_run: NodeRunId,
        unit: usize,
        job: Option<JobId>,
    ) {
        let (node, now) =
            (flow.node(self.node_runs[node_run].site), self.time_of(flow, node_run, unit));
        if self.shared.inspection.lookout.is_some() {
            self.look_out(flow, node_run, unit, now);
        }
        let responded = self.shared.response.is_some();
        if node.agent.is_some() {
            self.deliver_early(flow, node_run, unit);
        }
        let crowded = node.is_planner() && self.node_runs[node_run].units() > 1;
        let refusal = crowded.then(one_plan).or_else(|| self.forced_failure(flow, node_run));
        // A probe would see each evaluation twice.
        let can_start_over = !node.info.whole_list && self.shared.inspection.probe.is_none();
        self.shared.pace.recall.may_pause = self.shared.pace.is_on && can_start_over;
        let step = self.unit(flow, node_run, unit, now).attempt(|work| {
            let step = refusal.map_or_else(|| node.kind.start(work), Err);
            if work.shared.pace.recall.has_paused() { Err(paused()) } else { step }
        });
        if self.shared.has_paused_in_unit() {
            return self.pause(node_run, Some((unit, job)));
        }
        self.report_bindings(flow, node_run);
        if let Some(response) = self.shared.response.clone().filter(|_| !responded) {
            self.notify(|_| Event::Responded { response: response.into() });
        }
        if job.is_none() && matches!(step, Ok(Step::Done)) {
            return;
        }
        let job = job.unwrap_or_else(|| self.open_job(node_run, unit));
        self.jobs[job].began = now;
        self.follow(flow, job, step);
    }

    /// What a unit that starts reads as `now`. In a fork it is what the same unit read before.
    fn time_of(&mut self, flow: &Compiled, node_run: NodeRunId, unit: usize) -> Timestamp {
        let matters = self.setup.origin.is_some() || self.shared.inspection.times.is_some();
        if !matters || !flow.node(self.node_runs[node_run].site).reads_now {
            return self.now;
        }
        let address = self.unit_address(flow, node_run, unit);
        let before =
            self.setup.origin.as_ref().and_then(|origin| origin.times.get(address.as_str()));
        let time = before.copied().unwrap_or(self.now);
        if let Some(times) = &mut self.shared.inspection.times {
            times.insert(address.as_str().into(), time);
        }
        time
    }

    fn report_bindings(&mut self, flow: &Compiled, node_run: NodeRunId) {
        if let Some(resolved) = self
            .shared
            .inspection
            .resolved
            .as_mut()
            .filter(|all| !all.is_empty())
            .map(std::mem::take)
        {
            let node_run = &self.node_runs[node_run];
            self.commands.push_back(Command::Resolved(
                self.address(node_run.pass, flow.node(node_run.site)),
                resolved,
            ));
        }
    }

    pub(crate) fn open_job(&mut self, node_run: NodeRunId, unit: usize) -> JobId {
        let job = self.jobs.insert(Job {
            node_run,
            unit,
            began: self.now,
            turn: 0,
            state: Value::Null,
            action_runs: SmallVec::new(),
            pending: 0,
            busy: false,
            parked: None,
            times_parked: 0,
            doubts: Vec::new(),
            is_closed: false,
            failed_item: None,
        });
        self.node_runs[node_run].jobs.insert(unit as u32, job);
        self.set_busy(job, true);
        job
    }

    fn set_busy(&mut self, id: JobId, busy: bool) {
        let job = &mut self.jobs[id];
        let count = &mut self.node_runs[job.node_run].busy;
        *count = *count + usize::from(busy) - usize::from(std::mem::replace(&mut job.busy, busy));
    }

    fn close_job(&mut self, flow: &Compiled, id: JobId) {
        self.set_busy(id, false);
        self.clear_action_runs(flow, id);
        if let Some(job) = self.jobs.remove(id) {
            self.node_runs[job.node_run].jobs.remove(&(job.unit as u32));
        }
    }

    fn clear_action_runs(&mut self, flow: &Compiled, id: JobId) {
        for action_run in std::mem::take(&mut self.jobs[id].action_runs) {
            self.discard_child(flow, action_run);
            self.drop_action_run(flow, action_run);
        }
    }

    /// The address of a unit, such as `send.0`. A loop's units are its passes.
    pub(crate) fn unit_address(&self, flow: &Compiled, node_run: NodeRunId, unit: usize) -> String {
        let node_run = &self.node_runs[node_run];
        let number = node_run.looping.as_ref().map_or(unit, |looping| looping.started);
        let mut address = self.address(node_run.pass, flow.node(node_run.site));
        write!(address, ".{number}").unwrap_or_default();
        address
    }

    /// The handoffs that a job's items have, for the sub-flow that it starts.
    pub(crate) fn handoffs_of(&mut self, flow: &Compiled, id: JobId) -> Vec<Value> {
        let Job { node_run, unit, began, .. } = self.jobs[id];
        self.unit(flow, node_run, unit, began).team().handoffs()
    }

    /// What these names stand for in a job's bindings, but for those that an undo call has by itself.
    pub(crate) fn capture(&mut self, flow: &Compiled, id: JobId, names: &[Name]) -> Captured {
        let Job { node_run, unit, began, .. } = self.jobs[id];
        let work = self.unit(flow, node_run, unit, began);
        let names = names.iter().filter(|name| !matches!(name, Name::Item | Name::Result));
        names.map(|name| (name.clone(), work.look_up(name))).collect()
    }

    fn job_address(&self, flow: &Compiled, id: JobId) -> String {
        self.unit_address(flow, self.jobs[id].node_run, self.jobs[id].unit)
    }

    fn follow(&mut self, flow: &Compiled, id: JobId, step: Result<Step, Failure>) {
        self.jobs[id].failed_item = self.shared.failed_item.take();
        match step {
            Ok(Step::Done) => self.close_job(flow, id),
            Ok(Step::Act { actions, state }) => self.act(flow, id, actions, state),
            Ok(Step::End(ending)) => self.halt_at(flow, id, ending),
            Ok(Step::Fail { failure, state }) => {
                self.jobs[id].state = state;
                self.job_failed(flow, id, failure);
            }
            Err(failure) => self.job_failed(flow, id, failure),
        }
    }

    fn act(&mut self, flow: &Compiled, id: JobId, actions: Vec<Action>, state: Value) {
        let (unit, job) = (self.job_address(flow, id), &mut self.jobs[id]);
        let turn = job.turn;
        self.shared.pace.grow(size_of::<Job>() as u64 + state.size());
        (job.turn, job.state, job.pending) = (turn + 1, state, actions.len());
        if actions.is_empty() {
            self.ready.push_back(Ready::Resume(id));
        }
        for (index, action) in actions.into_iter().enumerate() {
            let address =
                if turn + index == 0 { unit.clone() } else { format!("{unit}.{turn}.{index}") };
            let action_run = self.open_action_run(id, address.into(), action);
            self.jobs[id].action_runs.push(action_run);
            self.perform(flow, Ready::Approve(action_run));
        }
    }

    /// Goes on with a job whose actions have all ended.
    pub(crate) fn resume_job(&mut self, flow: &Compiled, id: JobId) {
        let Job { node_run, unit, began, .. } = self.jobs[id];
        self.split_wait(flow, node_run);
        let job = &self.jobs[id];
        if job.is_closed {
            self.warn_of_dropped_answers(flow, node_run);
            let items = self.items_of(id).len();
            self.node_runs[node_run].diverted += items;
            self.close_job(flow, id);
        } else if let Some(failure) = job
            .action_runs
            .iter()
            .find_map(|action_run| self.action_runs[*action_run].fatal())
            .cloned()
        {
            self.job_failed(flow, id, failure);
        } else {
            let replies = job
                .action_runs
                .iter()
                .filter_map(|action_run| self.action_runs[*action_run].reply.take())
                .collect();
            if flow.node(self.node_runs[node_run].site).agent.is_some() {
                self.shared.agents.verdicts = job
                    .action_runs
                    .iter()
                    .map(|action_run| std::mem::take(&mut self.action_runs[*action_run].verdict))
                    .collect();
                self.note_doubts(flow, id);
            }
            self.clear_action_runs(flow, id);
            let (state, node) = (
                std::mem::take(&mut self.jobs[id].state),
                flow.node(self.node_runs[node_run].site),
            );
            let emitted_before = self.node_runs[node_run].emitted.len();
            let step = self
                .unit(flow, node_run, unit, began)
                .attempt(|work| node.kind.resume(work, state, replies));
            self.shared.pace.unit_size = 0;
            self.restore_keys(id, emitted_before);
            self.follow(flow, id, step);
        }
        self.advance(flow, node_run);
    }

    fn job_failed(&mut self, flow: &Compiled, id: JobId, failure: Failure) {
        let Job { node_run, unit, began, .. } = self.jobs[id];
        let (flow_run, node) =
            (self.node_runs[node_run].flow_run, flow.node(self.node_runs[node_run].site));
        // To continue past a reviewer's no would open the gate that it closed.
        let goes_past = node.fields.on_error == OnError::Continue || node.catcher.is_some();
        if goes_past && self.was_rejected(id) {
            return self.fail_flow_run(flow, id, failure);
        }
        let plan = &flow.plans[self.node_runs[node_run].site.plan];
        let inherited = on_error_of_loop(plan, node, self.shared.environment.semantics);
        let parks = inherited.unwrap_or(node.fields.on_error) == OnError::Park;
        let divert = |work: &mut super::node_context::NodeContext<'_>| {
            work.divert(failure).map(|()| Step::Done)
        };
        match self.unit(flow, node_run, unit, began).attempt(divert) {
            Ok(_) => self.close_job(flow, id),
            Err(failure) if parks && !self.is_halted(flow_run) => match self.is_loser(node_run) {
                true => self.close_failed(id, &failure),
                false => self.park(flow, id, failure),
            },
            Err(failure) => self.fail_flow_run(flow, id, failure),
        }
    }

    fn was_rejected(&self, id: JobId) -> bool {
        self.jobs[id].action_runs.iter().any(|action_run| self.action_runs[*action_run].rejected)
    }

    pub(crate) fn fail_flow_run(&mut self, flow: &Compiled, id: JobId, failure: Failure) {
        let rejected = self.was_rejected(id);
        let ending =
            if rejected { Ending::Rejected(failure) } else { Ending::Failed(failure, Value::Null) };
        self.halt_at(flow, id, ending);
    }

    fn halt_at(&mut self, flow: &Compiled, id: JobId, ending: Ending) {
        let node_run = &self.node_runs[self.jobs[id].node_run];
        let (flow_run, pass, node) = (node_run.flow_run, node_run.pass, flow.node(node_run.site));
        if let (Some(probe), Ending::Failed(failure, _)) =
            (&mut self.shared.inspection.probe, &ending)
        {
            probe.failed(node_run.site, node, failure);
        }
        self.notify(|state| match &ending {
            Ending::Failed(failure, _) => {
                Event::NodeFailed { place: state.place(pass, node), failure: failure.clone() }
            }
            _ => {
                let failed = state.node_runs[state.jobs[id].node_run].failed.clone();
                Event::node_finished(state.place(pass, node), Object::new(), failed)
            }
        });
        if matches!(ending, Ending::Completed(_)) && self.shared.ledger.is_some() {
            let items = Vec::from_iter(self.items_of(id).cloned());
            self.note_output(flow_run, items.iter());
        }
        // The first release recorded no position, and Temporal computes its records again.
        let position = self.has(Change::RecordedFindings).then(|| self.position_of(flow, id));
        self.halt(flow_run, Culprit { node: node.id.clone(), position }, ending, Some(id));
    }

    fn position_of(&self, flow: &Compiled, id: JobId) -> Position {
        let job = &self.jobs[id];
        let node_run = &self.node_runs[job.node_run];
        let items = node_run.range(job.unit);
        let mut children = job.action_runs.iter().filter_map(|it| self.action_runs[*it].child);
        let inside = children.find_map(|child| self.flow_runs[child].failed_at());
        Position {
            item: job.failed_item.or((items.len() == 1).then_some(items.start)),
            pass: self.passes[node_run.pass].path.as_ref().map(|path| path.number),
            address: inside.cloned().unwrap_or_else(|| self.job_address(flow, id).into()),
        }
    }

    fn park(&mut self, flow: &Compiled, id: JobId, failure: Failure) {
        self.set_busy(id, false);
        self.jobs[id].times_parked += 1;
        // The person who is asked sees the failure, and so decides about its doubt too.
        self.jobs[id]
            .action_runs
            .iter()
            .for_each(|action_run| self.action_runs[*action_run].dismiss_doubt());
        let (job, node_run) = (&self.jobs[id], &self.node_runs[self.jobs[id].node_run]);
        let (node, item) =
            (flow.node(node_run.site), node_run.input.items.get(node_run.range(job.unit).start));
        let address = self.request_id(
            node_run.flow_run,
            format!("{}~retry{}", self.job_address(flow, id), job.times_parked),
        );
        let request = Request::new(address, &node.id, RequestKind::Retry, failure.to_string())
            .with_subject(
                object! {"error" => failure.to_value(), "item" => item.map(|item| &item.value)},
            );
        let ticket = self.ask(
            OpenRequest {
                takes_value: node.info.has_main() && !node.is_planner(),
                schema: flow.stand_in_schema(node),
                ..OpenRequest::new(request)
            },
            Awaited::Parked(id),
        );
        self.jobs[id].parked = Some((ticket, failure));
    }

    pub(crate) fn unpark(&mut self, flow: &Compiled, id: JobId, answer: &Value) {
        let Some((_, failure)) = self.jobs[id].parked.take() else { return };
        if let Some(value) = answer.get("value") {
            let Job { node_run, unit, began, .. } = self.jobs[id];
            self.split_wait(flow, node_run);
            let supply = |work: &mut super::node_context::NodeContext<'_>| {
                work.emit(MAIN, value.clone()).map(|()| Step::Done)
            };
            let step = self.unit(flow, node_run, unit, began).attempt(supply);
            self.follow(flow, id, step);
            self.ready.push_back(Ready::Advance(node_run));
        } else if answer["retry"] == true {
            let Job { node_run, unit, .. } = self.jobs[id];
            let is_agent = flow.node(self.node_runs[node_run].site).agent.is_some();
            if let Some(text) =
                answer["comment"].as_text().filter(|text| is_agent && !text.trim().is_empty())
            {
                self.keep_message(flow, node_run, unit, text.clone());
            }
            self.ready.push_back(Ready::Retry(id));
        } else {
            self.ready.push_back(Ready::GiveUp(id, failure));
        }
    }

    pub(crate) fn retry_job(&mut self, flow: &Compiled, id: JobId) {
        self.set_busy(id, false);
        let node_run = self.jobs[id].node_run;
        self.node_runs[node_run].retries.push_back(id);
        self.advance(flow, node_run);
    }

    /// Sends again only what failed. A job that failed between its actions goes on from the state
    /// that it left, or else starts over. An agent with a message asks its model anew.
    pub(crate) fn restart_job(&mut self, flow: &Compiled, id: JobId) {
        self.set_busy(id, true);
        self.split_wait(flow, self.jobs[id].node_run);
        if self.has_messages(id) {
            self.clear_action_runs(flow, id);
        }
        let job = &mut self.jobs[id];
        let failed: Vec<_> = job
            .action_runs
            .iter()
            .copied()
            .filter(|action_run| self.action_runs[*action_run].fatal().is_some())
            .collect();
        job.pending = failed.len();
        let Job { node_run, unit, began, .. } = *job;
        if !failed.is_empty() {
            failed.into_iter().for_each(|action_run| self.reopen_action_run(flow, action_run));
        } else if job.state.is_null() {
            self.start_unit(flow, node_run, unit, Some(id));
        } else {
            let (state, node) =
                (std::mem::take(&mut job.state), flow.node(self.node_runs[node_run].site));
            let step = self
                .unit(flow, node_run, unit, began)
                .attempt(|work| node.kind.revive(work, state));
            self.follow(flow, id, step);
        }
    }
}
