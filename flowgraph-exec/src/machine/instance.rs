//! One run of a graph: its start, its halt and its end.
//!
//! A halted instance keeps its whole state and holds the tasks that come due, so a retry goes on
//! from where it stopped and sends nothing twice.

use super::admission::admit;
use super::gate::Policy;
use super::lineage::Lineage;
use super::list::{Item, List};
use super::team::{Briefing, context_of};
use super::{End, FrameId, InstanceId, JobId, OpId, State, Task};
use crate::plan::{Compiled, NodePlan, Plan, ROOT};
use crate::{Budget, RunError, Spending, Status};
use flowgraph::node::Ending;
use flowgraph::trigger::On;
use flowgraph::{ApprovalMode, Array, Failure, Object, Text, Value, object};

pub(super) struct Instance {
    pub(super) plan: usize,
    pub(super) parent: Option<(InstanceId, OpId)>,
    depth: usize,
    /// The start of every address in it.
    pub(super) prefix: Text,
    /// The end of every request id in it. A sub-flow that starts over keeps its addresses, but its
    /// requests are new.
    suffix: Text,
    pub(super) frame: FrameId,
    pub(super) trigger: usize,
    pub(super) start: Option<List>,
    /// The starting item, if there is exactly one; it then needs no lineage.
    pub(super) only_item: Option<Value>,
    pub(super) inputs: Object,
    pub(super) floor: Policy,
    pub(super) budget: Budget,
    /// With its sub-flows.
    pub(super) spent: Spending,
    pub(super) briefing: Briefing,
    /// Calls in flight, those of its sub-flows too.
    pub(super) in_flight: usize,
    halt: Option<Halt>,
    pub(super) held: Vec<Task>,
}

struct Halt {
    ending: Ending,
    node: Text,
    /// The first ending since the halt that only a person may have retried.
    lasting: Option<(Text, Ending)>,
    /// Whether a retry can get past it.
    passable: bool,
    /// Whether its end has been queued.
    drained: bool,
}

impl Instance {
    /// What holds for the calls of one of its nodes.
    pub(super) fn policy(&self, plan: &Plan, node: &NodePlan) -> Policy {
        let profile = node.agent.as_ref().and_then(|agent| agent.outfit.approval);
        let planning = self.holds_back(plan, node).then_some(ApprovalMode::ReadOnly);
        let modes = [node.fields.approval].into_iter().chain(profile).chain(planning);
        modes.map(Policy::from).fold(self.floor, Policy::with)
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
            frame: FrameId::default(),
            trigger,
            start: Some(items.iter().map(item).collect()),
            only_item: only_item.filter(|_| slot.is_some()),
            inputs,
            floor,
            budget: Budget::new().within(flow.plans[plan].budget()),
            spent: Spending::default(),
            briefing: Briefing::default(),
            in_flight: 0,
            halt: None,
            held: Vec::new(),
        }
    }
}

impl State {
    pub(super) fn start_root(&mut self, flow: &Compiled) {
        let setup = &self.setup;
        let floor = Policy::from(setup.floor);
        let mut root =
            Instance::new(flow, 0, setup.trigger, &setup.items, setup.inputs.clone(), floor);
        root.budget = setup.budget.within(flow.plans[0].budget());
        // A run whose context fails has not been started.
        root.briefing.context =
            context_of(&flow.plans[0], &setup.inputs, &flow.limits).ok().flatten();
        self.root = self.open_instance(flow, root);
    }

    fn open_instance(&mut self, flow: &Compiled, instance: Instance) -> InstanceId {
        let id = self.instances.insert(instance);
        self.instances[id].frame = self.open_frame(flow, id, ROOT, None);
        id
    }

