//! Deleting what is old, while the service is served.

use super::flows::Flows;
use crate::base::FlowsError;
use flowgraph::Timestamp;
use flowgraph_store::{Deleted, Retention};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// A retention is applied once in its own span, but within these.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// How often it is looked at whether that is due.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// How long data is kept, and when that was last applied.
#[derive(Clone)]
pub(super) struct Keeping {
    age: Duration,
    applied: Arc<Mutex<Option<Timestamp>>>,
}

impl Keeping {
    /// Tells whether it is due, and then counts it as applied. So one that fails is not tried again
    /// at once.
    fn take_turn(&self, now: Timestamp) -> bool {
        let mut applied = self.applied.lock().unwrap_or_else(PoisonError::into_inner);
        let pause = self.age.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let is_due = applied.is_none_or(|at| now.since(at) >= pause);
        if is_due {
            *applied = Some(now);
        }
        is_due
    }
}

/// Retention.
impl Flows {
    /// Has [`Self::serve`] and [`Self::tick`] delete what is older than this, in each scope that they
    /// serve. Events stay for their day, since a run may still come to wait for one. By default
    /// nothing is deleted.
    #[must_use]
    pub fn with_retention(self, age: Duration) -> Self {
        Self { keeping: Some(Keeping { age, applied: Arc::default() }), ..self }
    }

    /// Deletes what this scope has that is older than the retention allows, or has expired.
    pub async fn retain(&self, retention: &Retention) -> Result<Deleted, FlowsError> {
        self.dispatcher.retain(retention).await
    }

    async fn retain_told(&self, retention: &Retention) -> Result<Deleted, FlowsError> {
        self.retain(&self.dispatcher.sparing_untold(retention).await?).await
    }

    pub(super) async fn serve_retention(&self) {
        if self.keeping.is_some() {
            self.runner().repeat_until_suspended(LOOK_EVERY, || self.retain_if_due()).await;
        }
    }

    /// A failure in another scope is logged, and holds up no other.
    pub(super) async fn retain_if_due(&self) -> Result<(), FlowsError> {
        let Some(keeping) = self.keeping.as_ref().filter(|it| it.take_turn(self.now())) else {
            return Ok(());
        };
        let mut retention = Retention::since(self.now().before(keeping.age));
        retention.events = None;
        let own = self.retain_told(&retention).await;
        if self.has_scopes() {
            let (scopes, _) = self.library().saved.scopes_with_changes(None).await?;
            let others = scopes.iter().filter(|scope| *scope != self.scope());
            for view in others.filter_map(|scope| self.scoped(scope).ok()) {
                if self.runner().is_suspended() {
                    break;
                } else if let Err(error) = view.retain_told(&retention).await {
                    tracing::warn!(scope = view.scope().as_str(), "{error}");
                }
            }
        }
        own.map(drop)
    }
}
