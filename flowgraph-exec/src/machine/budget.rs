//! Counting calls and tokens against the budget of each instance around them.

use super::{OpId, Site, State};
use crate::plan::Compiled;
use crate::{RunUsage, Spending, Warning};
use flowgraph::node::Action;

impl State {
    /// Ends a call that a budget has no room for, and tells whether it did.
    pub(super) fn refuse_over_budget(&mut self, flow: &Compiled, id: OpId) -> bool {
        let op = &self.ops[id];
        let (Action::Call(call), false) = (&op.action, op.paid) else { return false };
        let mut instances = self.around(op.instance).map(|instance| &self.instances[instance]);
        let refusal = instances.find_map(|one| one.budget.refusal(&one.spent, call.kind));
        drop(instances);
        let Some(failure) = refusal else { return false };
        // An agent goes on without the call, so nothing else would tell the host.
        if call.tolerant && self.notes.warned.insert((op.site, Default::default())) {
            self.notes.warnings.push(Warning::new(&flow.node(op.site).id, &failure));
        }
        self.return_admission(flow, id);
        self.settle(id, Err(failure));
        true
    }

    pub(super) fn spend(&mut self, id: OpId, spent: Spending) {
        if spent == Spending::default() {
            return;
        }
        self.notes.spent.entry(self.ops[id].site).or_default().add(spent);
        let mut next = Some(self.ops[id].instance);
        while let Some(instance) = next.map(|id| &mut self.instances[id]) {
            instance.spent.add(spent);
            next = instance.parent.map(|(parent, _)| parent);
        }
    }

    pub(super) fn usage(&self, flow: &Compiled) -> RunUsage {
        let name = |site: Site| match (&flow.plans[site.0].scope, &flow.node(site).id) {
            (scope, id) if scope.is_empty() => id.clone(),
            (scope, id) => format!("{scope}{id}").into(),
        };
        RunUsage::of(self.notes.spent.iter().map(|(site, spent)| (name(*site), *spent)).collect())
    }
}
