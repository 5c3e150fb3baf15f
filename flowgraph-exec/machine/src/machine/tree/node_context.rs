//! What a node kind sees of the run while it works on one unit.

use super::arena::Arena;
use super::body_errors::{TO_LOOP, on_error_of_loop};
use super::flow_run::FlowRun;
use super::list::Item;
use super::names::Names;
use super::node_run::{Emitted, NodeRun};
use super::pass::Pass;
use super::plugin_guard::{check_port, guarded};
use crate::machine::recall::{Recall, paused};
use crate::machine::size::{ITEM, new_in_rearranged, new_in_result};
use crate::machine::{NodeRunId, PassId, Setup, Shared, State};
use crate::plan::lineage::Lineage;
use crate::plan::{Compiled, NodePlan, Plan};
use crate::report::{FailedItems, ResolvedBinding, Warning};
use flowgraph::node::{
    Binding, Change, Evaluator, Execution, Expression, Form, KnownTool, MAIN, Misfit, OnError,
    Progress, Step, Team, Work,
};
use flowgraph::{Failure, Limits, Object, Timestamp, Value, object};
use std::ops::Range;

pub use flowgraph::node::check_value;

pub(crate) fn too_many_items(limits: &Limits) -> Failure {
    let message = format!("there are more than {} items; raise the `items` limit", limits.items());
    Failure::new("item_limit", message)
}

#[cold]
pub(crate) fn items_too_large(limits: &Limits) -> Failure {
    let most = limits.items_size();
    let message = format!("the items take more than {most} bytes; raise the `items_size` limit");
    Failure::new("item_limit", message)
}

#[cold]
fn run_too_long(limits: &Limits) -> Failure {
    let most = limits.run_items();
    let message = format!("the run has made more than {most} items; raise the `run_items` limit");
    Failure::new("item_limit", message)
}

/// What stays the same while a unit is worked on.
pub(crate) struct Surroundings<'a> {
    pub(crate) flow: &'a Compiled,
    pub(crate) plan: &'a Plan,
    pub(crate) node: &'a NodePlan,
    pub(crate) setup: &'a Setup,
    pub(crate) passes: &'a Arena<PassId, Pass>,
    /// What a binding reads as `now`.
    pub(super) began: Timestamp,
    now: Timestamp,
}

pub(crate) struct NodeContext<'a> {
    pub(crate) around: Surroundings<'a>,
    pub(crate) flow_run: &'a mut FlowRun,
    pub(crate) id: NodeRunId,
    pub(crate) node_run: &'a mut NodeRun,
    pub(crate) shared: &'a mut Shared,
    pub(crate) unit: usize,
    range: Range<usize>,
    /// The lineage of all its items together, once that is needed.
    joint: Option<Lineage>,
}

impl State {
    #[inline]
    pub(crate) fn unit<'a>(
        &'a mut self,
        flow: &'a Compiled,
        id: NodeRunId,
        unit: usize,
        began: Timestamp,
    ) -> NodeContext<'a> {
        let node_run = &mut self.node_runs[id];
        let (plan, node) = (&flow.plans[node_run.site.plan], flow.node(node_run.site));
        NodeContext {
            around: Surroundings {
                flow,
                plan,
                node,
                setup: &self.setup,
                passes: &self.passes,
                began,
                now: self.now,
            },
            flow_run: &mut self.flow_runs[node_run.flow_run],
            id,
            range: node_run.range(unit),
            node_run,
            shared: &mut self.shared,
            unit,
            joint: None,
        }
    }
}

/// How a node run stood before a step.
pub(crate) struct Marks {
    emitted: usize,
    diverted: usize,
    size: u64,
    failed: Option<FailedItems>,
}

