use crate::error::CliError;
use crate::files::{self, Neighbours};
use crate::flow_file::FlowFile;
use crate::host::{DbArgs, HostArgs};
use crate::output::{Exit, Output, log, note};
use crate::service::{person, row};
use crate::starting::{assignment, duration, input_value};
use flowgraph::{Value, value};
use flowgraph_connect::config::Config;
use flowgraph_host::{DeployOptions, Flows, Level};
use flowgraph_server::{Access, Server};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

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
    /// The most bytes of a request's body
    #[arg(long, value_name = "BYTES", default_value_t = 2 << 20)]
    max_body: usize,
    /// The most runs in flight
    #[arg(long, value_name = "RUNS", default_value_t = 1000)]
    max_runs: usize,
    /// How long a webhook waits for a `respond` node
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    respond_within: Duration,
    /// Log the end of each run too
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    db: DbArgs,
    #[command(flatten)]
    host: HostArgs,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        log(if self.verbose { tracing::Level::INFO } else { tracing::Level::WARN });
        let (server, config) = self.server().await?;
        let (server, made) = self.add_tokens(server, &config)?;

        let unusable =
            |error| CliError::Usage(format!("cannot listen on {}: {error}", self.listen));
        let listener = tokio::net::TcpListener::bind(&self.listen).await.map_err(unusable)?;
        self.deploy(server.flows()).await?;
        let (stop, url) = (
            crate::driving::terminated(),
            format!("http://{}", listener.local_addr().map_err(unusable)?),
        );
        let hint = made
            .iter()
            .map(|token| format!("\nAPI token, until it stops: {token}"))
            .collect::<String>();
        output.result(value!({"url": url, "token": made}), format!("listening on {url}{hint}"));
        server.serve(listener, stop).await.map_err(unusable)?;
        Ok(Exit::Done)
    }

    /// Adds the tokens of the environment. If no person has one, it makes one and gives it.
    fn add_tokens(
        &self,
        mut server: Server,
        config: &Config,
    ) -> Result<(Server, Option<String>), CliError> {
        let shared = variable("FLOWGRAPH_TOKEN");
        let agents = variable("FLOWGRAPH_AGENT_TOKEN");
        let mut owners = HashMap::new();
        let people =
            config.people().map(|(name, it)| (format!("the token of `{name}`"), it.expose()));
        let variables = [("FLOWGRAPH_TOKEN", &shared), ("FLOWGRAPH_AGENT_TOKEN", &agents)];
        let variables =
            variables.into_iter().filter_map(|(name, it)| Some((name.into(), it.as_deref()?)));
        for (owner, token) in people.chain(variables) {
            if let Some(other) = owners.insert(token.trim(), owner.clone()) {
                return Err(CliError::Usage(format!("{owner} must differ from {other}")));
            }
        }

        let has_person = shared.is_some() || config.people().next().is_some();
        let made = (!has_person).then(flowgraph_server::random_token);
        if let Some(token) = shared.or(made.clone()) {
            server = server.with_token(token, Access::shared("api"));
        }
        if let Some(token) = agents {
            server = server.with_token(token, Access::agent("api", self.agent_level));
        }
        Ok((server, made))
    }

    async fn server(&self) -> Result<(Server, Config), CliError> {
        let store = self.db.open_or_create().await?;
        // Approvals go to Slack and the API, so nothing may prompt.
        let host = self.host.host(Some(&store), &Value::Null, Output { json: true }).await?;
        let (file, mocked) =
            (host.settings["config"].as_str().map(Path::new), host.engine.is_mocked());
        let config =
            file.map(|path| crate::config::read(path, mocked)).transpose()?.unwrap_or_default();
        let mut flows = host.flows(store).with_max_runs(self.max_runs);
        for (name, secret) in config.webhooks() {
            flows = flows.with_webhook_secret(name, secret.expose());
        }
        let server = Server::new(flows)
            .with_max_body(self.max_body)
            .with_respond_within(self.respond_within);
        let server = if mocked {
            with_people(server, &config)?
        } else {
            server.with_config(&config).map_err(|error| CliError::Usage(error.to_string()))?
        };
        Ok((server, config))
    }

    async fn deploy(&self, flows: &Flows) -> Result<(), CliError> {
        let all = self
            .flows
            .iter()
            .map(|path| Ok((path, files::stem(path), FlowFile::read(path)?.graph)));
        let all = all.collect::<Result<Vec<_>, CliError>>()?;
        let declares =
            |graph: &flowgraph::Graph, name: &str| graph.as_object()["inputs"].get(name).is_some();
        if let Some((name, _)) =
            self.set.iter().find(|(name, _)| !all.iter().any(|it| declares(&it.2, name)))
        {
            return Err(CliError::Usage(format!(
                "no flow that is named here has the input `{name}`"
            )));
        } else if let Some((_, (_, id, _))) =
            all.iter().enumerate().find(|(at, it)| all[..*at].iter().any(|other| other.1 == it.1))
        {
            return Err(CliError::Usage(format!(
                "two files would both be the flow `{id}`; rename one"
            )));
        }
        let mut named = BTreeMap::new();
        for (path, id, graph) in &all {
            let given = self.set.iter().filter(|(name, _)| declares(graph, name));
            let options = given.fold(DeployOptions::new(), |all, (name, text)| {
                all.set_input(name, input_value(graph, name, text))
            });
            let refused = |_: &_| note(format_args!("{} cannot be deployed", path.display()));
            named.insert(id.clone(), options.apply_inputs(graph.clone()).inspect_err(refused)?);
        }
        for (path, id, _) in all {
            let (graph, sub_flows) =
                (named[&id].clone(), NamedFirst(named.clone(), Neighbours::of(path)));
            let options =
                DeployOptions::new().require_approval(self.require_approval).sub_flows(sub_flows);
            let options =
                named.iter().fold(options, |all, (id, graph)| all.alongside(id, graph.clone()));
            let deployed = person(flows).deploy(&id, graph, options).await;
            let flow = deployed
                .inspect_err(|_| note(format_args!("{} cannot be deployed", path.display())))?;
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

/// With mocks, a variable that is not set stays as it is written, and anyone could guess that token.
fn with_people(mut server: Server, config: &Config) -> Result<Server, CliError> {
    for (name, token) in config.people() {
        if token.expose().contains("${") {
            let advice = format!("set the variable that has the token of `{name}`");
            return Err(CliError::Usage(advice));
        }
        server = server.with_token(token.clone(), Access::person(name));
    }
    Ok(server)
}

/// A sub-flow that is deployed itself keeps what `--set` gives it.
struct NamedFirst(BTreeMap<String, flowgraph::Graph>, Neighbours);

impl flowgraph::capability::FlowResolver for NamedFirst {
    fn resolve(&self, id: &str) -> Option<flowgraph::Graph> {
        self.0.get(id).cloned().or_else(|| self.1.resolve(id))
    }
}
