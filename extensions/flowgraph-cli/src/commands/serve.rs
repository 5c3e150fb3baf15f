use crate::error::CliError;
use crate::files::{self, Neighbours};
use crate::flow_file::FlowFile;
use crate::host::HostArgs;
use crate::identity::Identities;
use crate::output::{Exit, Output, log, note};
use crate::service::{person, row};
use crate::starting::{assignment, duration, input_value};
use crate::storage::DbArgs;
use flowgraph::{Graph, Value, value};
use flowgraph_host::{DeployOptions, Flows, Level};
use flowgraph_server::{Access, Server};
use flowgraph_setup::Setup;
use flowgraph_store::Database;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

const SHARED_TOKEN: &str = "FLOWGRAPH_TOKEN";
const AGENT_TOKEN: &str = "FLOWGRAPH_AGENT_TOKEN";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Flows to save and enable, each under its file's name without the ending
    #[arg(value_name = "FLOW")]
    flows: Vec<PathBuf>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Make those flows ask a person before each write
    #[arg(long)]
    require_approval: bool,
    /// Give a declared input to those flows that have it
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// What the bearer of FLOWGRAPH_AGENT_TOKEN may do: read, write or execute
    #[arg(long, value_name = "LEVEL", default_value = "read")]
    agent_level: Level,
    /// The most bytes of a request's body [default: 2 MiB, and for `auth: github` all that GitHub sends]
    #[arg(long, value_name = "BYTES")]
    max_body: Option<usize>,
    /// Let the pages of an origin, such as https://app.example.com, call /api/mcp
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The most runs in flight. Those that only wait do not count
    #[arg(long, value_name = "RUNS", default_value_t = 1000)]
    max_runs: usize,
    /// The most runs of one flow that wait under a trigger's `control`
    #[arg(long, value_name = "RUNS", default_value_t = 10_000)]
    max_waiting: usize,
    /// The most that all runs hold together, such as 2GiB [default: twice the limit run_size]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// How long a webhook waits for a `respond` node
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    respond_within: Duration,
    /// How long a client has for a request's headers, for its body, and to take more of a reply
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    request_timeout: Duration,
    /// Delete ended runs, changes and unused artifacts that are older than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = duration)]
    retain: Option<Duration>,
    /// Log the end of each run too
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    db: DbArgs,
    #[command(flatten)]
    host: HostArgs,
}

