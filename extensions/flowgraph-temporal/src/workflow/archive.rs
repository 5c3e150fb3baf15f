//! The journal of a workflow that has closed, from a replay of its history. That needs no worker.

use super::FlowRun;
use crate::error::words;
use std::cell::RefCell;
use temporalio_client::WorkflowHistory;
use temporalio_common::data_converters::DataConverter;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

type Journal = Vec<Vec<u8>>;

thread_local! {
    /// Set on the thread of a replay, which has no other way to hand state out. It gets the records,
    /// and whether the workflow stopped at events that no workflow task had taken in.
    static LEFT: RefCell<Option<(Journal, bool)>> = const { RefCell::new(None) };
}

impl Drop for FlowRun {
    fn drop(&mut self) {
        if let Ok(stepper) = &self.stepper {
            let keep = |left: &mut (Journal, bool)| *left = (stepper.records().into(), self.ahead);
            LEFT.try_with(|left| left.borrow_mut().as_mut().map(keep)).unwrap_or_default();
        }
    }
}

pub(crate) async fn journal_of(
    history: WorkflowHistory,
    converter: DataConverter,
) -> Result<Journal, String> {
    let replay = async move || {
        LEFT.set(Some(Default::default()));
        let options = WorkflowReplayerOptions::new().data_converter(converter);
        let options =
            options.register_workflow::<FlowRun>().map_err(|error| words(&error))?.build();
        let replayer = WorkflowReplayer::new(options).map_err(|error| words(&error))?;
        match (replayer.replay_workflow(history).await, LEFT.take().unwrap_or_default()) {
            (Err(error), (_, false)) => Err(words(&error)),
            (_, (records, _)) => Ok(records),
        }
    };
    let tokio = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || tokio.block_on(replay()))
        .await
        .map_err(|error| words(&error))?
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
            let journal = journal_of(history, DataConverter::default()).await.unwrap();
            let whole = std::fs::read(format!("{folder}/whole.journal")).unwrap();
            let journal = journal.join(&b'\n');
            assert!(journal.len() > 3000 && whole.starts_with(&journal), "{name}");
            assert_eq!(journal.len() == whole.len(), name == "continued");
        }
    }
}
