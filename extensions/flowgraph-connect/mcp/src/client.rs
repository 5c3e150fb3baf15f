//! The capability.

use super::call::Call;
use super::catalog::is_prefix;
use super::fault::{Fault, Stage};
use super::link::Link;
use super::stdio::GRACE;
use super::worker::Worker;
use super::{McpClientBuilder, Server, keeper, result};
use flowgraph::capability::{
    CallContext, Connection, Outage, SlotWait, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Value};
use flowgraph_connect_net::slots;
use futures::FutureExt;
use futures::channel::oneshot;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

/// How long a flow waits for a further look at the server, which then goes on in the background.
const LOOK_AGAIN_WITHIN: Duration = Duration::from_secs(2);

/// The tools of one MCP server, named `<name>__<tool>`. Clones share the session.
///
/// Dropping the last clone ends a stdio server, and blocks until it has exited or, after a second,
/// been killed.
#[derive(Clone)]
pub struct McpClient {
    pub(super) link: Arc<Link>,
    worker: Arc<Worker>,
}

impl McpClient {
    /// `name` is the tools' toolkit and prefix: at most 32 letters, digits, `-` and single `_`,
    /// with a letter first and no `_` last.
    pub fn builder(name: impl Into<String>, server: impl Into<Server>) -> McpClientBuilder {
        McpClientBuilder::new(name.into(), server.into())
    }

    pub(super) async fn start(settings: McpClientBuilder, wait: Duration) -> Result<Self, Failure> {
        let link = Arc::new(Link::new(settings));
        let worker = Self::worker(link.clone()).await;
        let worker = worker.map_err(|fault| link.failure(fault, Stage::Connecting))?;
        let client = Self { link, worker: Arc::new(worker) };
        client.await_round(1, wait).await;
        Ok(client)
    }

    async fn worker(link: Arc<Link>) -> Result<Worker, Fault> {
        if !is_prefix(&link.settings.name) {
            return Err(Fault::Settings(
                "its name must be at most 32 letters, digits, `-` and single `_`, with a letter \
                 first and no `_` last"
                    .into(),
            ));
        }
        if let Server::Http(server) = &link.settings.server {
            server.config()?;
        }
        // The host may exit right after the drop, and a program must not outlive it.
        let is_program = matches!(link.settings.server, Server::Stdio(_));
        let log = tracing::dispatcher::get_default(Clone::clone);
        let keeper = keeper::keep(link.clone(), log);
        let farewell = async move { timeout(2 * GRACE, link.close()).await.unwrap_or_default() };
        Worker::start(keeper, farewell, is_program).await
    }

    /// Waits until the keeper has ended this round, or `limit` has passed.
    async fn await_round(&self, round: u64, limit: Duration) {
        let mut status = self.link.status.subscribe();
        let wait = async move {
            timeout(limit, status.wait_for(|status| status.rounds_ended >= round)).await.ok();
            Ok(())
        };
        self.worker.run(wait).await.ok();
    }
}

#[async_trait]
impl Tools for McpClient {
    fn contracts(&self) -> Vec<ToolContract> {
        self.link.catalog().map(|catalog| catalog.contracts.clone()).unwrap_or_default()
    }

    fn connections(&self) -> Vec<Connection> {
        let name = &self.link.settings.name;
        vec![Connection::new(name).with_toolkit(name)]
    }

    fn default_connection(&self, _: &str) -> Option<flowgraph::Text> {
        Some(self.link.settings.name.as_str().into())
    }

    fn revision(&self) -> Option<u64> {
        Some(self.link.status.borrow().revision)
    }

    fn outages(&self) -> Vec<Outage> {
        let outage = |failure| Outage::new(&self.link.settings.name, failure);
        self.link.catalog().err().map(outage).into_iter().collect()
    }

    async fn look_for(&self, name: &str) {
        if name.split("__").next() != Some(&self.link.settings.name) {
            return;
        }
        let (begun, ended) = {
            let status = self.link.status.borrow();
            (status.rounds_begun, status.rounds_ended)
        };
        if ended == 0 {
            // `connect_timeout` bounds it.
            return self.await_round(1, Duration::MAX).await;
        }
        self.link.changes.announce();
        self.await_round(begun + 1, LOOK_AGAIN_WITHIN).await;
    }

    fn slot(&self, _: &str) -> Option<SlotWait> {
        let settings = &self.link.settings;
        matches!(settings.server, Server::Http(_)).then(|| slots::socket(&settings.name))
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let _slot = slots::hold(context, || self.slot(call.tool())).await;
        let (link, sent) = (&self.link, Stage::sent(context));
        let call = Call::new(link.clone(), &call, context);
        let call = call.map_err(|failure| link.scrubber.failure(failure))?;
        let artifacts = match &link.settings.artifacts {
            Some(all) => all.artifacts_for(context.run_context())?.or_else(|| Some(all.clone())),
            None => None,
        };
        let (_keep, dropped) = oneshot::channel();
        let answer = self.worker.run(call.send(dropped).map(Ok)).await;
        let answer = answer.map_err(|fault| link.failure(fault, sent))??;
        let item = result::read(&answer, artifacts.as_deref(), &link.scrubber).await;
        item.map_err(|fault| link.failure(fault, sent))
    }
}

impl std::fmt::Debug for McpClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("McpClient").field(&self.link.settings).finish()
    }
}
