//! Keeping the source of one trigger running, until it is told to stop.

use super::feed::{LiveFeed, Signal, Subscription};
use super::source_status::SourceStatus;
use flowgraph::Failure;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Either, select};
use futures_timer::Delay;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A source that has run for so long before it fails has the first pause again.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The time that a stopped source has to acknowledge what is stored, and to return.
const GRACE: Duration = Duration::from_secs(2);

/// Lists a source among the statuses, for as long as its task lives.
struct Listing<'a>(&'a Subscription);

impl<'a> Listing<'a> {
    fn new(subscription: &'a Subscription) -> Self {
        let (flow, trigger) = subscription.status_key();
        let source = subscription.source_name().into();
        let status = SourceStatus { flow, trigger, source, ..SourceStatus::default() };
        subscription.cache.sources.lock().insert(subscription.status_key(), status);
        Self(subscription)
    }
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        self.0.cache.sources.lock().remove(&self.0.status_key());
    }
}

pub(super) async fn keep_running(subscription: Arc<Subscription>, stop: Signal) {
    let _listing = Listing::new(&subscription);
    let (flow, source) = (subscription.flow.id.as_str(), subscription.source_name());
    let mut backoff = FIRST_PAUSE;
    while stop.clone().now_or_never().is_none() {
        let began = Instant::now();
        // A source can panic also as it is dropped.
        let ended = AssertUnwindSafe(run_once(&subscription, stop.clone())).catch_unwind().await;
        // What a panic says may hold a secret.
        let panicked = |_| Some(Failure::new("panic", "the source panicked"));
        let Some(failure) = ended.unwrap_or_else(panicked) else { return };
        if began.elapsed() >= LONGEST_PAUSE {
            backoff = FIRST_PAUSE;
        }
        let pause = backoff.max(failure.retry_delay().unwrap_or_default());
        backoff = (backoff * 2).min(LONGEST_PAUSE);
        tracing::warn!(flow, source, "its source failed, and starts again in {pause:?}: {failure}");
        subscription.note(|status| {
            status.running = false;
            status.blocked_by = None;
            status.failures += 1;
            status.last_failure = Some(failure);
        });
        select(stop.clone(), Delay::new(pause)).await;
    }
}

/// `None` if it was stopped.
async fn run_once(subscription: &Arc<Subscription>, stop: Signal) -> Option<Failure> {
    let name = subscription.source_name();
    let Some(registry) = subscription.dispatcher().map(|it| it.library().engine.triggers().clone())
    else {
        return Some(Failure::new("not_found", "this host does not serve the flow's scope"));
    };
    let Some((source, schema)) = registry.source(name) else {
        let message = format!("this host has no source `{name}`; add it with `Flows::with_source`");
        return Some(Failure::new("unknown_source", message));
    };
    let options = subscription.trigger.options();
    if let Err(error) = schema.check(&options) {
        return Some(Failure::new("source_options", format!("`options` do not fit. {error}")));
    }

    // The feed stops also when the source fails, for the tasks that it may have left behind.
    let (stop_feed, feed_stopped) = oneshot::channel();
    let feed =
        LiveFeed { subscription: subscription.clone(), options, stop: feed_stopped.shared() };
    subscription.note(|status| status.running = true);
    match select(stop, pin!(source.run(Arc::new(feed)))).await {
        Either::Left((_, running)) => {
            drop(stop_feed);
            select(running, Delay::new(GRACE)).await;
            None
        }
        Either::Right((Err(failure), _)) => Some(failure),
        Either::Right((Ok(()), _)) => {
            Some(Failure::new("ended", "the source returned before it was stopped"))
        }
    }
}
