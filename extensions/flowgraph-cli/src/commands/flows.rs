//! What a person does with saved flows.

use crate::error::CliError;
use crate::flow_file::FlowFile;
use crate::host::HostArgs;
use crate::output::{Exit, Output};
use crate::service::{FlowArgs, follow, person, print, print_saved, row};
use crate::starting::StartArgs;
use crate::storage::DbArgs;
use flowgraph::value;
use flowgraph_host::{SaveOptions, Source};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the saved flows
    List(DbArgs),
    /// Save a flow's file in the database
    Save(Save),
    /// Print a saved flow
    Get {
        /// The flow's id
        flow: String,
        #[command(flatten)]
        db: DbArgs,
    },
    /// Run a saved flow
    Start(Start),
    /// Let a saved flow's triggers start runs
    Enable(FlowArgs),
    /// Keep a saved flow's triggers from starting runs
    Disable(FlowArgs),
    /// Say whether a saved flow asks a person before each write
    RequireApproval {
        #[command(flatten)]
        flow: FlowArgs,
        /// true or false
        #[arg(action = clap::ArgAction::Set)]
        required: bool,
    },
    /// List the revisions of a saved flow, newest first
    History {
        /// The flow's id
        flow: String,
        #[command(flatten)]
        db: DbArgs,
    },
    /// Save an earlier revision as the next version
    Rollback {
        #[command(flatten)]
        flow: FlowArgs,
        /// The version to go back to
        #[arg(value_name = "VERSION")]
        to: u64,
        #[command(flatten)]
        host: HostArgs,
    },
    /// Delete a saved flow
    Delete(FlowArgs),
}

impl Command {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let (flows, changed) = match &self {
            Self::List(db) => return list(db, output).await,
            Self::Save(args) => return args.execute(output).await,
            Self::Start(args) => return args.execute(output).await,
            Self::History { flow, db } => return history(flow, db, output).await,
            Self::Get { flow, db } => {
                let flow = db.flows().await?.flow(flow).await?;
                return Ok(output.document(flow.graph.clone().into(), &flow.graph.to_yaml()));
            }
            Self::Rollback { flow, to, host } => {
                let flows = host.flows(flow.db.open().await?, output).await?;
                let (id, version) = flow.target(&flows).await?;
                let saved = person(&flows).rollback(id, version, *to, SaveOptions::new()).await?;
                return print_saved(&flows, saved, output).await;
            }
            Self::Enable(flow)
            | Self::Disable(flow)
            | Self::Delete(flow)
            | Self::RequireApproval { flow, .. } => (flow.db.flows().await?, flow),
        };
        let (person, (id, version)) = (person(&flows), changed.target(&flows).await?);
        let flow = match self {
            Self::Enable(_) => person.enable(id, version).await?,
            Self::Disable(_) => person.disable(id, version).await?,
            Self::RequireApproval { required, .. } => {
                person.set_require_approval(id, version, required).await?
            }
            _ => {
                person.delete(id, version).await?;
                return Ok(output.result(value!({"flow_id": id}), format!("flow {id} is deleted")));
            }
        };
        print(&flows, &flow, output).await
    }
}

async fn list(db: &DbArgs, output: Output) -> Result<Exit, CliError> {
    let (flows, mut rows) = (db.flows().await?, Vec::new());
    for flow in flows.flows().await? {
        rows.push(row(&flows, &flow).await?);
    }
    let (data, lines): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Ok(output.result(value!({"flows": data}), lines))
}

async fn history(flow: &str, db: &DbArgs, output: Output) -> Result<Exit, CliError> {
    let all = db.flows().await?.revisions(flow).await?;
    let rows = all.iter().enumerate().map(|(at, new)| {
        let diff = all.get(at + 1).map(|old| flowgraph_ops::diff(&old.graph, &new.graph).to_string());
        let mut lines = vec![format!("version {}  {}  by {}", new.version, new.at, new.actor)];
        lines.extend(diff.iter().flat_map(|it| it.lines()).map(|it| format!("    {it}")));
        let data = value!({"version": new.version, "name": new.name, "by": new.actor, "at": new.at.to_string(), "diff": diff});
        (data, lines)
    });
    let (data, lines): (Vec<_>, Vec<_>) = rows.unzip();
    Ok(output.result(value!({"revisions": data}), lines.concat()))
}

#[derive(clap::Args)]
pub(crate) struct Save {
    /// The flow, as JSON or YAML
    file: PathBuf,
    /// The flow's id [default: the file's name without its ending]
    #[arg(long)]
    id: Option<String>,
    /// Replace the saved flow, which must have this version
    #[arg(long, value_name = "VERSION")]
    expect: Option<u64>,
    /// Save it also if it does not fit this host's tools and profiles
    #[arg(long)]
    lenient: bool,
    #[command(flatten)]
    db: DbArgs,
    #[command(flatten)]
    host: HostArgs,
}

impl Save {
    async fn execute(&self, output: Output) -> Result<Exit, CliError> {
        let graph = FlowFile::read(&self.file)?.graph;
        let id = self.id.clone().unwrap_or_else(|| crate::files::stem(&self.file));
        let flows = self.host.flows(self.db.open_or_create().await?, output).await?;
        let options = SaveOptions::new().strict(!self.lenient);
        let saved = match (self.expect, flows.flow(&id).await) {
            (Some(version), _) => person(&flows).update(&id, version, graph, options).await?,
            (None, Ok(flow)) => {
                let advice =
                    format!("flow `{id}` exists; to replace it, add --expect {}", flow.version);
                return Err(CliError::Usage(advice));
            }
            (None, Err(_)) => {
                let options = options.name(graph.name().unwrap_or(&id));
                person(&flows).create(graph, options.id(id)).await?
            }
        };
        print_saved(&flows, saved, output).await
    }
}

#[derive(clap::Args)]
pub(crate) struct Start {
    /// The flow's id
    flow: String,
    #[command(flatten)]
    start: StartArgs,
    #[command(flatten)]
    db: DbArgs,
    #[command(flatten)]
    host: HostArgs,
}

impl Start {
    async fn execute(&self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        let host = self.host.host(Some(&store), &flowgraph::Value::Null, output).await?;
        let (engine, flows) = (host.engine.clone(), host.flows(store));
        let flow = flows.flow(&self.flow).await?;
        // The service takes mocks for all its flows, and says itself why one does not compile.
        if engine.is_mocked()
            && let Ok(compiled) = engine.compile_saved(&flow.graph)
        {
            engine.validate_mocks(&compiled)?;
        }
        let options = self.start.options(&flow.graph)?;
        follow(
            &flows,
            person(&flows).run(&Source::Flow(flow.id), options).await?,
            output.json,
            output,
        )
        .await
    }
}
