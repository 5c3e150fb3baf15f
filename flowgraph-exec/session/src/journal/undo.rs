//! What the undo of a run's writes means for its journal, and for a fork.

use super::footprint::Footprint;
use super::paths::Paths;
use super::{Journal, Record, ReuseEntry};
use flowgraph_machine::machine::{Machine, is_undo};
use flowgraph_machine::report::Report;
use std::collections::HashSet;

impl Journal {
    /// Whether a node of its flow has an `undo`. When unsure, one has.
    pub fn has_undo(&self) -> bool {
        // Most flows need not be compiled for this.
        if !self.graph_texts().any(|graph| graph.contains(r#""undo":"#)) {
            return false;
        }
        self.start().ok().is_none_or(|start| start.flow.tables().has_undo())
    }

    /// What the outcome has beside its end, if the run is ended without a replay.
    pub fn unreplayed_report(&self) -> Report {
        if self.has_undo() { Report::unknown_and_not_undone() } else { Report::unknown() }
    }

    /// Whether the run has ended after an undo, so that it cannot be resumed.
    pub fn is_undone(&self) -> bool {
        matches!(self.since_end(), [Record::Ended { report, .. }, ..] if report.has_finished_undo())
    }
}

/// Takes out of a run's own entries its undo calls, the writes that they have undone with the approvals
/// of those, and what was read behind such a write. Whatever else was computed from one has it in its
/// request, and so is reused only if the write gives the same again.
pub(super) fn drop_undone(entries: &mut Vec<ReuseEntry>, run: &Machine) {
    if !run.has_begun_undo() {
        return;
    }
    let undone: HashSet<_> = run.undone_writes().into_iter().collect();
    let mut paths = Paths::default();
    for address in &undone {
        paths.note_write(address);
    }
    entries.retain(|entry| {
        let address = entry.id.split('~').next().unwrap_or_default();
        let is_out_of_date = matches!(entry.footprint, Some(Footprint::Read))
            && paths.is_behind_a_write(run.flow().tables(), address);
        !(is_undo(address) || undone.contains(address) || is_out_of_date)
    });
}
