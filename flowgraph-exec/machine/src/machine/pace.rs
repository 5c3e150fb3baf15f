//! How long the machine computes before it lets others have a turn.
//!
//! Work is paid for in *fuel*: one for each node and each item, and more for the steps of
//! expressions and schemas and for new data. A node that runs out of it *pauses*, and goes on before all other
//! work, so that no result depends on where the pauses fall.

use super::recall::Recall;
use super::tree::node_context::Marks;
use super::{JobId, Machine, NodeRunId, PassId, Ready, Shared, State};
use crate::plan::Compiled;
use flowgraph::Schema;
use flowgraph::node::{Change, Progress};

const STEPS_PER_FUEL: u64 = 16;
const BYTES_PER_FUEL: u64 = 2048;

pub(crate) struct Pace {
    /// What is left before [`Machine::work`] returns. An evaluation cannot be cut short, so it may be negative.
    pub(super) fuel: i64,
    /// Off in the replay of the first release's work. Only nodes are then paid for.
    pub(super) is_on: bool,
    /// The fuel that the run has used.
    pub(super) effort: u64,
    pub(super) units_begun: u64,
    /// A replay begins no unit after the one with this number.
    last_unit: u64,
    /// Bytes of new data that have not been paid for.
    fresh: u64,
    pub(super) paused: Option<Box<Paused>>,
    /// Of a kind that has paused in its list: how far it is, and what a failure would take back.
    pub(super) progress: Option<Progress>,
    pub(super) marks: Option<Marks>,
    pub(super) recall: Recall,
    /// The size of what the unit at work has computed so far.
    pub(super) unit_size: u64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            fuel: 0,
            is_on: false,
            effort: 0,
            units_begun: 0,
            last_unit: u64::MAX,
            fresh: 0,
            paused: None,
            progress: None,
            marks: None,
            recall: Recall::default(),
            unit_size: 0,
        }
    }
}

pub(crate) struct Paused {
    pub(super) node_run: NodeRunId,
    /// Set if it was being started, so that its pass goes on after it.
    pub(super) pass: Option<PassId>,
    /// Set if it has paused inside this unit.
    unit: Option<(usize, Option<JobId>)>,
}

impl Pace {
    /// The run has got so many more bytes, or fewer if they are shared.
    #[inline]
    pub(crate) fn grow(&mut self, bytes: u64) {
        self.fresh = self.fresh.saturating_add(bytes);
    }

    /// The unit at work keeps so many more bytes until it ends.
    #[inline]
    pub(crate) fn hold(&mut self, bytes: u64) {
        self.unit_size = self.unit_size.saturating_add(bytes);
        self.grow(bytes);
    }

    #[inline]
    pub(crate) fn is_at_last_unit(&self) -> bool {
        self.units_begun >= self.last_unit
    }
}

impl Shared {
    /// Pays for what was computed since the last call, and tells whether the fuel is used up.
    #[inline]
    pub(crate) fn is_out_of_fuel(&mut self) -> bool {
        let steps = self.environment.tally.take_steps().saturating_add(Schema::take_steps());
        let fresh = std::mem::take(&mut self.pace.fresh);
        self.gauge.grown = self.gauge.grown.saturating_add(fresh);
        if self.pace.is_on {
            let cost = steps / STEPS_PER_FUEL + fresh / BYTES_PER_FUEL;
            self.pace.fuel = self.pace.fuel.saturating_sub_unsigned(cost);
        }
        self.pace.fuel <= 0
    }

    /// Forgets the unit or the node that has paused.
    pub(crate) fn drop_paused_work(&mut self) {
        self.pace.paused = None;
        self.pace.progress = None;
        self.pace.marks = None;
        self.pace.recall = Recall::default();
        self.pace.unit_size = 0;
        self.environment.tally.is_repeating = false;
    }

    /// Ends one start of a unit, and tells whether it has paused.
    #[inline]
    pub(crate) fn has_paused_in_unit(&mut self) -> bool {
        let kept = self.pace.recall.end_start();
        self.environment.tally.is_repeating = kept.is_some();
        if let Some(size) = kept {
            self.pace.hold(size);
            // The next start gives them again.
            self.inspection.resolved.iter_mut().for_each(Vec::clear);
        } else if self.pace.progress.is_none() {
            (self.pace.units_begun, self.pace.unit_size) = (self.pace.units_begun + 1, 0);
            return false;
        }
        true
    }