impl NodeContext<'_> {
    /// Runs a step of the kind. If it fails, nothing of it is left.
    pub(crate) fn attempt(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<Step, Failure>,
    ) -> Result<Step, Failure> {
        let marks = self.shared.pace.marks.take().unwrap_or_else(|| Marks {
            emitted: self.node_run.emitted.len(),
            diverted: self.node_run.diverted,
            size: self.node_run.size,
            failed: self.node_run.failed.clone(),
        });
        guarded(self.around.node, || step(self)).inspect_err(|_| self.take_back(marks))
    }

    #[cold]
    fn take_back(&mut self, marks: Marks) {
        if self.shared.pace.progress.is_some() {
            self.shared.pace.marks = Some(marks);
            return;
        } else if self.shared.pace.recall.has_paused() {
            self.shared.emitted -= (self.node_run.emitted.len() - marks.emitted) as u64;
        }
        self.node_run.size = marks.size;
        if marks.emitted < self.node_run.emitted.len() {
            self.node_run.emitted.all().truncate(marks.emitted);
        }
        self.node_run.diverted = marks.diverted;
        self.node_run.failed = marks.failed;
    }

    /// Turns the failure of the whole unit into error records, if `on_error` says so.
    pub(crate) fn divert(&mut self, failure: Failure) -> Result<(), Failure> {
        if self.around.node.info.whole_list {
            return (0..self.count()).try_for_each(|index| {
                self.record(index, failure.clone(), self.input(index).lineage.clone(), 1)
            });
        }
        let lineage = self.joint();
        self.record(0, failure, lineage, self.count())
    }

    fn record(
        &mut self,
        index: usize,
        failure: Failure,
        lineage: Lineage,
        items: usize,
    ) -> Result<(), Failure> {
        let node = self.around.node;
        let semantics = self.shared.environment.semantics;
        // A write about the failure does not deliver the item.
        let lineage = lineage.with_keys(None);
        if on_error_of_loop(self.around.plan, node, semantics) == Some(OnError::Route) {
            self.node_run.diverted += items;
            FailedItems::add(&mut self.node_run.failed, items, &failure);
            return self.push(TO_LOOP as usize, Item { value: failure.to_value(), lineage });
        }
        let port = match (node.fields.on_error, node.error) {
            (OnError::Route, Some(port)) => port,
            (OnError::Continue, _) => MAIN,
            _ => return Err(failure),
        };
        self.node_run.diverted += if node.error.is_some() { items } else { 0 };
        FailedItems::add(&mut self.node_run.failed, items, &failure);
        let value = object! {"error" => failure.to_value(), "item" => self.item(index)}.into();
        self.push(port, Item { value, lineage })
    }

    #[inline(always)]
    pub(crate) fn eval_within(
        &mut self,
        index: usize,
        binding: &Binding,
        limits: &Limits,
    ) -> Result<Value, Failure> {
        let index = self.range.start + index;
        let (steps_before, mut given) = (self.shared.environment.tally.steps(), 0_u64);
        let (mut resolved, mut nulls) = (self.shared.inspection.resolved.take(), Vec::new());
        let on_value = &mut |expression: &Expression, value: &Value| {
            if matches!(expression.form, Form::Program(_)) {
                given = given.saturating_add(value.size());
            }
            if let Some(resolved) = &mut resolved {
                let field = expression.path.to_string();
                resolved.push(ResolvedBinding { item: index, field, value: value.clone() });
            }
            if value.is_null() {
                nulls.push(expression.path.clone());
            }
        };
        let result = binding.eval(&mut Evaluator { scope: &self.names(index), limits, on_value });
        let Shared { environment, inspection, warnings, pace, .. } = &mut *self.shared;
        inspection.resolved = resolved;
        for field in nulls {
            let warning = || Warning::null_binding(&self.around.node.id, &field);
            warnings.once(self.node_run.site, field.clone(), warning);
        }
        let value = result?;
        pace.hold(new_in_result(&value, given, environment.tally.steps() - steps_before));
        check_value(&value, limits).map(|()| value)
    }

    #[cold]
    fn eval_probed(&mut self, index: usize, binding: &Binding) -> Result<Value, Failure> {
        let (mut probe, limits) = (self.shared.inspection.probe.take(), &self.around.flow.limits);
        let scope = &self.names(self.range.start + index);
        let evaluator = &mut Evaluator { scope, limits, on_value: &mut |_, _| {} };
        let result = match &mut probe {
            Some(probe) => probe.eval(self.node_run.site, self.around.node, binding, evaluator),
            None => binding.eval(evaluator),
        };
        self.shared.inspection.probe = probe;
        let value = result?;
        self.shared.pace.hold(value.size());
        check_value(&value, limits).map(|()| value)
    }

    fn input(&self, index: usize) -> &Item {
        &self.node_run.input.items[self.range.start + index]
    }

    pub(crate) fn joint(&mut self) -> Lineage {
        match self.range.len() {
            1 => self.input(0).lineage.clone(),
            _ => self.joint.get_or_insert_with(|| self.node_run.input.lineage()).clone(),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, port: usize, item: Item) -> Result<(), Failure> {
        let rearranges = self.around.node.info.rearranges;
        let new = if rearranges { new_in_rearranged(&item.value) } else { item.value.size() };
        self.shared.pace.grow(new);
        self.push_held(port, item)
    }

    /// For an item whose value the run holds already.
    #[inline]
    fn push_held(&mut self, port: usize, item: Item) -> Result<(), Failure> {
        self.shared.pace.grow(ITEM);
        self.admit(1)?;
        let limits = &self.around.flow.limits;
        check_value(&item.value, limits)?;
        let size = self.node_run.size + item.value.size();
        if size > limits.items_size() {
            return Err(items_too_large(limits));
        } else if self.shared.emitted >= limits.run_items() {
            return Err(run_too_long(limits));
        }
        (self.node_run.size, self.shared.emitted) = (size, self.shared.emitted + 1);
        self.node_run.emitted.end().push(Emitted {
            unit: self.unit as u32,
            port: port as u32,
            item,
        });
        Ok(())
    }
}

