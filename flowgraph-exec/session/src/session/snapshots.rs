//! When a run is worth a snapshot: once a replay of what came after the last one would cost more
//! than a new one does. So snapshots at most double a run's work, and a resume costs about as much
//! as the run's state is large. Costs are in fuel.

use super::Session;
use flowgraph::node::Semantics;

/// About 32 small records.
const LEAST_AT_REST: u64 = 1024;
/// A run that goes on is only resumed after a crash, so it has far fewer snapshots.
const LEAST_AT_WORK: u64 = 64 * LEAST_AT_REST;
const LEAST_AT_END: u64 = 4 * LEAST_AT_REST;
/// Of memory. A snapshot has far fewer bytes, except where the state is mostly text.
const BYTES_PER_FUEL: u64 = 64;
const RARER_AT_WORK: u64 = 8;
/// A snapshot is copied on its way to the store, so only a state up to this part of `run_size` gets one.
const PART_OF_LIMIT: u64 = 8;

#[derive(Default)]
pub(super) struct Snapshots {
    /// The machine's effort at the last one.
    effort: u64,
    /// At work and at rest: the cost of a replay at which the state was last found too large.
    declined_at: [u64; 2],
}

impl<Work> Session<Work> {
    /// Stands for all records so far, with those of the batch that the journal has yet to give out.
    /// `None` unless the run only waits and all its commands have been taken. A mocked run has none.
    pub fn snapshot(&mut self) -> Option<Vec<u8>> {
        self.can_be_saved().then(|| self.take_snapshot())?
    }

    /// The same, if it is worth its cost. That of a run which has ended for good has only the outcome.
    pub fn snapshot_if_due(&mut self, is_resting: bool) -> Option<Vec<u8>> {
        let journal = self.journal.as_ref()?;
        if let Some(size) = journal.size_of_final_end() {
            let is_long = journal.has_snapshot || journal.cost >= LEAST_AT_END;
            let is_cheap = size / BYTES_PER_FUEL <= LEAST_AT_END.max(journal.cost / RARER_AT_WORK);
            let is_current = self.machine.semantics() == Semantics::CURRENT;
            return (is_long && is_cheap && is_current).then(|| self.take_snapshot())?;
        }
        let replay = journal.cost + (self.machine.effort() - self.snapshots.effort);
        let (least, rarer) =
            if is_resting { (LEAST_AT_REST, 1) } else { (LEAST_AT_WORK, RARER_AT_WORK) };
        let declined_at = &self.snapshots.declined_at[usize::from(is_resting)];
        if replay < least.max(2 * declined_at) || !self.can_be_saved() {
            return None;
        }
        let largest = self.machine.flow().tables().limits.run_size() / PART_OF_LIMIT;
        let affordable = (replay / rarer).saturating_mul(BYTES_PER_FUEL).min(largest);
        if self.machine.size() <= affordable || self.machine.size_of_state() <= affordable {
            return self.take_snapshot();
        }
        self.snapshots.declined_at[usize::from(is_resting)] = replay;
        None
    }

    fn can_be_saved(&self) -> bool {
        self.simulation.is_none()
            && self.reused.is_empty()
            && self.machine.semantics() == Semantics::CURRENT
            && self.journal.as_ref().is_some_and(|it| self.machine.only_waits_for(it.awaited()))
    }

    fn take_snapshot(&mut self) -> Option<Vec<u8>> {
        self.snapshots = Snapshots { effort: self.machine.effort(), declined_at: [0; 2] };
        Some(self.journal.as_mut()?.snapshot(&self.machine, &self.reuse))
    }
}
