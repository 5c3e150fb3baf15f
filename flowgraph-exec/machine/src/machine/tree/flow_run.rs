//! One run of a graph: its start, its halt and its end.
//!
//! A halted flow run keeps its whole state and holds the work that come due, so a retry goes on
//! from where it stopped and sends nothing twice.

use super::admission::admit;
use super::list::{Item, List};
use crate::machine::agents::shared::{Briefing, context_of};
use crate::machine::policy::approval::Policy;
use crate::machine::undo::Captured;
use crate::machine::{ActionRunId, End, FlowRunId, JobId, PassId, Ready, State};
use crate::plan::lineage::Lineage;
use crate::plan::{Compiled, NodePlan, Plan, ROOT};
use crate::report::{Budget, Position, RunError, Spending, Status};
use crate::saved::Lazy;
use flowgraph::node::{Ending, GrantedModes};
use flowgraph::trigger::On;
use flowgraph::{ApprovalMode, Array, Failure, Object, Text, Value, object};

pub(crate) struct FlowRun {
    pub(crate) plan: usize,
    pub(crate) parent: Option<(FlowRunId, ActionRunId)>,
    depth: usize,
    /// The start of every address in it.
    pub(crate) prefix: Text,
    /// The end of every request id in it. A sub-flow that starts over keeps its addresses, but its
    /// requests are new.
    pub(crate) suffix: Text,
    pub(crate) pass: PassId,
    pub(crate) trigger: usize,
    pub(crate) start: Option<List>,
    /// The starting item, if there is exactly one; it then needs no lineage.
    pub(crate) only_item: Option<Lazy<Value>>,
    pub(crate) inputs: Object,
    pub(crate) floor: Policy,
    pub(crate) budget: Budget,
    /// With its sub-flows.
    pub(crate) spent: Spending,
    pub(crate) briefing: Briefing,
    /// Calls in flight, those of its sub-flows too.
    pub(crate) in_flight: usize,
    halt: Option<Box<Halt>>,
    pub(crate) held: Vec<Ready>,
    /// Set only while an undo call is computed.
    pub(crate) captured: Option<Box<Captured>>,
}

crate::saved!(struct FlowRun {
    plan, parent, depth, prefix, suffix, pass, trigger, start, only_item, inputs, floor, budget,
    spent, briefing, in_flight, halt, held,
} skip { captured });

/// The node that has halted a flow run, and where in its work.
#[derive(Clone)]
pub(crate) struct Culprit {
    pub(crate) node: Text,
    pub(crate) position: Option<Position>,
}

crate::saved!(struct Culprit { node, position });

struct Halt {
    ending: Ending,
    culprit: Culprit,
    /// The first ending since the halt that only a person may have retried.
    lasting: Option<(Culprit, Ending)>,
    /// Whether a retry can get past it.
    passable: bool,
    /// Whether its end has been queued.
    drained: bool,
}

crate::saved!(struct Halt { ending, culprit, lasting, passable, drained });

impl FlowRun {
    /// What holds for the calls of one of its nodes.
    pub(crate) fn policy(&self, plan: &Plan, node: &NodePlan, granted: GrantedModes) -> Policy {
        let replaced = |general: ApprovalMode, granted: Option<ApprovalMode>| {
            let lock = (general == ApprovalMode::ReadOnly).then_some(general);
            [granted.unwrap_or(general)].into_iter().chain(lock)
        };
        let profile = node.agent.as_ref().and_then(|agent| agent.setup.approval);
        let profile = replaced(profile.unwrap_or(ApprovalMode::Auto), granted.profile);
        let planning = self.holds_back(plan, node).then_some(ApprovalMode::ReadOnly);
        let modes = replaced(node.fields.approval, granted.node).chain(profile).chain(planning);
        modes.map(Policy::from).fold(self.floor, Policy::with)
    }

    /// The address of the work that has halted it.
    pub(crate) fn failed_at(&self) -> Option<&Text> {
        Some(&self.halt.as_ref()?.culprit.position.as_ref()?.address)
    }