impl Work for NodeContext<'_> {
    fn count(&self) -> usize {
        self.range.len()
    }

    fn item(&self, index: usize) -> &Value {
        &self.input(index).value
    }

    fn take(&mut self, index: usize) -> Value {
        self.shared.pace.recall.may_pause = false;
        let value = &mut self.node_run.input.items[self.range.start + index].value;
        if self.around.node.fields.on_error == OnError::Fail && self.around.node.catcher.is_none() {
            std::mem::take(value)
        } else {
            value.clone()
        }
    }

    fn is_right(&self, index: usize) -> bool {
        self.node_run.sides.get(self.range.start + index).is_some_and(|(right, _)| *right)
    }

    fn once(&self) -> bool {
        self.around.node.fields.execution == Execution::Once
    }

    fn pass(&self) -> usize {
        self.around.pass(self.node_run)
    }

    fn now(&self) -> Timestamp {
        self.around.now
    }

    fn has(&self, change: Change) -> bool {
        self.shared.environment.semantics.has(change)
    }

    fn tool(&self, name: &str) -> Option<&KnownTool> {
        self.around.flow.contracts.get(name)
    }

    fn eval(&mut self, index: usize, binding: &Binding) -> Result<Value, Failure> {
        let limits = &self.around.flow.limits;
        if self.shared.inspection.probe.is_some() {
            return self.eval_probed(index, binding);
        } else if let Some(literal) = binding.as_literal() {
            return check_value(literal, limits).map(|()| literal.clone());
        }
        let result = self.eval_within(index, binding, limits);
        let pace = &mut self.shared.pace;
        match &result {
            Ok(_) => {}
            Err(_) if pace.recall.has_paused() => return result,
            // A new start would record the failure twice.
            Err(_) => pace.recall.may_pause = false,
        }
        match self.recorded_limit(index, binding) {
            Some(failure) => Err(failure),
            None => result.or_else(|failure| self.eval_failed(index, binding, failure)),
        }
    }

    fn explain_null(&self, index: usize, binding: &Binding) -> String {
        // What is explained is evaluated anew, and cannot pause.
        let scope = &Names { recall: &Recall::default(), ..self.names(self.range.start + index) };
        let limits = &self.around.flow.limits;
        binding.explain_null(&Evaluator { scope, limits, on_value: &mut |_, _| {} })
    }

    fn excuses(&mut self, misfit: &Misfit<'_>) -> bool {
        self.is_excused(misfit)
    }

    fn emit(&mut self, port: usize, value: Value) -> Result<(), Failure> {
        check_port(self.around.node, port)?;
        let lineage = self.joint();
        self.push(port, Item { value, lineage })
    }

    fn emit_from(&mut self, port: usize, value: Value, sources: &[usize]) -> Result<(), Failure> {
        check_port(self.around.node, port)?;
        let lineage = Lineage::joint(sources.iter().map(|index| &self.input(*index).lineage));
        // On a kind with `main`, the only other port that a kind itself emits on is `timeout`.
        self.node_run.diverted += usize::from(port != MAIN);
        self.push(port, Item { value, lineage })
    }

    fn forward(&mut self, port: usize, index: usize) -> Result<(), Failure> {
        check_port(self.around.node, port)?;
        self.node_run.diverted += usize::from(port != MAIN);
        self.push_held(port, self.input(index).clone())
    }

    fn count_as_diverted(&mut self) {
        self.node_run.diverted += self.count();
    }

    fn admit(&self, items: usize) -> Result<(), Failure> {
        let limits = &self.around.flow.limits;
        let fits = self.node_run.emitted.len().saturating_add(items) <= limits.items();
        if fits { Ok(()) } else { Err(too_many_items(limits)) }
    }

    fn fail_item(&mut self, index: usize, failure: Failure) -> Result<(), Failure> {
        self.record(index, failure, self.input(index).lineage.clone(), 1)
            .inspect_err(|_| self.shared.failed_item = Some(self.range.start + index))
    }

    fn forward_claimed(
        &mut self,
        index: usize,
        position: usize,
        is_granted: bool,
    ) -> Result<(), Failure> {
        self.pass_claimed(self.input(index).clone(), position, is_granted)
    }

    fn is_due_to_pause(&mut self) -> bool {
        self.shared.is_due_to_pause()
    }

    fn pause(&mut self, progress: Progress) -> Failure {
        self.shared.pace.progress = Some(progress);
        paused()
    }

    fn take_progress(&mut self) -> Option<Progress> {
        self.shared.pace.progress.take()
    }

    fn first_sight(&mut self, key: Value) -> bool {
        self.shared.pace.recall.may_pause = false;
        self.shared.seen.insert((self.node_run.site, key))
    }

    fn respond(&mut self, response: Object) {
        self.shared.pace.recall.may_pause = false;
        self.shared.response.get_or_insert(response);
    }

    fn team(&mut self) -> &mut dyn Team {
        self.shared.pace.recall.may_pause = false;
        self
    }
}

impl Surroundings<'_> {
    pub(super) fn pass(&self, node_run: &NodeRun) -> usize {
        let innermost = || self.passes[node_run.pass].path.as_ref().map_or(0, |path| path.number);
        node_run.looping.as_ref().map_or_else(innermost, |looping| looping.started)
    }
}
