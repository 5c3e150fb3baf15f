//! The `approval`, `timeout`, `retry` and `rate` of a loop hold for each call of its body, in
//! sub-flows too.

use super::approval::Policy;
use super::deadline::time_allowed;
use crate::machine::{ActionRunId, FlowRunId, NodeRef, State};
use crate::plan::Compiled;
use flowgraph::capability::CallKind;
use flowgraph::node::{Action, Change, Retry};
use std::time::Duration;

impl State {
    /// The loops and `sub_workflow` nodes around a call, from the inside out.
    #[inline]
    pub(crate) fn around_call(
        &self,
        flow: &Compiled,
        id: ActionRunId,
    ) -> impl Iterator<Item = NodeRef> {
        let action_run = &self.action_runs[id];
        let holds = flow.has_loop_fields
            && self.has(Change::FieldsHold)
            && matches!(action_run.action, Action::Call(_));
        let outer = |&(flow_run, site): &(FlowRunId, NodeRef)| match flow.node(site).within {
            Some(node) => Some((flow_run, NodeRef { node, ..site })),
            None => {
                let (parent, caller) = self.flow_runs[flow_run].parent?;
                Some((parent, self.action_runs[caller].site))
            }
        };
        let of_step = self.around_step(id);
        let own = (holds && of_step.is_none()).then_some((action_run.flow_run, action_run.site));
        let around = std::iter::successors(own, outer).skip(1).map(|(_, site)| site);
        around.chain(of_step.unwrap_or_default().iter().copied())
    }

    #[inline]
    fn loops_around(&self, flow: &Compiled, id: ActionRunId) -> impl Iterator<Item = NodeRef> {
        self.around_call(flow, id).filter(|site| flow.node(*site).body.is_some())
    }

    /// The strictest of `own` and the modes of the loops.
    pub(crate) fn policy_of(&self, flow: &Compiled, id: ActionRunId, own: Policy) -> Policy {
        let modes = self.loops_around(flow, id).map(|site| flow.node(site).fields.approval);
        modes.map(Policy::from).fold(own, Policy::with)
    }

    /// The shortest of the node's and of those around it.
    pub(crate) fn approval_deadline(&self, flow: &Compiled, id: ActionRunId) -> Option<Duration> {
        let all = [self.action_runs[id].site].into_iter().chain(self.around_call(flow, id));
        all.filter_map(|site| flow.node(site).fields.approval_deadline).min()
    }

    /// The shortest of the node's, the loops' and the deadline of the node's sub-flow.
    pub(crate) fn timeout_of(&self, flow: &Compiled, id: ActionRunId) -> Option<Duration> {
        let all = [self.action_runs[id].site].into_iter().chain(self.loops_around(flow, id));
        let child = flow.node(self.action_runs[id].site).child;
        let of_child = child.and_then(|plan| time_allowed(&flow.plans[plan]));
        all.filter_map(|site| flow.node(site).fields.timeout)
            .chain(of_child)
            .min()
            .or_else(|| self.timeout_of_step(id))
    }

    /// The nearest one. That of a `sub_workflow` node tries its sub-flow again, and not the call.
    pub(crate) fn retry_of<'f>(&self, flow: &'f Compiled, id: ActionRunId) -> Option<&'f Retry> {
        if self.has_found_no_effect(id) {
            return None;
        }
        flow.node(self.action_runs[id].site).fields.retry.as_ref().or_else(|| {
            let mut around = self.around_call(flow, id).map(|site| flow.node(site));
            let nearest = around.find(|node| node.fields.retry.is_some())?;
            nearest.body.and(nearest.fields.retry.as_ref())
        })
    }

    /// The next node whose `rate` must let the action through: its own, then the loops from the inside
    /// out. All actions take their places in one order, so that none waits for another for ever.
    pub(crate) fn next_rate(&self, flow: &Compiled, id: ActionRunId) -> Option<NodeRef> {
        let action_run = &self.action_runs[id];
        let is_due = |site: &NodeRef| {
            flow.node(*site).fields.rate.is_some() && !action_run.admitted.contains(site)
        };
        if is_due(&action_run.site) {
            return Some(action_run.site);
        }
        let depth = |site: &NodeRef| {
            let nodes = &flow.plans[site.plan].nodes;
            std::iter::successors(Some(site.node), |node| nodes[*node].within).count()
        };
        let loops = self.loops_around(flow, id).filter(is_due);
        let next = loops.max_by_key(|site| (site.plan, depth(site), site.node))?;
        let is_engines_own = matches!(&action_run.action,
            Action::Call(call) if call.kind == CallKind::Artifact || call.is_claim());
        (!is_engines_own).then_some(next)
    }
}
