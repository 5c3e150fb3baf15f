//! The passes that look for what is due.

use super::dispatcher::Dispatcher;
use super::idleness::Idleness;
use super::parked;
use crate::base::FlowsError;
use crate::runs::if_supported;
use flowgraph::Scope;
use flowgraph_store::Topic;
use futures::future::join_all;
use futures::{StreamExt, stream};
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(100);
/// Scopes that are served side by side, so that they share commits.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
enum Pass {
    Schedules,
    Events,
    Deliveries,
    Failures,
    Turns,
    Runs,
}

impl Pass {
    /// Whether it starts or resumes runs at times that a flow has set.
    fn keeps_times(self) -> bool {
        matches!(self, Self::Schedules | Self::Turns | Self::Runs)
    }
}

const PASSES: [Pass; 6] =
    [Pass::Schedules, Pass::Events, Pass::Deliveries, Pass::Failures, Pass::Turns, Pass::Runs];

impl Dispatcher {
    pub(crate) async fn serve(&self) {
        let passes = join_all(PASSES.map(|pass| self.repeat(pass)));
        futures::join!(self.library().log_new_findings(), passes, self.serve_sources());
    }

    async fn repeat(&self, pass: Pass) {
        let mut idleness = Idleness::new(Instant::now());
        let look = || {
            let is_time = pass.keeps_times()
                || idleness.is_time_to_look(&self.runner.activity(), Instant::now());
            async move { if is_time { self.in_all_scopes(pass).await } else { Ok(()) } }
        };
        self.runner.repeat_until_suspended(PAUSE, look).await;
    }

    /// A pass that fails holds up no other.
    pub(crate) async fn tick(&self) -> Result<(), FlowsError> {
        let mut result = Ok(());
        for pass in PASSES {
            result = result.and(self.in_all_scopes(pass).await);
        }
        result
    }

    /// A failure in another scope is logged, and holds up no other.
    async fn in_all_scopes(&self, pass: Pass) -> Result<(), FlowsError> {
        let own = self.in_own_scope(pass).await;
        if self.scope_setup.is_none() {
            return own;
        }
        let visit = |scope: Scope| async move {
            if let Some(view) = self.served(&scope)
                && let Err(error) = view.in_own_scope(pass).await
            {
                tracing::warn!(scope = scope.as_str(), "{error}");
            }
        };
        stream::iter(self.scopes_with_work(pass).await?).for_each_concurrent(BATCH, visit).await;
        own
    }

    async fn in_own_scope(&self, pass: Pass) -> Result<(), FlowsError> {
        match pass {
            Pass::Schedules => self.fire_schedules().await,
            Pass::Events => self.serve_events().await,
            Pass::Deliveries => self.start_parked().await,
            Pass::Failures => self.tell_of_failures().await,
            Pass::Turns => self.serve_lanes().await,
            Pass::Runs => self.resume_due().await,
        }
    }

    async fn scopes_with_work(&self, pass: Pass) -> Result<Vec<Scope>, FlowsError> {
        let library = self.library();
        let reminded = async |topic| {
            let scopes = library.runs.scopes_with_reminders(topic, library.now()).await;
            if_supported(scopes).map(Option::unwrap_or_default)
        };
        Ok(match pass {
            Pass::Schedules => self.scopes_with_due_schedules().await?,
            Pass::Events => self.scopes_with_events_to_serve().await?,
            Pass::Deliveries => library.entries.store.scopes_with_entries(parked::PREFIX).await?,
            Pass::Failures => reminded(Topic::Failures).await?,
            Pass::Turns => reminded(Topic::Turns).await?,
            Pass::Runs => library.runs.scopes_with_due_runs(library.now()).await?,
        })
    }
}