    /// Pays for one more item of a node, and tells whether the node is to pause first.
    #[inline]
    pub(crate) fn is_due_to_pause(&mut self) -> bool {
        self.pace.fuel -= i64::from(self.pace.is_on);
        self.is_out_of_fuel() && self.pace.is_on
    }
}

impl Machine {
    /// Does about `fuel` units of the work that is due, and tells whether there is more.
    pub fn work(&mut self, fuel: usize) -> bool {
        let (state, flow) = (&mut self.state, self.flow.tables());
        let fuel = i64::from(i32::try_from(fuel).unwrap_or(i32::MAX));
        state.shared.pace.fuel = fuel;
        // Those were not this run's.
        Schema::take_steps();
        state.shared.pace.is_on = state.has(Change::PacedWork);
        let has_more = state.use_fuel(flow);
        state.shared.is_out_of_fuel();
        let pace = &mut state.shared.pace;
        pace.effort = pace.effort.saturating_add(fuel.abs_diff(pace.fuel));
        has_more
    }

    /// As [`Self::work`], but it stops right after the node with the number `last_node`. That is the
    /// same point in every release.
    pub fn work_until(&mut self, last_node: u64, fuel: usize) -> bool {
        let nodes_left = last_node.saturating_sub(self.nodes_reached());
        self.work(usize::try_from(nodes_left).map_or(fuel, |left| left.min(fuel)))
    }

    /// Whether work is due.
    pub fn has_work(&self) -> bool {
        let state = &self.state;
        let has_queued = !state.queued.is_empty() && state.has_room();
        state.end.is_none() && (state.is_paused() || !state.ready.is_empty() || has_queued)
    }

    /// The fuel that it has used. Another release may count it otherwise.
    #[inline]
    pub fn effort(&self) -> u64 {
        self.state.shared.pace.effort
    }

    /// How many nodes have started or been skipped. The end of a pass counts as one, since a loop
    /// may have no others. Each takes at least one unit of fuel. Unlike fuel, this count is the
    /// same in every release.
    pub fn nodes_reached(&self) -> u64 {
        self.state.nodes_reached
    }

    /// How many items, or whole lists, its nodes have begun on. This too is the same in every release.
    pub fn units_begun(&self) -> u64 {
        self.state.shared.pace.units_begun
    }

    /// Lets it begin no unit after the one with this number.
    pub fn set_last_unit(&mut self, last_unit: u64) {
        self.state.shared.pace.last_unit = last_unit;
    }

    /// Whether it can do nothing more because of [`Self::set_last_unit`].
    pub fn is_at_last_unit(&self) -> bool {
        self.state.is_paused() && self.state.shared.pace.is_at_last_unit()
    }
}

impl State {
    /// Tells whether there may be more work.
    #[inline]
    fn use_fuel(&mut self, flow: &Compiled) -> bool {
        while self.end.is_none() {
            if self.shared.is_out_of_fuel()
                || self.is_paused() && self.shared.pace.is_at_last_unit()
            {
                return true;
            }
            self.shared.pace.fuel -= 1;
            if let Some(paused) = self.shared.pace.paused.take() {
                self.go_on(flow, &paused);
            } else if let Some(work) = self.ready.pop_front() {
                self.perform(flow, work);
            } else if !self.launch_queued(flow) {
                break;
            }
        }
        false
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.shared.pace.paused.is_some()
    }

    #[cold]
    pub(crate) fn pause(&mut self, node_run: NodeRunId, unit: Option<(usize, Option<JobId>)>) {
        self.shared.pace.paused = Some(Box::new(Paused { node_run, pass: None, unit }));
    }

    fn go_on(&mut self, flow: &Compiled, paused: &Paused) {
        if let Some((unit, job)) = paused.unit {
            self.start_unit(flow, paused.node_run, unit, job);
        }
        if !self.is_paused() {
            self.advance(flow, paused.node_run);
        }
        match (&mut self.shared.pace.paused, paused.pass) {
            (Some(again), pass) => again.pass = pass,
            (None, Some(pass)) => {
                self.nodes_reached += 1;
                self.ready.push_front(Ready::Schedule(pass));
            }
            (None, None) => {}
        }
    }
}
