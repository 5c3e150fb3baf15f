//! How the trigger sources of this process fare.

use flowgraph::{Failure, Text};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How the source of one trigger has fared in this process, since its flow last changed.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct SourceStatus {
    /// The flow's id.
    #[serde(rename = "flow_id")]
    pub flow: Text,
    /// The id of the trigger node.
    pub trigger: Text,
    /// The name of the source.
    pub source: Text,
    /// Whether it runs. It does not while it waits to be started again.
    pub running: bool,
    /// The code of the error for which its messages wait, such as `missing_connection`.
    pub blocked_by: Option<Text>,
    /// How often it has failed, panicked or ended by itself.
    pub failures: u64,
    /// The last of those.
    pub last_failure: Option<Failure>,
    /// The messages that were stored, duplicates included.
    pub accepted: u64,
    /// The messages that did not fit the trigger.
    pub unfit: u64,
}

/// Those of one scope, by flow and trigger.
#[derive(Default)]
pub(super) struct SourceStatuses(Mutex<BTreeMap<(Text, Text), SourceStatus>>);

impl SourceStatuses {
    pub(super) fn lock(&self) -> MutexGuard<'_, BTreeMap<(Text, Text), SourceStatus>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
