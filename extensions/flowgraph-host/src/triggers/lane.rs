//! A lane: the runs of one flow that have the same key under a trigger's `control`.
//!
//! | Entry | Holds |
//! |---|---|
//! | `lane/ID` | The [`Lane`]. Each decision is one write to it that names its version, so processes agree |
//! | `lane/ID/PLACE` | A start that waits in the lane's queue |
//! | `lane/ID.place` | The last place that has been given out. It is apart, so that arrivals hold up no decision |
//! | `lane-receipt/RUN` | For a start that its sender may repeat: the run that it was given |
//!
//! Each lane and each receipt has a reminder under its own key, which says when to look at it next.

use super::stored_start::StoredStart;
use crate::base::names;
use flowgraph::{Text, Timestamp, value};
use flowgraph_store::SavedFlow;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

pub(super) const RECEIPTS: &str = "lane-receipt/";
/// How long a lane outlasts its last use. An entry that is made again has its old versions again, so
/// no process may still be about to write to it.
const LINGER: Duration = Duration::from_secs(600);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lane {
    pub(super) burst: Option<Burst>,
    /// The last starts that joined a burst, each with its run, for as long as they may lack a receipt.
    pub(super) joined: VecDeque<(Text, Text)>,
    pub(super) turn: Option<Turn>,
    /// When the runs before that of `turn` started, as far back as a throttle needs.
    pub(super) starts: Vec<Timestamp>,
    pub(super) keep_until: Timestamp,
}

/// The debounced starts that will be one run.
#[derive(Serialize, Deserialize)]
pub(super) struct Burst {
    /// It has the item that came last.
    pub(super) start: StoredStart,
    pub(super) began: Timestamp,
    pub(super) due: Timestamp,
}

/// The last run that has been let through. No other is, until the store has this one.
#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    pub(super) run: Text,
    pub(super) at: Timestamp,
    /// Whether the next one has to wait for its end.
    pub(super) is_exclusive: bool,
    pub(super) source: Source,
}

/// Where the start of a turn is, until its run is stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// In the entry with this key, if that is still there.
    Queue(Text),
    Burst(StoredStart),
    Spent,
}

impl Lane {
    /// Alerts have lanes of their own, so that an incident never becomes the item of another run.
    pub(super) fn key(flow: &SavedFlow, is_alert: bool, key: &str) -> String {
        format!("lane/{}", names::digest(&value!([flow.id, flow.created, is_alert, key])))
    }

    pub(super) fn queue_prefix(lane: &str) -> String {
        format!("{lane}/")
    }

    /// Keeps it for its next start until some time after `used`.
    pub(super) fn keep_past(&mut self, used: Timestamp) {
        self.keep_until = self.keep_until.max(used.after(LINGER));
    }

    pub(super) fn place_key(lane: &str) -> String {
        format!("{lane}.place")
    }
}
