//! The views of other scopes, their schedules, and the deletion of what a scope has.

use super::dispatcher::{Cache, Dispatcher, REREAD_AFTER, sources};
use super::schedules::schedules;
use crate::base::FlowsError;
use flowgraph::Scope;
use flowgraph_store::{Deleted, Retention, StoreError};
use std::collections::HashSet;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

/// A scope's cache is kept for so long after its last use.
const UNUSED: Duration = Duration::from_secs(600);

impl Dispatcher {
    /// The view has none of this one's webhook secrets, and gives no further views.
    pub(crate) fn scoped(&self, scope: &Scope) -> Result<Self, FlowsError> {
        if *scope == self.library().scope {
            return Ok(Self { scope_setup: None, ..self.clone() });
        }
        let mut runner = self.runner.clone();
        runner.library = self.library().scoped(scope)?;
        let mut view = Self::new(runner);
        if let Some(set_up) = &self.scope_setup {
            let unknown = || FlowsError::NotFound(format!("scope `{}`", scope.as_str()));
            view = set_up(view).ok_or_else(unknown)?;
        }
        if view.library().scope != *scope {
            return Err(StoreError::other_scope(&view.library().scope, scope).into());
        }
        Ok(Self { cache: self.cache_of(scope), scope_setup: None, ..view })
    }

    fn cache_of(&self, scope: &Scope) -> Arc<Cache> {
        let mut caches = self.scope_caches.lock().unwrap_or_else(PoisonError::into_inner);
        if caches.by_scope.len() >= caches.limit {
            caches
                .by_scope
                .retain(|_, (cache, used)| Arc::strong_count(cache) > 1 || used.elapsed() < UNUSED);
            caches.limit = (caches.by_scope.len() * 2).max(1000);
        }
        let now = Instant::now();
        let (cache, used) = caches.by_scope.entry(scope.clone()).or_insert((Arc::default(), now));
        *used = now;
        cache.clone()
    }

    /// The view of another scope that this one serves.
    pub(super) fn served(&self, scope: &Scope) -> Option<Self> {
        (*scope != self.library().scope).then(|| self.scoped(scope).ok())?
    }

    /// The other scopes in which a schedule has a time to fire.
    pub(super) async fn scopes_with_due_schedules(&self) -> Result<Vec<Scope>, FlowsError> {
        let mut known = self.cache.scheduled_scopes.lock().await;
        let read = known.read.filter(|(_, at)| at.elapsed() < REREAD_AFTER);
        let saved = &self.library().saved;
        let (changed, cursor) = saved.scopes_with_changes(read.map(|(cursor, _)| cursor)).await?;
        if read.is_none() {
            let present: HashSet<_> = changed.iter().collect();
            known.by_scope.retain(|scope, _| present.contains(scope));
        }
        for scope in changed {
            let before = known.by_scope.remove(&scope);
            let Some(view) = self.served(&scope) else { continue };
            match view.enabled().await {
                Ok(flows) if schedules(&flows).count() + sources(&flows).count() == 0 => {}
                Ok(flows) => {
                    self.cache.note_sources(&flows);
                    known.by_scope.insert(scope, (view.cache, flows));
                }
                Err(error) => {
                    tracing::warn!(scope = scope.as_str(), "{error}");
                    known.by_scope.extend(before.map(|before| (scope, before)));
                }
            }
        }
        known.read = Some((cursor, read.map_or_else(Instant::now, |(_, at)| at)));

        let (now, mut due) = (self.library().now(), Vec::new());
        for (scope, (cache, flows)) in &known.by_scope {
            if cache.has_due_schedule(flows, now).await {
                due.push(scope.clone());
            }
        }
        Ok(due)
    }

    pub(crate) async fn retain(&self, retention: &Retention) -> Result<Deleted, FlowsError> {
        // Events go first, since they may refer to artifacts.
        let events = match retention.events {
            Some(oldest) => self.delete_events(|sent| sent < oldest).await?,
            None => 0,
        };
        let mut deleted = self.runner.retain(retention).await?;
        if let Some(before) = retention.runs {
            self.sweep_receipts(before).await?;
        }
        deleted.events += events;
        Ok(deleted)
    }

    pub(crate) async fn erase(&self) -> Result<(), FlowsError> {
        // No schedule of this process fires meanwhile.
        let mut schedules = self.cache.schedules.lock().await;
        self.runner.erase().await?;
        schedules.clear();
        self.forget_flows().await;
        Ok(())
    }
}