    fn new(
        flow: &Compiled,
        plan: usize,
        trigger: usize,
        items: &Array,
        inputs: Object,
        floor: Policy,
    ) -> Self {
        let only_item = (items.len() == 1).then(|| items[0].clone());
        let (slot, height) = (flow.plans[plan].trigger_slot, flow.plans[plan].height);
        let item = |value: &Value| {
            let mark = |slot| Lineage::default().marked(slot, height, value, &None);
            let lineage = slot.filter(|_| only_item.is_none()).map(mark).unwrap_or_default();
            Item { value: value.clone(), lineage }
        };
        Self {
            plan,
            parent: None,
            depth: 0,
            prefix: Text::default(),
            suffix: Text::default(),
            pass: PassId::default(),
            trigger,
            start: Some(items.iter().map(item).collect()),
            only_item: only_item.filter(|_| slot.is_some()).map(Lazy::from),
            inputs,
            floor,
            budget: Budget::new().within(flow.plans[plan].budget()),
            spent: Spending::default(),
            briefing: Briefing::default(),
            in_flight: 0,
            halt: None,
            held: Vec::new(),
            captured: None,
        }
    }
}

impl State {
    pub(crate) fn start_root(&mut self, flow: &Compiled) {
        let setup = &self.setup;
        let floor = Policy::from(setup.floor);
        let mut root =
            FlowRun::new(flow, 0, setup.trigger, &setup.items, setup.inputs.clone(), floor);
        root.budget = setup.budget.within(flow.plans[0].budget());
        // A run whose context fails has not been started.
        let environment = Some(&self.shared.environment);
        root.briefing.context =
            context_of(&flow.plans[0], &setup.inputs, &flow.limits, environment).ok().flatten();
        self.root = self.open_flow_run(flow, root);
    }

    /// A root with no items and no budget, for the steps of an undo. Its pass must not be scheduled.
    pub(crate) fn start_idle_root(&mut self, flow: &Compiled) {
        let floor = Policy::from(self.setup.floor);
        let root = FlowRun::new(flow, 0, self.setup.trigger, &Array::new(), Object::new(), floor);
        self.root = self.open_flow_run(flow, FlowRun { budget: Budget::new(), ..root });
    }

    fn open_flow_run(&mut self, flow: &Compiled, flow_run: FlowRun) -> FlowRunId {
        let id = self.flow_runs.insert(flow_run);
        self.flow_runs[id].pass = self.open_pass(flow, id, ROOT, None);
        id
    }

    pub(crate) fn start_child(
        &mut self,
        flow: &Compiled,
        id: ActionRunId,
        items: &Value,
        inputs: &Object,
    ) -> Result<FlowRunId, Failure> {
        let handoffs = self.handoffs_of(flow, self.action_runs[id].job);
        let (action_run, items) =
            (&self.action_runs[id], items.as_array().cloned().unwrap_or_default());
        let (node, parent) = (flow.node(action_run.site), &self.flow_runs[action_run.flow_run]);
        let Some(plan) = node.child.filter(|_| parent.depth < flow.limits.flow_depth()) else {
            let most = flow.limits.flow_depth();
            let message =
                format!("sub-flows nest more than {most} deep; raise the `flow_depth` limit");
            return Err(Failure::new("flow_depth_limit", message));
        };
        if self.flow_runs.len() > flow.limits.open_flows() {
            let most = flow.limits.open_flows();
            let message = format!(
                "more than {most} sub-flows are under way; lower `concurrency`, or raise the `open_flows` limit"
            );
            return Err(Failure::new("flow_limit", message));
        }
        let trigger = flow.plans[plan].default_trigger(On::Flow);
        let inputs = admit(
            &flow.plans[plan],
            trigger,
            &items,
            (inputs, &Object::new()),
            &flow.limits,
            self.shared.environment.semantics,
        )?;
        let floor = parent.policy(&flow.plans[action_run.site.plan], node, GrantedModes::default());
        let mut child = FlowRun {
            briefing: parent.brief_child(
                node,
                handoffs,
                context_of(
                    &flow.plans[plan],
                    &inputs,
                    &flow.limits,
                    Some(&self.shared.environment),
                )?,
            ),
            parent: Some((action_run.flow_run, id)),
            depth: parent.depth + 1,
            prefix: format!("{}:", action_run.address).into(),
            suffix: if action_run.attempts > 1 {
                format!("{}~{}", parent.suffix, action_run.attempts).into()
            } else {
                parent.suffix.clone()
            },
            ..FlowRun::new(flow, plan, trigger, &items, inputs, floor)
        };
        let start = child.start.iter_mut().flat_map(|start| &mut start.items);
        for (item, source) in start.zip(self.items_of(action_run.job)) {
            item.lineage = item.lineage.with_keys(source.lineage.keys().cloned());
        }
        Ok(self.open_flow_run(flow, child))
    }

