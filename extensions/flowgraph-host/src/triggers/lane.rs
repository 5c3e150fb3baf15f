//! A lane: the runs of one flow that have the same key under a trigger's `control`.
//!
//! | Entry | Holds |
//! |---|---|
//! | `lane/ID` | The [`Lane`]. Each decision is one write to it that names its version, so processes agree |
//! | `lane/ID/PLACE` | A start that waits in the lane's queue |
//! | `lane/ID.place` | The last place that has been given out. It is apart, so that arrivals hold up no decision |
//! | `lane-waiting/ID/RUN` | A mark for each run that waits, [by which they are counted](super::backlog) |
//! | `lane-receipt/RUN` | For a start that its sender may repeat: [the run that it was given](super::receipts) |
//!
//! An `ID` begins with a digest of the flow. Each lane has a reminder under its own key, which says
//! when to look at it next.

use super::stored_start::StoredStart;
use crate::base::names;
use flowgraph::{Text, Timestamp, value};
use flowgraph_store::SavedFlow;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

const LANES: &str = "lane/";
const MARKS: &str = "lane-waiting/";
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

fn digest_of(flow: &SavedFlow) -> String {
    names::digest(&value!([flow.id, flow.created]))
}

impl Lane {
    /// Alerts have lanes of their own, so that an incident never becomes the item of another run.
    pub(super) fn key(flow: &SavedFlow, is_alert: bool, key: &str) -> String {
        format!("{LANES}{}.{}", digest_of(flow), names::digest(&value!([is_alert, key])))
    }

    /// What the marks in all lanes of a flow begin with.
    pub(super) fn marks_of_flow(flow: &SavedFlow) -> String {
        format!("{MARKS}{}.", digest_of(flow))
    }

    /// The key of a run's mark. With no run, it is what all of the lane's begin with.
    pub(super) fn mark_key(lane: &str, run: &str) -> String {
        format!("{MARKS}{}/{run}", lane.strip_prefix(LANES).unwrap_or(lane))
    }

    /// Whether it has the start of a debounced run.
    pub(super) fn has_burst_of(&self, run: &str) -> bool {
        let is_in_turn = |turn: &Turn| turn.run == run && matches!(turn.source, Source::Burst(_));
        self.burst.as_ref().is_some_and(|burst| burst.start.run == run)
            || self.turn.as_ref().is_some_and(is_in_turn)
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
