//! How much memory a run holds.
//!
//! To count it takes a walk over the state. So the machine only adds up what may be new, and
//! counts once that is much beside the walk's own cost, or could take the run past its limit.

use super::tree::flow_run::Culprit;
use super::tree::list::Item;
use super::tree::node_run::Deliveries;
use super::{End, Machine, PassId, Recorder, State};
use crate::plan::{Compiled, NodePlan};
use crate::saved::{Census, Saved};
use flowgraph::node::{Change, Ending};
use flowgraph::{Failure, Limits, Text, Value};

const LEAST_GROWTH: u64 = 64 << 10;
const GROWTH_PER_VISIT: u64 = 256;
pub(super) const ITEM: u64 = size_of::<Item>() as u64;
/// About what the lineage of one item grows by.
const MARK: u64 = 128;
const MEMBER: u64 = size_of::<(Text, Value)>() as u64;
/// The most that one step of an expression allocates, as when `fromjson` reads many small numbers.
const BYTES_PER_STEP: u64 = 1024;

#[derive(Clone, Copy, Default)]
pub(crate) struct Gauge {
    /// At the last count.
    counted: u64,
    /// Since then, at most.
    pub(super) grown: u64,
    growth_to_count_at: u64,
}

crate::saved!(struct Gauge { counted, grown, growth_to_count_at });

impl Gauge {
    /// Of a run that holds so many bytes, which it took so many visits to count.
    pub(super) fn new(bytes: u64, visits: u64, limits: &Limits) -> Self {
        let worth_a_count = LEAST_GROWTH.max(bytes / 4).max(visits * GROWTH_PER_VISIT);
        // A count can find twice the size of a value.
        let could_be_too_much =
            (limits.run_size().saturating_sub(bytes) / 2).max(limits.run_size() / 16);
        Self { counted: bytes, grown: 0, growth_to_count_at: worth_a_count.min(could_be_too_much) }
    }
}

/// At most so many bytes of a binding's value are new. Its programs took so many `steps`, and gave
/// values of the size `given`, which may be parts of what the run held before.
#[inline]
pub(super) fn new_in_result(value: &Value, given: u64, steps: u64) -> u64 {
    value.size().saturating_sub(given) + given.min(steps.saturating_mul(BYTES_PER_STEP))
}

/// The same for an item of a kind that only rearranges: the list of its members.
#[inline]
pub(super) fn new_in_rearranged(value: &Value) -> u64 {
    let own = value.as_object().filter(|members| !members.is_shared());
    own.map_or(0, |members| (members.len() as u64 + 2) * MEMBER)
}

/// What a run fails with that is past its `run_size`. `node` is the one at work, if one is.
fn run_too_large(limits: &Limits, node: Option<&str>) -> Failure {
    let most = limits.run_size();
    let place = node.map(|node| format!(" at `{node}`")).unwrap_or_default();
    let message = format!(
        "the run holds more than {most} bytes{place}; keep fewer or smaller items, or raise the `run_size` limit"
    );
    Failure::new("memory_limit", message)
}

impl Machine {
    /// About how many bytes it holds: the last count, and what may have been added since.
    #[inline]
    pub fn size(&self) -> u64 {
        let gauge = &self.state.shared.gauge;
        gauge.counted.saturating_add(gauge.grown)
    }

    /// Whether it has not ended, and holds more than its `run_size` limit allows.
    #[inline]
    pub fn is_too_large(&mut self, trace: Option<&Recorder>) -> bool {
        let (gauge, limit) = (&self.state.shared.gauge, self.flow.tables().limits.run_size());
        (gauge.grown >= gauge.growth_to_count_at || gauge.counted > limit)
            && self.state.has(Change::BoundedRuns)
            && self.end().is_none()
            && !self.is_undoing()
            && self.count_size(trace) > limit
    }

    /// Ends the run if it is [too large](Self::is_too_large), and tells whether it did.
    /// Call it after each slice of work.
    #[inline]
    pub fn heed_size(&mut self, trace: Option<&Recorder>) -> bool {
        let is_too_large = self.is_too_large(trace);
        if is_too_large {
            let failure = run_too_large(&self.flow.tables().limits, self.node_at_work());
            self.impose(End::abandoned(&failure));
        }
        is_too_large
    }

    /// Counts what it holds, together with its trace.
    pub fn count_size(&mut self, trace: Option<&Recorder>) -> u64 {
        let mut census = Census::default();
        self.save_state(&mut census);
        self.setup().items.save(&mut census);
        self.setup().request.save(&mut census);
        trace.inspect(|trace| trace.save(&mut census));
        let bytes = census.bytes().saturating_add(self.state.shared.pace.unit_size);
        self.state.shared.gauge = Gauge::new(bytes, census.visits(), &self.flow.tables().limits);
        bytes
    }

    /// The memory of what a snapshot would have.
    pub fn size_of_state(&self) -> u64 {
        let mut census = Census::default();
        self.save_state(&mut census);
        census.bytes()
    }

    /// The gauge of a machine that is loaded from this one's snapshot, and so has no starting items.
    pub(super) fn gauge_after_load(&self) -> Gauge {
        let mut census = Census::default();
        self.save_state(&mut census);
        self.setup().request.save(&mut census);
        Gauge::new(census.bytes(), census.visits(), &self.flow.tables().limits)
    }

    /// The id of the node that has paused in its work, if one has.
    fn node_at_work(&self) -> Option<&str> {
        let paused = self.state.shared.pace.paused.as_ref()?;
        Some(&self.flow.tables().node(self.state.node_runs.get(paused.node_run)?.site).id)
    }
}

impl State {
    /// Each edge gets a list of its own, all in one step. If those alone are past the limit, this
    /// fails the node and says so.
    #[inline]
    pub(super) fn refuse_copies(
        &mut self,
        flow: &Compiled,
        pass: PassId,
        node: &NodePlan,
        ports: &Deliveries,
    ) -> bool {
        let mut bytes = 0_u64;
        for (port, list) in node.ports.iter().zip(ports) {
            let each = port.wires.len() as u64 * ITEM + u64::from(port.slot.is_some()) * MARK;
            let items = list.as_ref().map_or(0, |list| list.items.len() as u64);
            bytes = bytes.saturating_add(each.saturating_mul(items));
        }
        self.shared.pace.grow(bytes);
        let is_refused = bytes > flow.limits.run_size() && self.has(Change::BoundedRuns);
        if is_refused {
            let ending = Ending::Failed(run_too_large(&flow.limits, None), Value::Null);
            let culprit = Culprit { node: node.id.clone(), position: None };
            self.halt(self.passes[pass].flow_run, culprit, ending, None);
        }
        is_refused
    }
}
