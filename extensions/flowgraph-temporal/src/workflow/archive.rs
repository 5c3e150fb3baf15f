//! The journal of a workflow that has closed, from a replay of its history. That needs no worker.

use super::FlowRun;
use crate::error::words;
use flowgraph::{PluginMismatch, Vocabulary};
use flowgraph_exec::JournalError;
use std::cell::{Cell, RefCell};
use temporalio_client::WorkflowHistory;
use temporalio_common::data_converters::DataConverter;
use temporalio_common::protos::temporal::api::enums::v1::EventType;
use temporalio_common::protos::temporal::api::history::v1::{History, HistoryEvent};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

/// The number of the first record that a workflow has, and the records from there on.
type Journal = (usize, Vec<Vec<u8>>);

/// Why a history gives no journal.
#[derive(Debug)]
pub(crate) enum Unreadable {
    Plugin(PluginMismatch),
    Damaged(String),
}

fn damaged(error: impl std::error::Error) -> Unreadable {
    Unreadable::Damaged(words(&error))
}

thread_local! {
    /// Set on the thread of a replay, which has no other way to hand state out. It gets the records,
    /// and whether the workflow stopped at events that no workflow task had taken in.
    static LEFT: RefCell<Option<(Journal, bool)>> = const { RefCell::new(None) };
    /// It gets the plugin that such a replay lacks.
    static LACKED: RefCell<Option<PluginMismatch>> = const { RefCell::new(None) };
    /// The event that ends the last workflow task which was finished, during such a replay.
    static LAST_FINISHED: Cell<i64> = const { Cell::new(i64::MAX) };
}

/// Whether a replay has come to a workflow task that no worker has finished. Nothing came of that,
/// and its work may be what has killed the worker.
pub(super) fn is_unfinished(history_length: u32) -> bool {
    i64::from(history_length) > LAST_FINISHED.get()
}

impl Drop for FlowRun {
    fn drop(&mut self) {
        if let Ok(stepper) = &self.stepper {
            let keep = |left: &mut (Journal, bool)| {
                *left = ((stepper.first_record(), stepper.records().into()), self.ahead);
            };
            LEFT.try_with(|left| left.borrow_mut().as_mut().map(keep)).unwrap_or_default();
        } else if let Err(JournalError::Plugin(mismatch)) = &self.stepper {
            LACKED.try_with(|lacked| lacked.replace(Some(mismatch.clone()))).unwrap_or_default();
        }
    }
}

pub(crate) async fn journal_of(
    events: Vec<HistoryEvent>,
    converter: DataConverter,
    vocabulary: Vocabulary,
) -> Result<Journal, Unreadable> {
    let finished = events.iter().rfind(|it| it.event_type() == EventType::WorkflowTaskCompleted);
    let last_finished = finished.map_or(0, |event| event.event_id);
    let history = WorkflowHistory::from(History { events });
    let replay = async move || {
        crate::vocabulary::set(&vocabulary);
        LAST_FINISHED.set(last_finished);
        LEFT.set(Some(Default::default()));
        let options = WorkflowReplayerOptions::new().data_converter(converter);
        let options = options.register_workflow::<FlowRun>().map_err(damaged)?.build();
        let replayer = WorkflowReplayer::new(options).map_err(damaged)?;
        let replayed = replayer.replay_workflow(history).await;
        // The thread goes back to a pool.
        crate::vocabulary::set(&Vocabulary::default());
        match (LACKED.take(), replayed, LEFT.take().unwrap_or_default()) {
            (Some(mismatch), ..) => Err(Unreadable::Plugin(mismatch)),
            (_, Err(error), (_, false)) => Err(damaged(error)),
            (.., (journal, _)) => Ok(journal),
        }
    };
    let tokio = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || tokio.block_on(replay())).await.map_err(damaged)?
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A released fixture is never made again. `histories_are_recorded` writes a new one.
    #[tokio::test(flavor = "multi_thread")]
    async fn the_histories_of_format_1_replay_to_the_same_journals() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
        for name in ["first", "continued"] {
            let read = |ending| std::fs::read(format!("{folder}/{name}.{ending}")).unwrap();
            let history = WorkflowHistory::from_json(&read("json")).unwrap();
            let events = history.into_events().await.unwrap();
            let (_, journal) =
                journal_of(events, DataConverter::default(), Vocabulary::default()).await.unwrap();
            let whole = std::fs::read(format!("{folder}/whole.journal")).unwrap();
            let journal = journal.join(&b'\n');
            assert!(journal.len() > 3000 && whole.starts_with(&journal), "{name}");
            assert_eq!(journal.len() == whole.len(), name == "continued");
        }
    }
}
