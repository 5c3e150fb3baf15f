//! Finding the run that kills its process.
//!
//! Who resumes a run unattended first leaves a *mark* in its inbox. The run takes its marks back
//! once it has got further, so those that a resume finds are from starts that led nowhere.

use super::commons::{Commons, Trial};
use flowgraph::{Failure, object};
use flowgraph_store::{Inbox, RunStore, StoreError};
use std::sync::Arc;

const MARK: &str = "start";
/// With so many marks a run is resumed only while no other such run is, and then not at all.
const SUSPECT: usize = 2;
const SET_ASIDE: usize = 3;
/// A run that has had no work and no call through so many readings of its inbox, ten seconds or more, has survived.
const QUIET_READINGS: u32 = 40;
/// After so many, five minutes or more, the next suspect has its turn all the same.
const LONGEST_TRIAL: u32 = 1200;

#[derive(Default)]
pub(crate) struct StartMarks {
    letters: Vec<u64>,
    trial: Option<Trial>,
    has_survived: bool,
    readings: u32,
    quiet_readings: u32,
}

impl StartMarks {
    pub(crate) fn found_in(inbox: &Inbox) -> Self {
        let marks = inbox.letters.iter().filter(|(_, letter)| letter["type"] == MARK);
        Self { letters: marks.map(|(number, _)| *number).collect(), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    /// Their numbers in the inbox, oldest first.
    pub(crate) fn letters(&self) -> &[u64] {
        &self.letters
    }

    /// What the run is to fail with, if it must not be started again.
    pub(crate) fn verdict(&self) -> Option<Failure> {
        let starts = self.letters.len();
        (starts >= SET_ASIDE).then(|| {
            let message = format!(
                "the process has died each of the last {starts} times that this run was resumed; find the cause, such as too little memory, then fork it, or resume it if it had nothing to undo"
            );
            Failure::new("set_aside", message)
        })
    }

    /// How many processes have died in setting the run aside.
    pub(crate) fn deaths_in_setting_aside(&self) -> usize {
        self.letters.len().saturating_sub(SET_ASIDE)
    }

    /// Fails with `Leased` if the run is a suspect, and another one is on trial.
    pub(crate) fn await_turn(&mut self, commons: &Arc<Commons>) -> Result<(), StoreError> {
        if self.letters.len() >= SUSPECT {
            self.trial = Some(Trial::begin(commons).ok_or(StoreError::Leased)?);
        }
        Ok(())
    }

    pub(crate) async fn add(&mut self, store: &dyn RunStore, run: &str) -> Result<(), StoreError> {
        self.letters.extend(store.post(run, object! {"type" => MARK}.into()).await?);
        Ok(())
    }

    /// The run has taken in a result, an answer or a timer.
    pub(super) fn note_progress(&mut self) {
        self.has_survived = true;
    }

    /// The inbox is due to be read. Tells whether the marks are to go now.
    pub(super) fn note_reading(&mut self, is_quiet: bool) -> bool {
        self.readings = self.readings.saturating_add(1);
        self.trial.take_if(|_| self.readings >= LONGEST_TRIAL);
        self.quiet_readings += u32::from(is_quiet && !self.is_empty());
        self.has_survived |= self.quiet_readings >= QUIET_READINGS;
        self.has_survived && !self.is_empty()
    }

    /// The letters that a commit is to take out of the inbox.
    pub(crate) fn take_if_survived(&mut self, is_last_commit: bool) -> Vec<u64> {
        if !is_last_commit && !self.has_survived {
            return Vec::new();
        }
        std::mem::take(self).letters
    }
}
