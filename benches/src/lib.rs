//! The workloads of the benchmarks, on flowgraph's public API with its default limits. Each builds
//! its input outside the timed part, and checks its result.
#![expect(clippy::unwrap_used, reason = "a workload that goes wrong must not give a figure")]

mod authoring;
mod flows;
mod host;
mod kinds;
mod runs;
mod stored;

use flowgraph_bench_harness::Sample;
use futures::future::LocalBoxFuture;

/// A workload that is ready to be sampled.
pub struct Workload(Box<dyn Fn() -> LocalBoxFuture<'static, Sample>>);

/// Each workload, with the size that it is compared at.
pub const WORKLOADS: &[(&str, usize)] = &[
    ("chain", 100),
    ("chain_nojq", 100),
    ("chain_jq", 100),
    ("chain_closure", 100),
    ("chain_traits", 100),
    ("fanout", 1000),
    ("payload", 50),
    ("items", 10_000),
    ("items_batch", 10_000),
    ("loop", 10_000),
    ("agent", 100),
    ("skew", 8),
    ("many", 10_000),
    ("durable", 100),
    ("durable_100k", 100),
    ("durable_many", 64),
    ("resume", 100_000),
    ("stored_runs", 1000),
    ("parse", 10_000),
    ("validate", 10_000),
    ("compile", 10_000),
    ("patch1", 10_000),
    ("patch100", 10_000),
];

impl Workload {
    /// Prepares one of [`WORKLOADS`]. It needs a tokio runtime.
    pub async fn new(name: &str, size: usize) -> Option<Self> {
        let own = runs::workload(name, size).or_else(|| authoring::workload(name, size));
        if own.is_some() { own } else { stored::workload(name, size).await }
    }

    fn of(once: impl AsyncFn() -> Sample + 'static) -> Self {
        let once = std::rc::Rc::new(once);
        Self(Box::new(move || {
            let once = once.clone();
            Box::pin(async move { once().await })
        }))
    }

    /// Does the work once.
    pub async fn sample(&self) -> Sample {
        self.0().await
    }
}

#[cfg(test)]
#[tokio::test]
async fn every_workload_passes_its_own_check() {
    for (name, _) in WORKLOADS {
        assert!(!Workload::new(name, 8).await.unwrap().sample().await.wall.is_zero());
    }
}