    pub(crate) fn request_id(&self, flow_run: FlowRunId, address: String) -> String {
        address + &self.flow_runs[flow_run].suffix
    }

    /// The flow run and those around it, from the inside out.
    pub(crate) fn around(&self, flow_run: FlowRunId) -> impl Iterator<Item = FlowRunId> {
        let outer = |id: &FlowRunId| self.flow_runs[*id].parent.map(|(parent, _)| parent);
        std::iter::successors(Some(flow_run), outer)
    }

    /// The flow run or the one around it that is halted.
    pub(crate) fn halted_by(&self, flow_run: FlowRunId) -> Option<FlowRunId> {
        self.around(flow_run).find(|id| self.flow_runs[*id].halt.is_some())
    }

    pub(crate) fn is_halted(&self, flow_run: FlowRunId) -> bool {
        self.halted_by(flow_run).is_some()
    }

    /// Lets the flow run end once its calls have. A retry goes on with `job`. The first halt stands.
    pub(crate) fn halt(
        &mut self,
        id: FlowRunId,
        culprit: Culprit,
        ending: Ending,
        job: Option<JobId>,
    ) {
        let flow_run = &mut self.flow_runs[id];
        flow_run.held.extend(job.map(Ready::Retry));
        let lasting = !matches!(&ending, Ending::Failed(failure, _) if failure.is_retryable());
        let lasting = lasting.then(|| (culprit.clone(), ending.clone()));
        let new = Halt { ending, lasting: None, culprit, passable: true, drained: false };
        flow_run.halt.get_or_insert(Box::new(new)).passable &= job.is_some();
        let mut next = Some(id);
        while let Some(flow_run) = next.map(|id| &mut self.flow_runs[id]) {
            flow_run
                .halt
                .iter_mut()
                .filter(|halt| halt.lasting.is_none())
                .for_each(|halt| halt.lasting.clone_from(&lasting));
            next = flow_run.parent.map(|(parent, _)| parent);
        }
        self.end_if_drained(id);
    }

    /// Lets a halted flow run go on. A node's own `retry` may do so only if all that failed in it
    /// is retryable; if not, the flow run ends again with what is not.
    pub(crate) fn release(&mut self, id: FlowRunId, by_person: bool) {
        let flow_run = &mut self.flow_runs[id];
        if let Some(halt) = &mut flow_run.halt {
            let lasting = halt.lasting.clone().filter(|_| !by_person);
            if lasting.is_some() || !halt.passable {
                lasting.into_iter().for_each(|lasting| (halt.culprit, halt.ending) = lasting);
                return self.ready.push_back(Ready::Ended(id));
            }
        }
        flow_run.halt = None;
        self.ready.extend(flow_run.held.drain(..));
    }

    fn end_if_drained(&mut self, id: FlowRunId) {
        let flow_run = &mut self.flow_runs[id];
        if let Some(halt) =
            flow_run.halt.as_mut().filter(|halt| !halt.drained && flow_run.in_flight == 0)
        {
            halt.drained = true;
            self.ready.push_back(Ready::Ended(id));
        }
    }

    /// Counts a call that starts or ends, in its flow run and all around it.
    pub(crate) fn count_call(&mut self, flow_run: FlowRunId, starts: bool) {
        let mut next = Some(flow_run);
        while let Some(id) = next {
            let flow_run = &mut self.flow_runs[id];
            flow_run.in_flight =
                if starts { flow_run.in_flight + 1 } else { flow_run.in_flight - 1 };
            next = flow_run.parent.map(|(parent, _)| parent);
            self.end_if_drained(id);
        }
    }

    pub(crate) fn output(&self, flow: &Compiled, id: FlowRunId) -> Array {
        if let Some(output) = self.output_before_undo() {
            return output;
        }
        let flow_run = &self.flow_runs[id];
        if let Some(Ending::Completed(items) | Ending::Failed(_, items)) =
            flow_run.halt.as_ref().map(|h| &h.ending)
            && let Some(items) = items.as_array()
        {
            return items.clone();
        }
        let kept = &self.passes[flow_run.pass].kept;
        flow.plans[flow_run.plan]
            .output
            .iter()
            .flat_map(|list| kept[*list].as_deref().into_iter().flatten())
            .collect()
    }

