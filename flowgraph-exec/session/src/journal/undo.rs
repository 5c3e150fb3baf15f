//! What the undo of a run's writes means for its journal, and for a fork.

use super::footprint::Footprint;
use super::paths::Paths;
use super::{Journal, Record, ReuseEntry};
use flowgraph::{Object, Text};
use flowgraph_machine::machine::{End, Machine, UndoNotes, is_undo};
use std::collections::{HashMap, HashSet};

impl Journal {
    /// Whether a node of its flow has an `undo`. When unsure, one has.
    pub fn has_undo(&self) -> bool {
        // Most flows need not be compiled for this.
        self.mentions_undo() && self.start().ok().is_none_or(|it| it.flow.tables().has_undo())
    }

    pub(super) fn mentions_undo(&self) -> bool {
        self.graph_texts().any(|graph| graph.contains(r#""undo":"#))
    }

    /// The end of a run that was ended without a replay, if its undo could not be made then.
    pub fn end_that_lacks_undo(&self) -> Option<&End> {
        let [Record::Ended { end, report, .. }] = self.since_end() else { return None };
        report.lacks_undo().then_some(end)
    }

    /// By name, the last note that it has of each write.
    pub(crate) fn undo_notes(&self) -> HashMap<Text, &Object> {
        let notes = self.records().iter().filter_map(|record| match record {
            Record::Undoable { note, .. } => Some((UndoNotes::name_in(note), note)),
            _ => None,
        });
        notes.collect()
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
