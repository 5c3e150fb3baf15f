//! What a run finds out by itself that another release may find otherwise: the rules of a time zone,
//! and whether an evaluation meets a limit. A journal keeps these findings, and a replay takes them.

use super::Machine;
use super::tree::node_context::NodeContext;
use flowgraph::node::{Binding, Change, ZoneRules, chained};
use flowgraph::{Failure, Text, Value};

/// In a replay, an evaluation that is not known to have met a limit may take so many times its steps.
const REPLAY_ALLOWANCE: u64 = 4;

/// One such finding.
#[derive(Clone)]
pub enum Finding {
    /// A zone has these rules.
    Zone(ZoneRules),
    /// The evaluation at this place went past a limit.
    LimitMet(Text, Failure),
}

#[derive(Default)]
pub(crate) struct LimitsMet {
    /// By place, those that the journal has for the work that is being replayed.
    recorded: foldhash::HashMap<Text, Failure>,
    /// Whether that is all of them.
    is_complete: bool,
    new: Vec<Finding>,
}

crate::saved!(struct LimitsMet { recorded } skip { is_complete, new });

impl Machine {
    /// What it has found out since the last call.
    #[inline]
    pub fn take_findings(&mut self) -> Vec<Finding> {
        let shared = &mut self.state.shared;
        if !shared.environment.semantics.has(Change::RecordedFindings) {
            return Vec::new();
        }
        let mut findings = std::mem::take(&mut shared.limits_met.new);
        findings.extend(shared.environment.zones.take_new().into_iter().map(Finding::Zone));
        findings
    }

    /// Makes a finding hold for the work that follows.
    pub fn adopt(&mut self, finding: Finding) {
        match finding {
            Finding::Zone(rules) => self.state.shared.environment.zones.set(rules),
            Finding::LimitMet(place, failure) => {
                self.state.shared.limits_met.recorded.insert(place, failure);
            }
        }
    }

    /// Says whether the work that follows has been done before, so that all its findings are known.
    pub fn set_replaying(&mut self, is_replaying: bool) {
        self.state.shared.limits_met.is_complete =
            is_replaying && self.semantics().has(Change::RecordedFindings);
    }

    /// This build's rules of each zone for which the run has others.
    pub fn zone_updates(&self) -> Vec<ZoneRules> {
        self.state.shared.environment.zones.updates()
    }
}

impl NodeContext<'_> {
    /// Names the evaluation of a binding for one item, such as `each.2:send.0[0] args.to`.
    fn place_of(&self, index: usize, binding: &Binding) -> Text {
        let pass = &self.around.passes[self.node_run.pass];
        let node = pass.address(&self.flow_run.prefix, self.around.node);
        let unit = self.node_run.looping.as_ref().map_or(self.unit, |looping| looping.started);
        let field = binding.expressions().first().map(|first| first.path.to_string());
        let place = format!("{node}.{unit}[{index}] {}", field.unwrap_or_default());
        match &self.flow_run.briefing.tested_args {
            Value::Null => place.into(),
            args => format!("{place} {}", chained("", args)).into(),
        }
    }

    #[inline]
    pub(super) fn recorded_limit(&mut self, index: usize, binding: &Binding) -> Option<Failure> {
        if self.shared.limits_met.recorded.is_empty() {
            return None;
        }
        let place = self.place_of(index, binding);
        self.shared.limits_met.recorded.remove(&place)
    }

    #[cold]
    pub(super) fn eval_failed(
        &mut self,
        index: usize,
        binding: &Binding,
        failure: Failure,
    ) -> Result<Value, Failure> {
        if failure.code() != "expression_limit" {
            return Err(failure);
        } else if self.shared.limits_met.is_complete {
            let limits = &self.around.flow.limits;
            let steps = limits.expression_steps().saturating_mul(REPLAY_ALLOWANCE);
            return self.eval_within(index, binding, &limits.clone().with_expression_steps(steps));
        }
        if self.shared.environment.semantics.has(Change::RecordedFindings) {
            let place = self.place_of(index, binding);
            self.shared.limits_met.new.push(Finding::LimitMet(place, failure.clone()));
        }
        Err(failure)
    }
}
