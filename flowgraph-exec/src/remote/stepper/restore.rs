//! From a handover to a stepper, and back.

use super::{Phase, Stepper, size_of_records};
use crate::remote::handover::Handover;
use crate::remote::store_copy::StoreCopy;
use crate::store::messages;
use flowgraph::capability::Answer;
use flowgraph::node::Semantics;
use flowgraph::{Text, Timestamp, Value, Vocabulary};
use flowgraph_machine::machine::Input;
use flowgraph_session::journal::{Journal, JournalError, Record};
use flowgraph_session::session::{Restored, Session, Simulation, Upgrade};
use std::collections::BTreeMap;

/// `None` if the run has no mocks, or this build has none.
#[cfg(feature = "mock")]
fn simulation_of(run: &Handover) -> Option<Simulation> {
    Some(crate::script::Mocks::unpack(&run.mocks)?.into_simulation(run.at))
}

#[cfg(not(feature = "mock"))]
fn simulation_of(_: &Handover) -> Option<Simulation> {
    None
}

fn answers_in(journal: &Journal) -> BTreeMap<Text, Answer> {
    let answer = |record: &Record| match record {
        Record::Answer { id, answer, .. } => Some((id.clone(), answer.clone())),
        _ => None,
    };
    journal.records().iter().filter_map(answer).collect()
}

impl Stepper {
    /// Replays a run's journal, from its snapshot if it has one, and stands where that ends. A
    /// [compact](Handover::is_compact) handover of another release must be
    /// [completed](crate::Engine::complete_handover) first.
    pub fn new(run: &Handover) -> Result<Self, JournalError> {
        Self::with_vocabulary(run, &Vocabulary::default())
    }

    /// As [`Self::new`], for a run that may use the [plugins](crate::Engine::vocabulary) of a worker.
    pub fn with_vocabulary(run: &Handover, vocabulary: &Vocabulary) -> Result<Self, JournalError> {
        let journal = match run.journal_after_snapshot() {
            Some(journal) => journal,
            None if run.is_compact() => return Err(JournalError::unusable_snapshot()),
            None => Journal::read(&run.records)?,
        };
        let journal = journal.with_vocabulary(vocabulary);
        let simulation = simulation_of(run);
        if simulation.is_none() && (journal.header().is_mocked || !run.mocks.is_null()) {
            return Err(JournalError::missing_mocks());
        }
        let store_copy = StoreCopy::from_value(&run.store_copy);
        let mut answers = match journal.has_snapshot() && !run.is_compact() {
            true => answers_in(&Journal::read(&run.records)?),
            false => answers_in(&journal),
        };
        // The store tells of the others that a snapshot stands for.
        let unstored = store_copy.iter().flat_map(StoreCopy::answers);
        for (request, answer) in unstored.chain(&run.completions) {
            answers.extend(answer.as_object().map(|it| (request.clone(), it.clone().into())));
        }
        let upgrade = Upgrade { at: run.at, semantics: run.semantics, zones: run.zones.clone() };
        let Restored { session, end, open, diverged, .. } =
            Session::restore(&journal, upgrade, simulation, false, &mut |_, _| {})?;
        if let Some(error) = diverged {
            return Err(error);
        }
        let is_cancelled = run.cancel && !session.machine().is_undoing();
        let mut stepper = Self {
            effort_at_start: session.machine().effort(),
            session,
            first_record: run.first_record,
            records: run.records.clone(),
            size_of_records: size_of_records(&run.records),
            store_copy,
            store_name: run.store_name.clone(),
            now: if run.mocks.is_null() { run.at } else { Timestamp::default() },
            answers,
            early_completions: run.completions.iter().map(|(id, _)| id.clone()).collect(),
            events: run.events.iter().cloned().collect(),
            last_number: 0,
            calls: Default::default(),
            chores: Default::default(),
            chore: None,
            phase: Phase::Busy,
            shares_in_a_row: 0,
            is_cancelled,
            mocks: run.mocks.clone(),
            untouched: (run.semantics < Semantics::CURRENT).then(|| Box::new(run.clone())),
        };
        let unread = messages(&run.letters).chain(run.early.iter().cloned());
        match end {
            Some(end) if end.status.is_final() || journal.is_undone() || !run.resumed => {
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
        if let Some(run) = self.untouched.take_if(|run| run.records.len() == 1 && !run.is_compact())
            && let Ok(mut anew) = Self::with_vocabulary(
                &Handover { semantics, letters: Vec::new(), early: Vec::new(), ..*run },
                &self.machine().flow().tables().vocabulary,
            )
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
        let stored = match self.store_copy {
            Some(_) => self.records_in_store(),
            None => self.records.len(),
        };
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
        self.handover_from(0)
    }

    /// The same with a snapshot, so that the next stepper replays nothing, and without the records
    /// that the store has. An executor's [reads](crate::remote::Progress::starting_at) then lack those.
    pub fn compact_handover(&mut self) -> Handover {
        let Some(snapshot) = self.session.snapshot() else { return self.handover() };
        let snapshot = Some((self.length(), snapshot));
        Handover { snapshot, ..self.handover_from(self.records_in_store()) }
    }

    /// Leaves out so many of its records.
    fn handover_from(&self, skipped: usize) -> Handover {
        Handover {
            run: self.machine().setup().run_id.clone(),
            first_record: self.first_record + skipped,
            records: self.records.get(skipped..).unwrap_or_default().into(),
            at: self.session.simulated_now().unwrap_or(self.now),
            store_copy: Value::from(self.store_copy.as_ref().map(StoreCopy::to_object)),
            store_name: self.store_name.clone(),
            events: self.events.iter().cloned().collect(),
            completions: self.completions_to_hand_over(),
            mocks: self.mocks.clone(),
            semantics: self.machine().semantics(),
            zones: self.machine().zone_updates(),
            ..Handover::default()
        }
    }
}
