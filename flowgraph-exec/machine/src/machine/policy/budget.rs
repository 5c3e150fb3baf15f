//! Counting calls and tokens against the budget of each flow run around them.

use crate::machine::{ActionRunId, NodeRef, State};
use crate::plan::Compiled;
use crate::report::{RunUsage, Spending, Warning};
use flowgraph::Failure;
use flowgraph::capability::Usage;
use flowgraph::node::{Action, Path};

impl crate::machine::Machine {
    /// What the run has spent so far.
    pub fn spent(&self) -> Spending {
        let mut total = Spending::default();
        self.state.shared.spent.values().for_each(|spent| total.add(*spent));
        total
    }
}

impl State {
    /// Ends a call that a budget has no room for, and tells whether it did.
    pub(crate) fn refuse_over_budget(&mut self, flow: &Compiled, id: ActionRunId) -> bool {
        let action_run = &self.action_runs[id];
        let (Action::Call(call), false) = (&action_run.action, action_run.paid) else {
            return false;
        };
        let mut flow_runs =
            self.around(action_run.flow_run).map(|flow_run| &self.flow_runs[flow_run]);
        let refusal = flow_runs.find_map(|one| one.budget.refusal(&one.spent, call.kind));
        drop(flow_runs);
        let Some(failure) = refusal else { return false };
        // An agent goes on without the call, so nothing else would tell the host.
        if call.tolerant {
            let warning = || Warning::new(&flow.node(action_run.site).id, &failure);
            self.shared.warnings.once(action_run.site, Default::default(), warning);
        }
        self.return_admission(flow, id);
        self.settle(id, Err(failure));
        true
    }

    pub(crate) fn spend(&mut self, id: ActionRunId, spent: Spending) {
        if spent == Spending::default() {
            return;
        }
        self.shared.spent.entry(self.action_runs[id].site).or_default().add(spent);
        self.charge_budgets(id, spent);
    }

    fn charge_budgets(&mut self, id: ActionRunId, spent: Spending) {
        let mut next = Some(self.action_runs[id].flow_run);
        while let Some(flow_run) = next.map(|id| &mut self.flow_runs[id]) {
            flow_run.spent.add(spent);
            next = flow_run.parent.map(|(parent, _)| parent);
        }
    }

    /// Budgets count an estimate. The run's usage has only what was reported.
    pub(crate) fn spend_estimate(&mut self, flow: &Compiled, id: ActionRunId, tokens: u64) {
        self.charge_budgets(id, Spending::of_tokens(Usage::new(tokens, 0)));
        let site = self.action_runs[id].site;
        let mut flow_runs = self.around(self.action_runs[id].flow_run);
        let is_bounded = flow_runs.any(|flow_run| self.flow_runs[flow_run].budget.bounds_tokens());
        drop(flow_runs);
        if is_bounded {
            self.shared.warnings.once(site, Path::of("usage_estimated"), || {
                let message = "the model reported no usage, so the budget counts an estimate";
                Warning::new(&flow.node(site).id, &Failure::new("usage_estimated", message))
            });
        }
    }

    pub(crate) fn usage(&self, flow: &Compiled) -> RunUsage {
        let name = |site: NodeRef| match (&flow.plans[site.plan].scope, &flow.node(site).id) {
            (scope, id) if scope.is_empty() => id.clone(),
            (scope, id) => format!("{scope}{id}").into(),
        };
        RunUsage::of(self.shared.spent.iter().map(|(site, spent)| (name(*site), *spent)).collect())
    }
}
