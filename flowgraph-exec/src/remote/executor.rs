//! The client's way to the system that drives its runs.

use super::handover::Handover;
use crate::error::{AnswerError, MessageError};
use flowgraph::capability::Answer;
use flowgraph::{Scope, Vocabulary};
use flowgraph_machine::machine::End;
use flowgraph_store::StoreError;
use std::time::Duration;

/// A system that drives runs in place of this process. It fails with [`StoreError::NotFound`] for a
/// run that it does not have, and with [`StoreError::Unavailable`] where trying again may help.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Executor: Send + Sync {
    /// Starts to drive a run, which no crash can lose after this. It fails with
    /// [`StoreError::Leased`] if it is driving that run, or if the run is new and its id was used.
    async fn submit(&self, run: Handover) -> Result<(), StoreError>;

    /// Waits at most so long until it has stopped driving a run, and tells whether it has. With no
    /// patience it only looks. It drives no run that it does not have.
    async fn wait_until_stopped(&self, run: &str, patience: Duration) -> Result<bool, StoreError>;

    /// The run's [records](super::Stepper::records) from the one with the number `from`, or from
    /// the [first that it has](Progress::starting_at).
    async fn read(&self, run: &str, from: usize) -> Result<Progress, StoreError>;

    /// As [`Self::read`], with the plugins of the engine that reads. An executor needs them if it
    /// computes the records anew.
    async fn read_with(
        &self,
        run: &str,
        from: usize,
        vocabulary: &Vocabulary,
    ) -> Result<Progress, StoreError> {
        _ = vocabulary;
        self.read(run, from).await
    }

    /// As [`Stepper::answer`](super::Stepper::answer). The completions of pending calls come this way too.
    async fn answer(&self, run: &str, request: &str, answer: Answer) -> Result<(), AnswerError>;

    /// As [`Stepper::message`](super::Stepper::message).
    async fn message(&self, run: &str, agent: &str, text: &str) -> Result<(), MessageError>;

    /// As [`Stepper::cancel`](super::Stepper::cancel). A run that it is not driving is no error.
    async fn cancel(&self, run: &str) -> Result<(), StoreError>;

    /// Fails, within moments, while the system is out of reach. It does not look for workers.
    async fn check_ready(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// The scope whose runs it drives. An engine of another does not use it.
    fn scope(&self) -> Scope {
        Scope::default()
    }
}

/// What a run has recorded since it was last read.
#[derive(Clone, Default)]
pub struct Progress {
    pub(crate) records: Vec<Vec<u8>>,
    /// The number of the first record that the executor has.
    pub(crate) first_record: usize,
    pub(crate) is_waiting: bool,
    pub(crate) at_rest: bool,
    pub(crate) closed: bool,
    /// How the run was [ended from outside](crate::Engine::set_aside), if it was.
    pub(crate) end: Option<End>,
}

impl Progress {
    /// The records of a run that is at work.
    pub fn new(records: Vec<Vec<u8>>) -> Self {
        Self { records, ..Self::default() }
    }

    /// Says what [`Stepper::is_at_rest`](super::Stepper::is_at_rest) gave with the last of them.
    #[must_use]
    pub fn at_rest(self, at_rest: bool) -> Self {
        Self { at_rest, ..self }
    }

    /// Says what [`Stepper::is_waiting`](super::Stepper::is_waiting) gave with the last of them.
    #[must_use]
    pub fn waiting(self, is_waiting: bool) -> Self {
        Self { is_waiting, ..self }
    }

    /// Says what [`Stepper::first_record`](super::Stepper::first_record) gives. The engine takes the
    /// records before that from its store.
    #[must_use]
    pub fn starting_at(self, first_record: usize) -> Self {
        Self { first_record, ..self }
    }

    /// The last records of a run that the executor has stopped driving.
    pub fn last(records: Vec<Vec<u8>>) -> Self {
        Self { records, at_rest: true, closed: true, ..Self::default() }
    }
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Progress").field("records", &self.records.len()).finish_non_exhaustive()
    }
}