    pub(super) fn start_child(
        &mut self,
        flow: &Compiled,
        id: OpId,
        items: &Value,
        inputs: &Object,
    ) -> Result<InstanceId, Failure> {
        let handoffs = self.handoffs_of(flow, self.ops[id].job);
        let (op, items) = (&self.ops[id], items.as_array().cloned().unwrap_or_default());
        let (node, parent) = (flow.node(op.site), &self.instances[op.instance]);
        let Some(plan) = node.child.filter(|_| parent.depth < flow.limits.flow_depth()) else {
            let most = flow.limits.flow_depth();
            let message =
                format!("sub-flows nest more than {most} deep; raise the `flow_depth` limit");
            return Err(Failure::new("flow_depth_limit", message));
        };
        if self.instances.len() > flow.limits.open_flows() {
            let most = flow.limits.open_flows();
            let message = format!(
                "more than {most} sub-flows are under way; lower `concurrency`, or raise the `open_flows` limit"
            );
            return Err(Failure::new("flow_limit", message));
        }
        let trigger = flow.plans[plan].default_trigger(On::Flow);
        let inputs =
            admit(&flow.plans[plan], trigger, &items, (inputs, &Object::new()), &flow.limits)?;
        let floor = parent.policy(&flow.plans[op.site.0], node);
        let child = Instance {
            briefing: parent.brief_child(
                node,
                handoffs,
                context_of(&flow.plans[plan], &inputs, &flow.limits)?,
            ),
            parent: Some((op.instance, id)),
            depth: parent.depth + 1,
            prefix: format!("{}:", op.address).into(),
            suffix: if op.attempts > 1 {
                format!("{}~{}", parent.suffix, op.attempts).into()
            } else {
                parent.suffix.clone()
            },
            ..Instance::new(flow, plan, trigger, &items, inputs, floor)
        };
        Ok(self.open_instance(flow, child))
    }

    pub(super) fn request_id(&self, instance: InstanceId, address: String) -> String {
        address + &self.instances[instance].suffix
    }

    /// The instance and those around it, from the inside out.
    pub(super) fn around(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        let outer = |id: &InstanceId| self.instances[*id].parent.map(|(parent, _)| parent);
        std::iter::successors(Some(instance), outer)
    }

    /// The instance or the one around it that is halted.
    pub(super) fn halted_by(&self, instance: InstanceId) -> Option<InstanceId> {
        self.around(instance).find(|id| self.instances[*id].halt.is_some())
    }

    pub(super) fn is_halted(&self, instance: InstanceId) -> bool {
        self.halted_by(instance).is_some()
    }

    /// Lets the instance end once its calls have. A retry goes on with `job`. The first halt stands.
    pub(super) fn halt(&mut self, id: InstanceId, node: &Text, ending: Ending, job: Option<JobId>) {
        let instance = &mut self.instances[id];
        instance.held.extend(job.map(Task::Retry));
        let lasting = !matches!(&ending, Ending::Failed(failure, _) if failure.is_retryable());
        let lasting = lasting.then(|| (node.clone(), ending.clone()));
        let new =
            Halt { ending, lasting: None, node: node.clone(), passable: true, drained: false };
        instance.halt.get_or_insert(new).passable &= job.is_some();
        let mut next = Some(id);
        while let Some(instance) = next.map(|id| &mut self.instances[id]) {
            instance
                .halt
                .iter_mut()
                .filter(|halt| halt.lasting.is_none())
                .for_each(|halt| halt.lasting.clone_from(&lasting));
            next = instance.parent.map(|(parent, _)| parent);
        }
        self.end_if_drained(id);
    }

    /// Lets a halted instance go on. A node's own `retry` may do so only if all that failed in it
    /// is retryable; if not, the instance ends again with what is not.
    pub(super) fn release(&mut self, id: InstanceId, by_person: bool) {
        let instance = &mut self.instances[id];
        if let Some(halt) = &mut instance.halt {
            let lasting = halt.lasting.clone().filter(|_| !by_person);
            if lasting.is_some() || !halt.passable {
                lasting.into_iter().for_each(|lasting| (halt.node, halt.ending) = lasting);
                return self.tasks.push_back(Task::Ended(id));
            }
        }
        instance.halt = None;
        self.tasks.extend(instance.held.drain(..));
    }

