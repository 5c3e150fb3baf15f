//! The Flows service on a database file, and the person at the terminal.

use crate::driving::{on_interrupt, report};
use crate::error::CliError;
use crate::host::{Host, HostArgs};
use crate::limits;
use crate::output::{Exit, Output, note};
use crate::storage::DbArgs;
use flowgraph::{Object, Value, object};
use flowgraph_host::{Flows, Launched, Person, Saved, Validation};
use flowgraph_store::{Database, SavedFlow};

impl Host {
    pub(crate) fn flows(self, store: Database) -> Flows {
        let flows = Flows::new(self.engine, store).with_metadata(self.settings);
        flows.with_spawner(|run| drop(tokio::spawn(run)))
    }
}

impl HostArgs {
    pub(crate) async fn flows(&self, store: Database, output: Output) -> Result<Flows, CliError> {
        Ok(self.host(Some(&store), &Value::Null, output).await?.flows(store))
    }
}

impl DbArgs {
    /// A service that checks and runs nothing.
    pub(crate) async fn flows(&self) -> Result<Flows, CliError> {
        Ok(Flows::new(limits::engine(), self.open().await?))
    }
}

pub(crate) fn person(flows: &Flows) -> Person {
    flows.person(flowgraph_connect::terminal::user_name())
}

/// A saved flow that a command changes.
#[derive(clap::Args)]
pub(crate) struct FlowArgs {
    /// The flow's id
    flow: String,
    /// Refuse unless the flow has this version, such as the one that you have looked at
    #[arg(long, value_name = "VERSION")]
    expect: Option<u64>,
    #[command(flatten)]
    pub(crate) db: DbArgs,
}

impl FlowArgs {
    pub(crate) async fn target(&self, flows: &Flows) -> Result<(&str, u64), CliError> {
        Ok((&self.flow, self.expect.unwrap_or(flows.flow(&self.flow).await?.version)))
    }
}

pub(crate) async fn row(flows: &Flows, flow: &SavedFlow) -> Result<(Object, String), CliError> {
    let floor = flows.has_approval_floor(&flow.id).await?;
    let data = object! {
        "flow_id" => &flow.id, "name" => &flow.name, "version" => flow.version, "enabled" => flow.enabled,
        "require_approval" => flow.require_approval, "approval_floor" => floor,
    };
    let state = if flow.enabled { "enabled" } else { "disabled" };
    let asks = if floor { ", asks before writes" } else { "" };
    Ok((data, format!("{}  version {}  {state}{asks}  {}", flow.id, flow.version, flow.name)))
}

pub(crate) async fn print(
    flows: &Flows,
    flow: &SavedFlow,
    output: Output,
) -> Result<Exit, CliError> {
    let (data, text) = row(flows, flow).await?;
    Ok(output.result(data.into(), text))
}

pub(crate) async fn print_saved(
    flows: &Flows,
    saved: Saved,
    output: Output,
) -> Result<Exit, CliError> {
    findings(&saved.validation).for_each(note);
    print(flows, &saved.flow, output).await
}

pub(crate) fn findings(validation: &Validation) -> impl Iterator<Item = String> {
    let missing = validation.connections().iter().filter(|it| !it.is_connected());
    let missing = missing.map(|it| format!("to connect: `{}`", it.connection().name()));
    validation.diagnostics().iter().map(ToString::to_string).chain(missing)
}

/// Waits for a run, and reports it as `run` does.
pub(crate) async fn follow(
    flows: &Flows,
    run: Launched,
    with_trace: bool,
    output: Output,
) -> Result<Exit, CliError> {
    let service = flows.clone();
    on_interrupt(true, async move { service.suspend().await });
    let outcome = run.await?;
    let history = if with_trace { flows.history(outcome.run_id()).await.ok() } else { None };
    Ok(report(history.as_ref().map_or(&outcome, |history| history.outcome()), output))
}
