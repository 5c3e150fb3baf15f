//! From a handover to a stepper, and back.

use super::{Phase, Stepper};
use crate::remote::handover::Handover;
use crate::remote::store_copy::StoreCopy;
use crate::store::messages;
use flowgraph::node::Semantics;
use flowgraph::{Timestamp, Value};
use flowgraph_machine::machine::{Input, Machine};
use flowgraph_session::journal::{Journal, JournalError, Seen};
use flowgraph_session::session::{Restored, Session, Simulation, Upgrade};
use std::collections::BTreeMap;

/// `None` if the run has no mocks, or this build has none.
#[cfg(feature = "mock")]
fn simulation_of(run: &Handover) -> Option<Simulation> {
    use crate::calls::StandIns;
    Some(crate::script::Mocks::unpack(&run.mocks)?.simulation(run.at))
}

#[cfg(not(feature = "mock"))]
fn simulation_of(_: &Handover) -> Option<Simulation> {
    None
}

impl Stepper {
    /// Replays a run's journal, and stands where that ends.
    pub fn new(run: &Handover) -> Result<Self, JournalError> {
        let journal = Journal::read(&run.records)?;
        let simulation = simulation_of(run);
        if simulation.is_none() && (journal.header().is_mocked || !run.mocks.is_null()) {
            return Err(JournalError::missing_mocks());
        }
        let mut answers = BTreeMap::new();
        let watcher = &mut |_: &Machine, seen: Seen<'_>| {
            if let Seen::Settled(issued, Some(Input::Answered(_, answer))) = seen
                && let Some((_, request)) = issued.command.awaits()
            {
                answers.insert(request.into(), answer.clone());
            }
        };
        let upgrade = Upgrade { at: run.at, semantics: run.semantics, zones: run.zones.clone() };
        let Restored { session, end, open, diverged, .. } =
            Session::restore(&journal, upgrade, simulation, false, watcher)?;
        if let Some(error) = diverged {
            return Err(error);
        }
        let mut stepper = Self {
            session,
            records: run.records.clone(),
            store_copy: StoreCopy::from_value(&run.store_copy),
            store_name: run.store_name.clone(),
            now: if run.mocks.is_null() { run.at } else { Timestamp::default() },
            answers,
            events: run.events.iter().cloned().collect(),
            last_number: 0,
            calls: Default::default(),
            chores: Default::default(),
            chore: None,
            phase: Phase::Busy,
            is_cancelled: run.cancel,
            mocks: run.mocks.clone(),
            untouched: (run.semantics < Semantics::CURRENT).then(|| Box::new(run.clone())),
        };
        let unread = messages(&run.letters).chain(run.early.iter().cloned());
        match end {
            Some(end) if end.status.is_final() || !run.resumed => {
                stepper.session.impose(end);
                stepper.phase = Phase::Ended;
                return Ok(stepper);
            }
            Some(_) => stepper.session.reopen(stepper.now, unread),
            None => unread.for_each(|message| stepper.session.arrive(Input::Message(message))),
        }
        for issued in open {
            if let Some(command) = stepper.session.take_over(issued, run.resumed) {
                stepper.start(command);
            }
        }
        Ok(stepper)
    }

    /// The number of the next semantics, if an earlier release handed the run over and it has not
    /// [switched](Self::switch) to this one's yet.
    pub fn next_semantics(&self) -> Option<u64> {
        self.machine().semantics().next().filter(|_| !self.has_ended()).map(Semantics::number)
    }

    /// Goes on by the [next semantics](Self::next_semantics). A system that replays its calls of a
    /// stepper must record where it made this one, and make it there in each replay.
    pub fn switch(&mut self, now: Timestamp) {
        let Some(semantics) = self.machine().semantics().next() else { return };
        // Nothing has come of the first work yet, so it is done again by the later semantics.
        if let Some(run) = self.untouched.take_if(|run| run.records.len() == 1)
            && let Ok(mut anew) =
                Self::new(&Handover { semantics, letters: Vec::new(), early: Vec::new(), ..*run })
        {
            anew.events = std::mem::take(&mut self.events);
            anew.is_cancelled = self.is_cancelled;
            while let Some(input) = self.session.take_arrived() {
                if matches!(input, Input::Message(_)) {
                    anew.session.arrive(input);
                }
            }
            *self = anew;
            return;
        }
        let stored = self.store_copy.as_ref().map_or(self.records.len(), StoreCopy::stored);
        if let Some(journal) = self.session.journal_mut() {
            journal.detach_from_copies(self.records.get_mut(stored..).unwrap_or_default());
        }
        self.session.switch_to(semantics, now);
    }

    /// Whether [`Self::handover`] would lose nothing: no task is out, and it has been advanced.
    pub fn can_hand_over(&self) -> bool {
        !self.has_ended()
            && !self.is_unsettled()
            && !self.calls.any_out()
            && self.chore.is_none()
            && self.chores.is_empty()
    }

    /// The run for another stepper to go on with, with its open requests and its unread messages
    /// and events. This one must then be dropped.
    pub fn handover(&self) -> Handover {
        Handover {
            run: self.machine().setup().run_id.clone(),
            records: self.records.clone(),
            at: self.session.simulated_now().unwrap_or(self.now),
            store_copy: Value::from(self.store_copy.as_ref().map(StoreCopy::to_object)),
            store_name: self.store_name.clone(),
            events: self.events.iter().cloned().collect(),
            mocks: self.mocks.clone(),
            semantics: self.machine().semantics(),
            zones: self.machine().zone_updates(),
            ..Handover::default()
        }
    }
}
