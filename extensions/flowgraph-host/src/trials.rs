//! Trying a flow with no side effect.

use crate::{Flows, FlowsError, Source, StartOptions};
use flowgraph_exec::mock::DryRun;
use flowgraph_exec::{Engine, Flow, Outcome, RunOptions};
use futures::future::{Either, select};
use std::time::Duration;

/// Items that all nodes of a trial emit together.
const ITEMS: u64 = 100_000;
const TEST_TIME: Duration = Duration::from_secs(45);

/// Works on a thread of its own, so that the host's executor stays free.
async fn apart<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, FlowsError> {
    let (sender, receiver) = futures::channel::oneshot::channel();
    let thread =
        std::thread::Builder::new().stack_size(8 << 20).spawn(|| drop(sender.send(work())));
    thread.map_err(|_| FlowsError::Busy("no thread is free for a dry run; try again".into()))?;
    receiver.await.map_err(|_| FlowsError::Interrupted)
}

impl Flows {
    /// A [dry run](Engine::dry_run). It calls nothing, so it needs no connection.
    pub async fn dry_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<DryRun, FlowsError> {
        let (engine, flow) = self.for_trial(source, false).await?;
        Ok(apart(move || engine.dry_run(&flow, start.into())).await??)
    }

    /// A [test run](Engine::test_run): real reads, and no write. It is cancelled after 45 seconds.
    pub async fn test_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        let (engine, flow) = self.for_trial(source, true).await?;
        let run = engine.test_run(&flow, RunOptions::from(start).flow_id(source.flow_id()))?;
        match select(run, futures_timer::Delay::new(TEST_TIME)).await {
            Either::Left((outcome, _)) => Ok(outcome),
            Either::Right((_, run)) => {
                run.handle().cancel();
                Ok(run.await)
            }
        }
    }

    async fn for_trial(&self, source: &Source, reads: bool) -> Result<(Engine, Flow), FlowsError> {
        let family = self.load(source).await?;
        if reads {
            self.check_runnable(&family)?;
        }
        let limits = self.engine.validator().limits().clone();
        let items = limits.run_items().min(ITEMS);
        let engine = family.engine(&self.engine).with_limits(limits.with_run_items(items));
        let flow = engine.compile(&family.graph)?;
        Ok((engine, flow))
    }
}
