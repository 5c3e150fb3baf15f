//! From the end of a run's work to the undo of its writes.

use super::Session;
use flowgraph::Text;
use flowgraph_machine::machine::{Input, Ticket};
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
        self.record_voided_writes();
        true
    }
}
