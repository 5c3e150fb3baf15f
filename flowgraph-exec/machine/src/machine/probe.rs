//! How a dry run looks into the machine and steers it. No other run has a probe.

use super::{Machine, NodeRunId, State};
use crate::plan::{Compiled, NodePlan, NodeRef};
use flowgraph::node::{Binding, Call, Evaluator, Misfit};
use flowgraph::{Failure, Value};
use std::any::Any;

/// Sees each node at work, and can change what it does.
pub trait Probe: Any + Send + Sync {
    /// A node has got items. Gives the item that it emits in place of running, if any.
    fn enter(&mut self, site: NodeRef, node: &NodePlan) -> Option<Value>;

    /// The port by which the items of a node that has been entered leave in place of its running,
    /// and the item that leaves in their place, if any.
    fn diverts(&mut self, site: NodeRef, node: &NodePlan) -> Option<(usize, Option<Value>)>;

    /// A unit of work starts, in a loop that has started so many passes. Gives the failure that it
    /// is to have, if any.
    fn begin(&mut self, site: NodeRef, node: &NodePlan, passes: usize) -> Option<Failure>;

    /// Evaluates a binding in the machine's place.
    fn eval(
        &mut self,
        site: NodeRef,
        node: &NodePlan,
        binding: &Binding,
        evaluator: &mut Evaluator<'_>,
    ) -> Result<Value, Failure>;

    /// The arguments of a node's call do not fit its tool. Tells whether the call goes ahead.
    fn excuses(&mut self, site: NodeRef, misfit: &Misfit<'_>) -> bool;

    /// A node's failure halts its flow run.
    fn failed(&mut self, site: NodeRef, node: &NodePlan, failure: &Failure);

    /// A write of a node has completed, and this is the call that would undo it.
    fn computed_undo(&mut self, site: NodeRef, call: Result<&Call, &Failure>);

    /// A node of this plan has ended, and these of its ports have items.
    fn leave(&mut self, plan: usize, node: &NodePlan, filled_ports: &[usize]);
}

impl Machine {
    /// Puts a probe in, and [watches](Self::watch) the machine.
    pub fn set_probe(&mut self, probe: impl Probe) {
        self.watch();
        self.state.shared.inspection.probe = Some(Box::new(probe));
    }

    /// The probe, if it has one of this type.
    pub fn probe_mut<P: Probe>(&mut self) -> Option<&mut P> {
        (self.state.shared.inspection.probe.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }
}

impl State {
    /// The failure that the probe gives a unit that is about to start.
    pub(super) fn forced_failure(&mut self, flow: &Compiled, id: NodeRunId) -> Option<Failure> {
        let is_new = self.shared.pace.progress.is_none();
        let probe = self.shared.inspection.probe.as_mut().filter(|_| is_new)?;
        let node_run = &self.node_runs[id];
        let passes = node_run.looping.as_ref().map_or(0, |looping| looping.started);
        probe.begin(node_run.site, flow.node(node_run.site), passes)
    }
}
