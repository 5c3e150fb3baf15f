//! Telling a repeat of a start under `control` from a new one.
//!
//! A run's id is the digest of its cause, so a stored run stands for its start. But a run that
//! waits in a lane is not stored yet, and a debounced one has many causes. Such a start has a
//! *receipt*, which names its run, and counts for as long as that waits or is stored.

use super::dispatcher::Dispatcher;
use super::lane::Lane;
use crate::base::{FlowsError, decode};
use flowgraph::{Text, Timestamp};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "lane-receipt/";

#[derive(Serialize, Deserialize)]
struct Receipt {
    run: Text,
    lane: String,
    at: Timestamp,
}

/// What is known of the earlier starts with some id.
pub(super) enum Earlier {
    None,
    /// This run has one.
    Run(Text),
    /// This run had one, and has been deleted.
    Deleted(Text),
}

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

impl Dispatcher {
    pub(super) async fn earlier_start(&self, id: &Text) -> Result<Earlier, FlowsError> {
        let entries = &self.library().entries;
        let Some(receipt) = entries.get::<Receipt>(&key(id)).await? else {
            let is_stored = self.runner.has_run(id).await?;
            return Ok(if is_stored { Earlier::Run(id.clone()) } else { Earlier::None });
        };
        if self.still_counts(&receipt.data).await? {
            return Ok(Earlier::Run(receipt.data.run));
        }
        entries.store.delete_entry(&key(id), receipt.version).await?;
        Ok(Earlier::Deleted(receipt.data.run))
    }

    /// A run is stored before it stops waiting, so the second look finds one that has just started.
    async fn still_counts(&self, Receipt { run, lane, .. }: &Receipt) -> Result<bool, FlowsError> {
        let entries = &self.library().entries;
        Ok(self.runner.has_run(run).await?
            || entries.store.entry(&Lane::mark_key(lane, run)).await?.is_some()
            || entries.get::<Lane>(lane).await?.is_some_and(|lane| lane.data.has_burst_of(run))
            || self.runner.has_run(run).await?)
    }

    /// Tells whether it is the first for this id.
    pub(super) async fn give_receipt(
        &self,
        id: &str,
        run: &Text,
        lane: &str,
    ) -> Result<bool, FlowsError> {
        let receipt = Receipt { run: run.clone(), lane: lane.into(), at: self.library().now() };
        self.library().entries.put(&key(id), 0, &receipt).await
    }

    /// For a start whose own run is stored.
    pub(super) async fn drop_receipt(&self, id: &str) -> Result<(), FlowsError> {
        self.library().entries.remove(&key(id)).await
    }

    /// Deletes those from before a time whose runs are gone.
    pub(super) async fn sweep_receipts(&self, before: Timestamp) -> Result<(), FlowsError> {
        let is_spent = |entry| async move {
            let receipt = decode::<Receipt>(&entry)?.data;
            Ok(receipt.at < before && !self.still_counts(&receipt).await?)
        };
        self.library().entries.sweep(PREFIX, is_spent).await.map(drop)
    }
}
