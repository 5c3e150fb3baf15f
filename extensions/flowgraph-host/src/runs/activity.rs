//! Counts of what this process has driven.

use flowgraph::{Scope, Text};
use flowgraph_exec::{Outcome, Status};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// Of all scopes together. Later flows are counted as [`OTHER_FLOWS`].
const MOST_FLOWS: usize = 10_000;
const OTHER_FLOWS: &str = "other:";
/// What the flow of a draft's run starts with.
const DRAFTS: &str = "draft:";
/// In milliseconds, from a run that only computes to one that waits a day for a person.
const DURATION_BOUNDS: [u64; 11] =
    [10, 100, 500, 1000, 5000, 15_000, 60_000, 300_000, 1_800_000, 14_400_000, 86_400_000];

/// What this process has driven since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// The runs that it drives now, but for those that only wait.
    pub in_flight: usize,
    /// How often a run has come to each status.
    pub outcomes: BTreeMap<&'static str, u64>,
}

/// What this process has driven of one flow since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlowActivity {
    /// How often a run has come to each status.
    pub outcomes: BTreeMap<&'static str, u64>,
    /// The tokens that were sent to models. Each counts once, however often its run resumes.
    pub input_tokens: u64,
    /// The tokens that came from models.
    pub output_tokens: u64,
    /// How long its runs took from start to end, waits included.
    pub durations: Durations,
}

/// A histogram of time spans.
#[derive(Clone, Debug, Default)]
pub struct Durations {
    counts: [u64; DURATION_BOUNDS.len() + 1],
    sum: Duration,
}

impl Durations {
    /// Each upper bound in rising order, with the number of spans above the one before and within
    /// it. The last has no bound.
    pub fn buckets(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        let bounds = DURATION_BOUNDS.into_iter().map(|millis| Some(Duration::from_millis(millis)));
        bounds.chain([None]).zip(self.counts)
    }

    /// How many spans there are.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// All spans together.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    fn add(&mut self, span: Duration) {
        let bucket = DURATION_BOUNDS.partition_point(|bound| Duration::from_millis(*bound) < span);
        self.counts[bucket] += 1;
        self.sum = self.sum.saturating_add(span);
    }
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) outcomes: BTreeMap<&'static str, u64>,
    by_scope: HashMap<Scope, BTreeMap<Text, FlowActivity>>,
    flows: usize,
}

impl Counts {
    pub(super) fn add(&mut self, scope: &Scope, flow: &str, outcome: &Outcome) {
        let status = outcome.status();
        *self.outcomes.entry(status.as_str()).or_default() += 1;

        let activity = self.of_flow(scope, flow);
        *activity.outcomes.entry(status.as_str()).or_default() += 1;
        let spent = outcome.usage().added();
        activity.input_tokens = activity.input_tokens.saturating_add(spent.input_tokens());
        activity.output_tokens = activity.output_tokens.saturating_add(spent.output_tokens());
        if status != Status::Waiting {
            activity.durations.add(outcome.elapsed());
        }
    }

    fn of_flow(&mut self, scope: &Scope, flow: &str) -> &mut FlowActivity {
        let flows = self.by_scope.entry(scope.clone()).or_default();
        let name = if flow.starts_with(DRAFTS) {
            DRAFTS
        } else if self.flows < MOST_FLOWS || flows.contains_key(flow) {
            flow
        } else {
            OTHER_FLOWS
        };
        flows.entry(name.into()).or_insert_with(|| {
            self.flows += 1;
            FlowActivity::default()
        })
    }

    pub(super) fn of_scope(&self, scope: &Scope) -> BTreeMap<Text, FlowActivity> {
        self.by_scope.get(scope).cloned().unwrap_or_default()
    }

    pub(super) fn forget(&mut self, scope: &Scope) {
        self.flows -= self.by_scope.remove(scope).map_or(0, |flows| flows.len());
    }
}