fn size(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, u64); 7] = [
        ("", 1),
        ("KiB", 1 << 10),
        ("MiB", 1 << 20),
        ("GiB", 1 << 30),
        ("KB", 1000),
        ("MB", 1_000_000),
        ("GB", 1_000_000_000),
    ];
    let bytes = |(unit, factor): (&str, u64)| {
        text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(factor)
    };
    UNITS.into_iter().find_map(bytes).ok_or("write it in bytes, or as 500MiB or 2GiB")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        flowgraph_server::raise_open_files_limit();
        log(if self.verbose { tracing::Level::INFO } else { tracing::Level::WARN });
        let store = self.db.open_or_create().await?;
        let (server, made) = self.server(store.clone()).await?;

        let unusable =
            |error| CliError::Usage(format!("cannot listen on {}: {error}", self.listen));
        let listener = tokio::net::TcpListener::bind(&self.listen).await.map_err(unusable)?;
        self.deploy(server.flows(), &store).await?;
        let stop = crate::driving::terminated();
        let url = format!("http://{}", listener.local_addr().map_err(unusable)?);
        let mut rows = vec![format!("listening on {url}")];
        rows.extend(made.iter().map(|token| format!("API token, until it stops: {token}")));
        output.result(value!({"url": url, "token": made}), rows);
        server.serve(listener, stop).await.map_err(unusable)?;
        Ok(Exit::Done)
    }

    /// The server, and the token that was made for it if no person has one.
    async fn server(&self, store: Database) -> Result<(Server, Option<String>), CliError> {
        // Approvals go to Slack and the API, so nothing may prompt.
        let output = Output { json: true };
        let (host, setup) = self.host.host_and_setup(Some(&store), &Value::Null, output).await?;
        let (setup, made) = self.add_tokens(setup);
        let mut flows =
            host.flows(store).with_max_runs(self.max_runs).with_max_waiting(self.max_waiting);
        if let Some(bytes) = self.max_memory {
            flows = flows.with_max_memory(bytes);
        }
        if let Some(age) = self.retain {
            flows = flows.with_retention(age);
        }
        let mut server = setup.server(flows).map_err(|error| CliError::Usage(error.to_string()))?;
        if let Some(bytes) = self.max_body {
            server = server.with_max_body(bytes);
        }
        for origin in &self.allow_origin {
            server = server.with_allowed_origin(origin);
        }
        let server = server.with_request_timeout(self.request_timeout);
        Ok((server.with_respond_within(self.respond_within), made))
    }

    /// Adds the tokens of the environment. If no person has one, it makes one and gives it.
    fn add_tokens(&self, mut setup: Setup) -> (Setup, Option<String>) {
        let shared = variable(SHARED_TOKEN);
        let has_person = shared.is_some() || setup.config().people().next().is_some();
        let made = (!has_person).then(flowgraph_server::random_token);
        if let Some(token) = shared.or(made.clone()) {
            setup = setup.with_token(SHARED_TOKEN, token, Access::shared("api"));
        }
        if let Some(token) = variable(AGENT_TOKEN) {
            setup = setup.with_token(AGENT_TOKEN, token, Access::agent("api", self.agent_level));
        }
        (setup, made)
    }

    /// The flows to deploy by their ids, with the inputs that `--set` gives them.
    fn graphs(&self) -> Result<BTreeMap<String, Graph>, CliError> {
        let mut read = Vec::new();
        for path in &self.flows {
            read.push((path, FlowFile::read(path)?.graph));
        }
        for (name, _) in &self.set {
            if !read.iter().any(|(_, graph)| declares(graph, name)) {
                let fault = format!("no flow that is named here has the input `{name}`");
                return Err(CliError::Usage(fault));
            }
        }
        let mut ids = BTreeSet::new();
        for path in &self.flows {
            if let Some(id) = ids.replace(files::stem(path)) {
                let fault = format!("two files would both be the flow `{id}`; rename one");
                return Err(CliError::Usage(fault));
            }
        }

        let mut graphs = BTreeMap::new();
        for (path, graph) in read {
            let mut options = DeployOptions::new();
            for (name, text) in self.set.iter().filter(|(name, _)| declares(&graph, name)) {
                options = options.set_input(name, input_value(&graph, name, text));
            }
            let graph = options.apply_inputs(graph).inspect_err(|_| note_refusal(path))?;
            graphs.insert(files::stem(path), graph);
        }
        Ok(graphs)
    }

    async fn deploy(&self, flows: &Flows, store: &Database) -> Result<(), CliError> {
        let identities = Identities::new(store, &self.db.db)?;
        let named = self.graphs()?;
        for path in &self.flows {
            let id = files::stem(path);
            let mut options = DeployOptions::new()
                .require_approval(self.require_approval)
                .sub_flows(NamedFirst(named.clone(), Neighbours::of(path)));
            for (id, graph) in &named {
                options = options.alongside(id, graph.clone());
            }
            if let Some(identity) = identities.of_served(path, &named[&id], flows).await? {
                options = options.identity(identity);
            }
            let deployed = person(flows).deploy(&id, named[&id].clone(), options).await;
            let flow = deployed.inspect_err(|_| note_refusal(path))?;
            note(row(flows, &flow).await?.1);
            if flow.graph != named[&id] {
                note(format_args!(
                    "  it was changed since its file was deployed, and stays so until the file \
                     changes; see `flowgraph history {id}`"
                ));
            }
            if !flow.enabled {
                note(format_args!(
                    "  it was disabled or deleted since it was deployed; see `flowgraph enable {id}`"
                ));
            } else if flow.graph.triggers().all(|it| matches!(it.on().as_str(), "manual" | "flow"))
            {
                note(
                    "  it starts only through the API; for /hooks, give its trigger `on: webhook`",
                );
            }
        }
        Ok(())
    }
}

fn declares(graph: &Graph, input: &str) -> bool {
    graph.as_object()["inputs"].get(input).is_some()
}

fn note_refusal(path: &Path) {
    note(format_args!("{} cannot be deployed", path.display()));
}

/// A sub-flow that is deployed itself keeps what `--set` gives it.
struct NamedFirst(BTreeMap<String, Graph>, Neighbours);

impl flowgraph::capability::FlowResolver for NamedFirst {
    fn resolve(&self, id: &str) -> Option<Graph> {
        self.0.get(id).cloned().or_else(|| self.1.resolve(id))
    }
}