    fn end_if_drained(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id];
        if let Some(halt) =
            instance.halt.as_mut().filter(|halt| !halt.drained && instance.in_flight == 0)
        {
            halt.drained = true;
            self.tasks.push_back(Task::Ended(id));
        }
    }

    /// Counts a call that starts or ends, in its instance and all around it.
    pub(super) fn count_call(&mut self, instance: InstanceId, starts: bool) {
        let mut next = Some(instance);
        while let Some(id) = next {
            let instance = &mut self.instances[id];
            instance.in_flight =
                if starts { instance.in_flight + 1 } else { instance.in_flight - 1 };
            next = instance.parent.map(|(parent, _)| parent);
            self.end_if_drained(id);
        }
    }

    pub(super) fn output(&self, flow: &Compiled, id: InstanceId) -> Array {
        let instance = &self.instances[id];
        if let Some(Ending::Completed(items) | Ending::Failed(_, items)) =
            instance.halt.as_ref().map(|h| &h.ending)
            && let Some(items) = items.as_array()
        {
            return items.clone();
        }
        let kept = &self.frames[instance.frame].kept;
        flow.plans[instance.plan]
            .output
            .iter()
            .flat_map(|list| kept[*list].iter().flatten())
            .collect()
    }

    pub(super) fn verdict(&self, id: InstanceId) -> (Status, Option<RunError>) {
        let Some(Halt { ending, node, .. }) = &self.instances[id].halt else {
            return (Status::Completed, None);
        };
        match ending {
            Ending::Completed(_) => (Status::Completed, None),
            Ending::Failed(failure, _) => (Status::Failed, Some(RunError::new(node, failure))),
            Ending::Rejected(failure) => (Status::Rejected, Some(RunError::new(node, failure))),
        }
    }

    pub(super) fn instance_ended(&mut self, flow: &Compiled, id: InstanceId) {
        // A halt may have been lifted since its end was queued.
        let instance = &self.instances[id];
        if instance
            .halt
            .as_ref()
            .map_or(!self.frames[instance.frame].is_done(), |halt| !halt.drained)
        {
            return;
        }
        let (status, error) = self.verdict(id);
        let Some((_, op)) = self.instances[id].parent else { return self.finish(flow, status) };
        let reply = match error {
            None => Ok(self.output(flow, id).into()),
            Some(error) => {
                let message = format!("in `{}` of the sub-flow: {}", error.node(), error.message());
                Err(error.failure().clone().with_message(message))
            }
        };
        if reply.is_ok() {
            self.discard_child(flow, op);
        }
        self.ops[op].rejected = status == Status::Rejected;
        self.attempt_ended(flow, op, reply);
    }

    /// Lets a run that has ended go on.
    pub(super) fn reopen(&mut self) {
        self.end = None;
        self.release(self.root, true);
        // It may have had nothing left to do when it was cancelled.
        self.tasks.push_back(Task::Ended(self.root));
    }

    pub(super) fn finish(&mut self, flow: &Compiled, status: Status) {
        let error = self.verdict(self.root).1.filter(|_| status != Status::Cancelled);
        self.end = Some(End { status, output: self.output(flow, self.root), error });
    }

    /// Drops the sub-flow of an op with all that is in it, and aborts what that waits for.
    pub(super) fn discard_child(&mut self, flow: &Compiled, op: OpId) {
        let mut instances = Vec::from_iter(self.ops[op].child.take());
        let mut next = 0;
        while let Some(&instance) = instances.get(next) {
            let mut frames = vec![self.instances[instance].frame];
            while let Some(frame) = frames.pop().and_then(|frame| self.frames.remove(frame)) {
                for active in
                    frame.actives().filter_map(|id| self.actives.remove(id)).collect::<Vec<_>>()
                {
                    frames.extend(active.looping.iter().flat_map(|looping| looping.open.values()));
                    for job in active
                        .jobs
                        .values()
                        .filter_map(|id| self.jobs.remove(*id))
                        .collect::<Vec<_>>()
                    {
                        self.abort(job.parked.map(|(ticket, _)| ticket));
                        instances
                            .extend(job.ops.into_iter().filter_map(|op| self.drop_op(flow, op)));
                    }
                }
            }
            next += 1;
        }
        instances.into_iter().for_each(|instance| _ = self.instances.remove(instance));
    }

    /// What `run` is in a binding.
    pub(super) fn run_value(setup: &super::Setup, plan: &Plan) -> Value {
        let id = plan.id.as_ref().or(setup.flow_id.as_ref()).map(Text::as_str);
        let flow = id.or_else(|| plan.graph.name());
        let run = setup.origin.as_ref().map_or(&setup.run_id, |origin| &origin.run_id);
        object! {"id" => run, "flow" => flow, "request" => &setup.request}.into()
    }
}
