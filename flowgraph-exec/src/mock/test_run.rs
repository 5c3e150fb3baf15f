use crate::engine::Engine;
use crate::options::RunOptions;
use crate::run::Run;
use crate::script::Mocks;
use flowgraph::capability::{
    CallContext, Connection, Http, HttpRequest, HttpResponse, async_trait,
};
use flowgraph::{Failure, Text};
use flowgraph_machine::plan::{Flow, StartError};
use std::sync::Arc;

const REAL_READS: usize = 100;

impl Engine {
    /// Starts a run whose first 100 reads are real, and whose other calls are mocked and never
    /// sent. Waits take no time, every request is agreed to, and nothing is stored. Its outcome has
    /// a trace. If the engine has mocks, they stand in for the reads too.
    pub fn test_run(&self, flow: &Flow, options: RunOptions) -> Result<Run, StartError> {
        let real = || Mocks { real_reads: Some(REAL_READS), ..Mocks::new() };
        let own = self.mocks().cloned().unwrap_or_else(real);
        let mocks = Mocks { agreeable: true, real_tools: Default::default(), ..own };
        self.clone().detached().with_mocks(mocks).run(flow, options.trace(true))
    }

    /// Keeps HTTP requests to the [hosts that are named](Http::named_hosts_only), for a test run of
    /// a flow that is not trusted: the URL of a GET can carry data out.
    #[must_use]
    pub fn with_named_hosts_only(self, origins: &[Text]) -> Self {
        let Some(http) = self.capabilities.http.clone() else { return self };
        match http.named_hosts_only(origins) {
            Some(narrowed) => self.with_http(narrowed),
            None => self.with_http(NoHosts(http)),
        }
    }
}

/// Stands in for a client that cannot keep to the hosts that are named.
struct NoHosts(Arc<dyn Http>);

#[async_trait]
impl Http for NoHosts {
    async fn send(&self, _: HttpRequest, _: &CallContext) -> Result<HttpResponse, Failure> {
        let message = "this test run may reach only named hosts, and the HTTP client names none; \
            let a person run the flow, or give the client `Http::named_hosts_only`";
        Err(Failure::new("host_not_named", message))
    }

    fn connections(&self) -> Vec<Connection> {
        self.0.connections()
    }
}
