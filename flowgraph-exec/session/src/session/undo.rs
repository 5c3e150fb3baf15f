//! From the end of a run's work to the undo of its writes.

use super::Session;
use crate::journal::Journal;
use flowgraph::Text;
use flowgraph_machine::machine::{Input, Ticket, UndoNotes};
use std::collections::HashSet;

impl<Work> Session<Work> {
    /// Lets a run that has ended go on in order to undo its writes, and tells whether it had any. A
    /// driver calls this once it has taken all commands, and takes the new ones before it starts
    /// anything else. `unsent` are the addresses of the calls that it has started and still holds.
    pub fn begin_undo(&mut self, unsent: &[Text]) -> bool {
        if !self.machine.has_writes_to_undo() {
            return false;
        }
        let unsent: HashSet<_> = unsent.iter().collect();
        let arrived: HashSet<_> = self.arrived.iter().filter_map(Input::ticket).collect();
        let went_out = |ticket: Ticket, address: &Text| match self.in_flight.contains_key(ticket) {
            true => !unsent.contains(address),
            // The last driver has left it open.
            false => {
                arrived.contains(&ticket) && self.journal().is_some_and(|it| it.has_sent(ticket))
            }
        };
        let Some((sent, end)) = self.machine.due_undo(went_out).zip(self.machine.end().cloned())
        else {
            return false;
        };
        self.record_findings();
        if let Some(journal) = &mut self.journal {
            journal.undoing(&self.machine, end.clone(), sent.clone());
        }
        self.precautions = None;
        self.reused.clear();
        self.machine.begin_undo(self.machine.now(), end, &sent);
        self.record_for_salvage();
        true
    }

    /// A write's note is in the journal before the write goes out, and with each input that changes it.
    #[inline]
    pub(super) fn record_undo_notes(&mut self) {
        for note in self.machine.take_undo_notes(self.journal.is_some()) {
            if let Some(journal) = &mut self.journal {
                journal.note_undoable(self.machine.now(), note);
            }
        }
    }

    /// The replay may have gone further than the last driver had recorded.
    pub(super) fn record_missing_notes(&mut self, journal: &Journal) {
        let notes = self.machine.take_undo_notes(true);
        let Some(writer) = self.journal.as_mut().filter(|_| !notes.is_empty()) else { return };
        let recorded = journal.undo_notes();
        for note in notes {
            if recorded.get(&UndoNotes::name_in(&note)) != Some(&&note) {
                writer.note_undoable(self.machine.now(), note);
            }
        }
    }
}
