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
use flowgraph::{Failure, Limits, Value};

const LEAST_GROWTH: u64 = 64 << 10;
const GROWTH_PER_VISIT: u64 = 256;
pub(super) const ITEM: u64 = size_of::<Item>() as u64;
/// About what the lineage of one item grows by.
const MARK: u64 = 128;

pub(crate) struct Gauge {
    /// At the last count.
    counted: u64,
    /// Since then, at most.
    pub(super) grown: u64,
    growth_to_count_at: u64,
}

impl Default for Gauge {
    fn default() -> Self {
        Self { counted: 0, grown: 0, growth_to_count_at: LEAST_GROWTH }
    }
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
    /// At most so many bytes it holds.
    #[inline]
    pub fn size(&self) -> u64 {
        let gauge = &self.state.shared.gauge;
        gauge.counted.saturating_add(gauge.grown)
    }

    /// Ends the run if it holds more than its `run_size` limit allows, and tells whether it did.
    /// Call it after each slice of work.
    #[inline]
    pub fn heed_size(&mut self, trace: Option<&Recorder>) -> bool {
        let (gauge, limit) = (&self.state.shared.gauge, self.flow.tables().limits.run_size());
        let is_too_large = gauge.grown >= gauge.growth_to_count_at.min(limit)
            && self.state.has(Change::BoundedRuns)
            && self.end().is_none()
            && self.count_size(limit, trace) > limit;
        if is_too_large {
            let failure = run_too_large(&self.flow.tables().limits, self.node_at_work());
            self.impose(End::abandoned(&failure));
        }
        is_too_large
    }

    /// Counts what it holds, together with its trace. A count up to `enough` may be too high,
    /// since it is made without looking deep into values for the parts that they share.
    pub fn count_size(&mut self, enough: u64, trace: Option<&Recorder>) -> u64 {
        let (mut bytes, mut visits) = (0, 0);
        for (depth, enough) in [(0, enough / 8), (2, enough), (u32::MAX, u64::MAX)] {
            let mut census = Census::new(depth);
            self.save(&mut census);
            self.setup().items.save(&mut census);
            self.setup().request.save(&mut census);
            trace.inspect(|trace| trace.save(&mut census));
            bytes = census.bytes().saturating_add(self.state.shared.pace.unit_size);
            visits += census.visits();
            if bytes <= enough {
                break;
            }
        }
        let limit = self.flow.tables().limits.run_size();
        let worth_a_count = LEAST_GROWTH.max(bytes / 4).max(visits * GROWTH_PER_VISIT);
        let could_be_too_much = limit.saturating_sub(bytes).max(limit / 16);
        let growth_to_count_at = worth_a_count.min(could_be_too_much);
        self.state.shared.gauge = Gauge { counted: bytes, grown: 0, growth_to_count_at };
        bytes
    }

    /// The memory of what a snapshot would have.
    pub fn size_of_state(&self) -> u64 {
        let mut census = Census::new(u32::MAX);
        self.save(&mut census);
        census.bytes()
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