    pub(crate) fn verdict(&self, id: FlowRunId) -> (Status, Option<RunError>) {
        let Some(Halt { ending, culprit, .. }) = self.flow_runs[id].halt.as_deref() else {
            return (Status::Completed, None);
        };
        let error = |failure| RunError::new(&culprit.node, failure).at(culprit.position.clone());
        match ending {
            Ending::Completed(_) => (Status::Completed, None),
            Ending::Failed(failure, _) => (Status::Failed, Some(error(failure))),
            Ending::Rejected(failure) => (Status::Rejected, Some(error(failure))),
        }
    }

    pub(crate) fn flow_run_ended(&mut self, flow: &Compiled, id: FlowRunId) {
        // A halt may have been lifted since its end was queued.
        let flow_run = &self.flow_runs[id];
        if flow_run
            .halt
            .as_ref()
            .map_or(!self.passes[flow_run.pass].is_done(), |halt| !halt.drained)
        {
            return;
        }
        let (status, error) = self.verdict(id);
        let Some((_, action_run)) = self.flow_runs[id].parent else {
            return self.finish(flow, status);
        };
        let reply = match error {
            None => Ok(self.output(flow, id).into()),
            Some(error) => {
                let message = format!("in `{}` of the sub-flow: {}", error.node(), error.message());
                Err(error.failure().clone().with_message(message))
            }
        };
        if reply.is_ok() {
            self.discard_child(flow, action_run);
        }
        self.action_runs[action_run].rejected = status == Status::Rejected;
        self.attempt_ended(flow, action_run, reply);
    }

    /// Lets a run that has ended go on.
    pub(crate) fn reopen(&mut self) {
        self.end = None;
        self.since = self.now;
        self.release(self.root, true);
        // It may have had nothing left to do when it was cancelled.
        self.ready.push_back(Ready::Ended(self.root));
    }

    pub(crate) fn finish(&mut self, flow: &Compiled, status: Status) {
        let error = self.verdict(self.root).1.filter(|_| status != Status::Cancelled);
        self.end = Some(End { status, output: self.output(flow, self.root), error });
    }

    /// Drops the sub-flow of an action with all that is in it, and aborts what that waits for.
    pub(crate) fn discard_child(&mut self, flow: &Compiled, action_run: ActionRunId) {
        let mut flow_runs = Vec::from_iter(self.action_runs[action_run].child.take());
        let mut next = 0;
        while let Some(&flow_run) = flow_runs.get(next) {
            let mut passes = vec![self.flow_runs[flow_run].pass];
            while let Some(pass) = passes.pop().and_then(|pass| self.passes.remove(pass)) {
                for node_run in
                    pass.node_runs().filter_map(|id| self.node_runs.remove(id)).collect::<Vec<_>>()
                {
                    passes
                        .extend(node_run.looping.iter().flat_map(|looping| looping.open.values()));
                    for job in node_run
                        .jobs
                        .values()
                        .filter_map(|id| self.jobs.remove(*id))
                        .collect::<Vec<_>>()
                    {
                        self.abort(job.parked.map(|(ticket, _)| ticket));
                        job.action_runs
                            .iter()
                            .for_each(|action_run| self.log_requests(*action_run));
                        flow_runs.extend(
                            job.action_runs
                                .into_iter()
                                .filter_map(|action_run| self.drop_action_run(flow, action_run)),
                        );
                    }
                }
            }
            next += 1;
        }
        flow_runs.into_iter().for_each(|flow_run| _ = self.flow_runs.remove(flow_run));
    }

    /// What `run` is in a binding.
    pub(crate) fn run_value(setup: &crate::machine::Setup, plan: &Plan) -> Value {
        let id = plan.id.as_ref().or(setup.flow_id.as_ref()).map(Text::as_str);
        let flow = id.or_else(|| plan.graph.name());
        let run = setup.origin.as_ref().map_or(&setup.run_id, |origin| &origin.run_id);
        object! {"id" => run, "flow" => flow, "request" => &setup.request}.into()
    }
}
