//! How far a schedule has got, and which schedule a run holds up.

use super::runner::Runner;
use crate::base::{FlowsError, optional};
use flowgraph::trigger::{On, Overlap};
use flowgraph::{Text, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ScheduleCursor {
    pub(crate) time: Timestamp,
    pub(crate) run: Option<Text>,
    /// Whether the next time is waiting for that run, and so is not missed.
    pub(crate) held: bool,
}

impl ScheduleCursor {
    pub(crate) fn key(flow: &str, trigger: &str) -> String {
        format!("schedule/{flow}/{trigger}")
    }
}

/// A schedule that starts no run until its last one has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldSchedule {
    /// The flow's id.
    pub flow: Text,
    /// The id of its trigger.
    pub trigger: Text,
}

impl Runner {
    pub(super) async fn schedule_held_by(
        &self,
        run: &Text,
    ) -> Result<Option<HeldSchedule>, FlowsError> {
        let library = &self.library;
        let Some(summary) = optional(library.runs.run(run).await)? else { return Ok(None) };
        let flow = optional(library.saved.flow(&summary.flow).await)?;
        let Some(flow) = flow.filter(|flow| flow.enabled) else { return Ok(None) };
        for trigger in Vec::from_iter(flow.graph.triggers()) {
            if trigger.on() != On::Schedule || trigger.overlap() == Overlap::Allow {
                continue;
            }
            let key = ScheduleCursor::key(&flow.id, trigger.id());
            let cursor = library.entries.get_or_default::<ScheduleCursor>(&key).await?.data;
            if cursor.run.as_ref() == Some(run) {
                return Ok(Some(HeldSchedule { flow: flow.id, trigger: trigger.id().into() }));
            }
        }
        Ok(None)
    }
}
