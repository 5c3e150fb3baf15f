//! When a run is worth a snapshot: once a replay of what came after the last one would cost more
//! than a new one does. So snapshots at most double a run's work, and a resume costs about as much
//! as the run's state is large. Costs are in fuel.
//!
//! A run with many open requests is resumed once for each, and replays the same records each time.
//! So it also gets a snapshot [after a replay](Session::snapshot_after_replay), once those replays
//! together have cost about as much. That one adds to the bytes of the last, and decodes nothing.

use super::Session;
use crate::journal::Contents;
use crate::journal::dormant::are_many;
use flowgraph::node::Semantics;
use flowgraph_machine::machine::Recorder;
use flowgraph_machine::saved::Archive;
use std::sync::Arc;

/// About 32 small records.
const LEAST_AT_REST: u64 = 1024;
/// A run that goes on is only resumed after a crash, so it has far fewer snapshots.
const LEAST_AT_WORK: u64 = 64 * LEAST_AT_REST;
const LEAST_AT_END: u64 = 4 * LEAST_AT_REST;
/// Of memory. A snapshot has far fewer bytes, except where the state is mostly text.
const BYTES_PER_FUEL: u64 = 64;
const RARER_AT_WORK: u64 = 8;
/// The snapshot of a run with many open requests is expected to spare so many replays.
const RESUMES_AHEAD: u64 = 8;
/// A snapshot is copied on its way to the store, so only a state up to this part of `run_size` gets one.
const PART_OF_LIMIT: u64 = 8;
/// Each resume loads a snapshot's trace as bytes, so that may be only so many times the state.
const TRACE_PER_STATE: u64 = 4;

#[derive(Default)]
pub(super) struct Snapshots {
    /// The machine's effort at the last one.
    effort: u64,
    /// At work and at rest: the cost of a replay at which the state was last found too large.
    declined_at: [u64; 2],
    /// The snapshot that the session was restored from, until it has taken its commands over.
    archive: Option<Arc<Archive>>,
}

impl<Work> Session<Work> {
    /// Stands for all records so far, with those of the batch that the journal has yet to give out.
    /// `None` unless the run only waits and all its commands have been taken. A mocked run has none.
    pub fn snapshot(&mut self) -> Option<Vec<u8>> {
        self.can_be_saved().then(|| self.take_snapshot(None, None))?
    }

    /// The same, if it is worth its cost. That of a run which has ended for good has only the outcome.
    pub fn snapshot_if_due(&mut self, is_resting: bool) -> Option<Vec<u8>> {
        let journal = self.journal.as_ref()?;
        if let Some(size) = journal.size_of_final_end() {
            let is_long = journal.has_snapshot || journal.cost >= LEAST_AT_END;
            let is_cheap = size / BYTES_PER_FUEL <= LEAST_AT_END.max(journal.cost / RARER_AT_WORK);
            let is_current = self.machine.semantics() == Semantics::CURRENT;
            return (is_long && is_cheap && is_current).then(|| self.take_snapshot(None, None))?;
        }
        let replay = self.cost_of_replay();
        let (least, rarer) =
            if is_resting { (LEAST_AT_REST, 1) } else { (LEAST_AT_WORK, RARER_AT_WORK) };
        let declined_at = &self.snapshots.declined_at[usize::from(is_resting)];
        if replay < least.max(2 * declined_at) || !self.can_be_saved() {
            return None;
        }
        let is_often_resumed = is_resting && are_many(journal.awaited_requests());
        let worth =
            if is_often_resumed { replay.saturating_mul(RESUMES_AHEAD) } else { replay / rarer };
        let affordable = worth.saturating_mul(BYTES_PER_FUEL).min(self.largest_state());
        // A count would decode all that is dormant.
        let may_count = !are_many(self.dormant_count());
        if self.machine.size() <= affordable
            || may_count && self.machine.size_of_state() <= affordable
        {
            return self.take_snapshot(None, None);
        }
        self.snapshots.declined_at[usize::from(is_resting)] = replay;
        None
    }

    pub(super) fn note_replay(&mut self, archive: Option<Arc<Archive>>) {
        self.snapshots.archive = archive.filter(|_| are_many(self.dormant_count()));
    }

    /// A snapshot, if the run has many open requests and its replay has cost enough. A driver asks once,
    /// when it has taken the open commands over and has fed nothing. `trace` is that of the replay,
    /// with the room that its events have taken.
    pub fn snapshot_after_replay(&mut self, trace: Option<(&Recorder, u64)>) -> Option<Vec<u8>> {
        let archive = self.snapshots.archive.take();
        let requests = self.dormant_count() + self.journal.as_ref()?.awaited_requests();
        // A call that is open may yet turn out to belong in the trace, or not to.
        if !are_many(requests) || !self.can_be_saved() || self.has_arrived() {
            return None;
        }
        // With one resume for each record of about 32, the replays so far have cost `replay² / 64`.
        let (replay, size) = (self.cost_of_replay(), self.machine.size());
        let bytes = archive.as_ref().map_or(size, |archive| archive.size());
        let largest = self.largest_state();
        let room_for_trace = largest.min(size.saturating_mul(TRACE_PER_STATE));
        if replay < LEAST_AT_REST.max(bytes.isqrt())
            || trace.is_some_and(|(_, size)| size > room_for_trace)
        {
            return None;
        }
        if size <= largest {
            return self.take_snapshot(archive.as_ref(), trace);
        }
        (self.machine.size_of_state() <= largest).then(|| self.take_snapshot(None, trace))?
    }

    /// Of what has come after the last snapshot.
    fn cost_of_replay(&self) -> u64 {
        let records = self.journal.as_ref().map_or(0, |journal| journal.cost);
        records + (self.machine.effort() - self.snapshots.effort)
    }

    fn largest_state(&self) -> u64 {
        self.machine.flow().tables().limits.run_size() / PART_OF_LIMIT
    }

    fn can_be_saved(&self) -> bool {
        let awaited = self.journal.as_ref().map(|it| it.awaited() + self.dormant_count());
        self.simulation.is_none()
            && self.reused.is_empty()
            && self.machine.semantics() == Semantics::CURRENT
            && awaited.is_some_and(|awaited| self.machine.only_waits_for(awaited))
    }

    fn take_snapshot(
        &mut self,
        archive: Option<&Arc<Archive>>,
        trace: Option<(&Recorder, u64)>,
    ) -> Option<Vec<u8>> {
        self.snapshots = Snapshots { effort: self.machine.effort(), ..Snapshots::default() };
        let (machine, reuse, dormant) = (&self.machine, &self.reuse, self.dormant.as_deref());
        Some(self.journal.as_mut()?.snapshot(&Contents { machine, reuse, dormant, trace, archive }))
    }
}
