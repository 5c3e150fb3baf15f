//! Trying a flow with no side effect.

use crate::bundle::Bundle;
use crate::{Author, Flows, FlowsError, Source, StartOptions};
use flowgraph::{Text, Value};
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

/// The scheme, host and port with which a node's URL begins, if no binding has a part in them.
fn written_origin(node: Value) -> Option<Text> {
    let url = node["config"]["url"].as_str().filter(|url| url.starts_with("http"))?;
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?;
    (!scheme.contains("{{") && !host.contains("{{")).then(|| format!("{scheme}://{host}").into())
}

impl Flows {
    /// A [dry run](Engine::dry_run). It calls nothing, so it needs no connection.
    pub async fn dry_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<DryRun, FlowsError> {
        let bundle = self.load(source).await?;
        self.check_errors(&bundle)?;
        let (engine, flow) = for_trial(&self.engine, &bundle)?;
        Ok(apart(move || engine.dry_run(&flow, start.into())).await??)
    }

    /// A [test run](Engine::test_run): real reads, and no write. It is cancelled after 45 seconds.
    /// For an agent, use [`Author::test_run`].
    pub async fn test_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        self.test_run_on(&self.engine, source, &self.load(source).await?, start).await
    }

    async fn test_run_on(
        &self,
        engine: &Engine,
        source: &Source,
        bundle: &Bundle,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        self.check_connections(&self.check_errors(bundle)?)?;
        let (engine, flow) = for_trial(engine, bundle)?;
        let run = engine.test_run(&flow, RunOptions::from(start).flow_id(source.flow_id()))?;
        match select(run, futures_timer::Delay::new(TEST_TIME)).await {
            Either::Left((outcome, _)) => Ok(outcome),
            Either::Right((_, run)) => {
                run.handle().cancel();
                Ok(run.await)
            }
        }
    }

    /// Whether people have written or reviewed all of it, or have put it to use as it is.
    async fn is_accepted(&self, source: &Source, bundle: &Bundle) -> Result<bool, FlowsError> {
        let Source::Flow(id) = source else { return Ok(false) };
        if bundle.agent_saves.is_empty() || bundle.waived {
            return Ok(true);
        }
        // It may have been changed and then made live since `bundle` was read.
        Ok(self.is_live(id).await? && self.load(source).await? == *bundle)
    }
}

impl Author {
    /// A [test run](Flows::test_run). The URL of a GET can carry data out, so in an agent's, HTTP
    /// reaches only the hosts that a connection or the host names.
    ///
    /// A saved flow that people have accepted also reaches the hosts that it spells out, and any
    /// host if the agent gives it neither items nor inputs.
    pub async fn test_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        let flows = &self.flows;
        let bundle = flows.load(source).await?;
        let engine = flows.engine.clone();
        let engine = if self.is_person {
            engine
        } else if !flows.is_accepted(source, &bundle).await? {
            engine.with_named_hosts_only(&[])
        } else if start.items.is_some() || !start.inputs.is_empty() {
            let requests = bundle.nodes_of_kind("http_request");
            engine.with_named_hosts_only(&Vec::from_iter(requests.filter_map(written_origin)))
        } else {
            engine
        };
        flows.test_run_on(&engine, source, &bundle, start).await
    }
}

fn for_trial(engine: &Engine, bundle: &Bundle) -> Result<(Engine, Flow), FlowsError> {
    let limits = engine.validator().limits().clone();
    let items = limits.run_items().min(ITEMS);
    let engine = bundle.engine(engine).with_limits(limits.with_run_items(items));
    let flow = engine.compile_saved(&bundle.graph)?;
    Ok((engine, flow))
}
