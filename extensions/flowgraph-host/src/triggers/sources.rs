//! Starting and stopping the sources of enabled flows. It asks no store: the pass of the schedules
//! keeps the lists of enabled flows current.

use super::dispatcher::{Cache, Dispatcher, EnabledFlow, sources};
use super::feed::{Signal, Subscription, is_same_version};
use super::source_status::SourceStatus;
use super::source_task::keep_running;
use flowgraph::{Scope, Text};
use futures::channel::oneshot;
use futures::future::{BoxFuture, join_all, pending, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use futures_timer::Delay;
use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(100);

/// A scope, a flow and a trigger.
type Key = (Scope, Text, Text);

struct Task {
    subscription: Arc<Subscription>,
    /// To drop this stops the source.
    stop: Option<oneshot::Sender<()>>,
    ended: Signal,
}

impl Dispatcher {
    pub(crate) fn source_statuses(&self) -> Vec<SourceStatus> {
        self.cache.sources.lock().values().cloned().collect()
    }

    /// It returns when the service is suspended and all sources have ended.
    pub(super) async fn serve_sources(&self) {
        let mut tasks = HashMap::new();
        // The tasks of a service that has no spawner.
        let mut unspawned = FuturesUnordered::new();
        while !self.runner.is_suspended() {
            for task in self.match_enabled_flows(&mut tasks).await {
                match &self.runner.spawner {
                    Some(spawn) => spawn(task),
                    None => unspawned.push(task),
                }
            }
            let drive = unspawned.by_ref().count().then(|_| pending::<()>());
            select(pin!(drive), Delay::new(PAUSE)).await;
        }
        let ended: Vec<_> = tasks.into_values().map(|task| task.ended).collect();
        futures::join!(unspawned.count(), join_all(ended));
    }

    /// Stops the sources that are no longer wanted, and gives the tasks of those that are new. That
    /// of a changed flow starts when its last one has ended.
    async fn match_enabled_flows(
        &self,
        tasks: &mut HashMap<Key, Task>,
    ) -> Vec<BoxFuture<'static, ()>> {
        if !self.cache.has_seen_source.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let Some(scopes) = self.enabled_by_scope().await else { return Vec::new() };
        let mut wanted = HashMap::new();
        for (scope, cache, flows) in &scopes {
            for (flow, trigger) in sources(flows) {
                let key: Key = (scope.clone(), flow.id.clone(), trigger.id().into());
                wanted.insert(key, (cache, flow, trigger));
            }
        }
        tasks.retain(|key, task| {
            let running = &task.subscription.flow;
            if !wanted.get(key).is_some_and(|(_, flow, _)| is_same_version(flow, running)) {
                task.stop = None;
            }
            task.ended.clone().now_or_never().is_none()
        });
        wanted.retain(|key, _| !tasks.contains_key(key));

        let mut new = Vec::new();
        for (key, (cache, flow, trigger)) in wanted {
            let subscription = Arc::new(Subscription {
                server: self.clone(),
                scope: key.0.clone(),
                cache: cache.clone(),
                flow: flow.clone(),
                trigger: trigger.clone(),
            });
            let (stop, stopped) = oneshot::channel();
            let (end, ended) = oneshot::channel();
            let work = keep_running(subscription.clone(), stopped.shared());
            new.push(work.map(|()| drop(end)).boxed());
            tasks.insert(key, Task { subscription, stop: Some(stop), ended: ended.shared() });
        }
        new
    }

    /// `None` while the flows of its own scope have to be read again.
    async fn enabled_by_scope(&self) -> Option<Vec<(Scope, Arc<Cache>, Arc<[EnabledFlow]>)>> {
        let own = self.enabled_as_last_read().await?;
        let mut all = vec![(self.library().scope.clone(), self.cache.clone(), own)];
        for (scope, (cache, flows)) in &self.cache.scheduled_scopes.lock().await.by_scope {
            if sources(flows).next().is_some() {
                all.push((scope.clone(), cache.clone(), flows.clone()));
            }
        }
        Some(all)
    }
}
