//! The id of a new run. A key against duplicates is an entry that names its run.
//!
//! The entry is written first. A crash before the run is stored leaves the id to the next try.

use super::options::StartOptions;
use super::runner::Runner;
use crate::Source;
use crate::base::{Actor, FlowsError, decode, names, optional};
use flowgraph::{Text, Timestamp, value};
use flowgraph_store::StoreError;
use serde::{Deserialize, Serialize};

const PREFIX: &str = "start-key/";

#[derive(Serialize, Deserialize)]
struct KeyedStart {
    run: Text,
    at: Timestamp,
}

pub(super) fn taken(run: &str) -> FlowsError {
    StoreError::Exists(format!("run `{run}`")).into()
}

impl Runner {
    pub(crate) async fn has_run(&self, run: &str) -> Result<bool, FlowsError> {
        Ok(optional(self.library.runs.run(run).await)?.is_some())
    }

    pub(super) async fn id_for(
        &self,
        actor: &Actor,
        source: &Source,
        start: &StartOptions,
    ) -> Result<Text, FlowsError> {
        let run = start.run_id.clone().unwrap_or_else(|| self.new_run_id());
        let Some(key) = &start.key else { return Ok(run) };
        let flow = match source {
            Source::Graph(graph) => value!(graph),
            saved => value!(saved.flow_id()),
        };
        // An agent must not be able to take a person's key.
        let key = format!("{PREFIX}{}", names::digest(&value!([flow, key, actor.is_person])));
        let (entries, new) = (&self.library.entries, KeyedStart { run, at: self.library.now() });
        loop {
            // In this order, a run that another start with the key has just stored is no clash.
            let is_taken = start.run_id.is_some() && self.has_run(&new.run).await?;
            if let Some(earlier) = entries.get::<KeyedStart>(&key).await? {
                return Ok(earlier.data.run);
            } else if is_taken {
                return Err(taken(&new.run));
            } else if entries.put(&key, 0, &new).await? {
                return Ok(new.run);
            }
        }
    }

    /// Forgets the keys from before a time whose runs are gone.
    pub(super) async fn sweep_start_keys(&self, before: Timestamp) -> Result<u64, FlowsError> {
        let is_spent = |entry| async move {
            let KeyedStart { run, at } = decode(&entry)?.data;
            Ok(at < before && !self.has_run(&run).await?)
        };
        self.library.entries.sweep(PREFIX, is_spent).await
    }
}
