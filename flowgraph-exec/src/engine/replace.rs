//! A fork takes the place of a run that could still go on, so that the two cannot both write.

use super::Engine;
use crate::error::StoredRunError;
use crate::store::{append_and_release, commit_of, run_status, wait_for_lease};
use flowgraph::Text;
use flowgraph_session::journal::{Journal, JournalWriter, Record};
use flowgraph_store::StoreError;
use std::collections::HashSet;

/// A run, as its fork has read it.
pub(super) struct Replaced {
    pub(super) run: Text,
    pub(super) records: usize,
}

impl Engine {
    /// Cancels the run unless it has ended, and notes in its journal that it is not to be resumed.
    pub(super) async fn replace(&self, origin: Replaced, fork: Text) -> Result<(), StoredRunError> {
        if self.is_stored(&fork).await? {
            return Err(StoreError::Leased.into());
        }
        let run = &origin.run;
        let went_on = || StoredRunError::WentOn(run.to_string());
        let before = self.journal_at_rest(run).await?;
        if before.records().len() != origin.records {
            return Err(went_on());
        } else if before.end().is_none() {
            self.cancel(run).await?;
        }
        let held = match &self.store {
            Some(store) => Some((store, wait_for_lease(&**store, run).await?)),
            None => None,
        };
        let journal = self.journal(run).await?;
        let mut later = journal.records().iter().skip(origin.records);
        let has_gone_on = later.any(|record| record.subject().is_some() && !is_harmless(record))
            || self.replacement_in(&journal).await?.is_some();
        let end = journal.end().filter(|_| !has_gone_on).ok_or_else(went_on)?;
        if let Some((store, lease)) = held {
            let mut commit = commit_of(JournalWriter::replaced(&journal, self.now(), fork));
            commit.status = run_status(end.status);
            let summary = store.run(run).await?;
            commit.at = summary.updated;
            // An end from outside has been only in the summary so far.
            if summary.records < journal.length() {
                let stored = Journal::read(&self.stored_records(run).await?)?;
                let ended = JournalWriter::ended_unreplayed(&stored, summary.updated, end.clone());
                commit.records.splice(..0, ended.records);
            }
            append_and_release(&**store, lease, summary.records, commit).await?;
        }
        Ok(())
    }

    /// The [fork](Self::fork) that has taken the place of a stored run, if one has.
    pub async fn replaced_by(&self, run: &str) -> Result<Option<Text>, StoredRunError> {
        self.replacement_in(&self.recent_journal(run).await?).await
    }

    /// The last of the forks that have taken the run's place, one after the other, or else the run.
    pub(super) async fn last_in_place_of(&self, run: &str) -> Result<Text, StoredRunError> {
        let mut last = Text::from(run);
        let mut seen = HashSet::new();
        while seen.insert(last.clone())
            && let Some(fork) = self.replaced_by(&last).await?
        {
            last = fork;
        }
        Ok(last)
    }

    /// A fork that never started has taken no one's place.
    async fn replacement_in(&self, journal: &Journal) -> Result<Option<Text>, StoredRunError> {
        let Some(fork) = journal.replaced_by() else { return Ok(None) };
        Ok(self.is_stored(fork).await?.then(|| fork.clone()))
    }

    pub(super) async fn refuse_replaced(&self, journal: &Journal) -> Result<(), StoredRunError> {
        match self.replacement_in(journal).await? {
            Some(fork) => Err(StoredRunError::Replaced(fork.to_string())),
            None => Ok(()),
        }
    }

    async fn is_stored(&self, run: &str) -> Result<bool, StoredRunError> {
        let Some(store) = &self.store else { return Ok(false) };
        match store.run(run).await {
            Ok(_) => Ok(true),
            Err(StoreError::NotFound(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// A cancel may record these, and nothing goes out for them.
fn is_harmless(record: &Record) -> bool {
    matches!(record, Record::Asked { .. } | Record::Interrupted { .. })
}
