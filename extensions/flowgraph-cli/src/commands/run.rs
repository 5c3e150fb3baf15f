use crate::config;
use crate::driving::{TraceArgs, drive};
use crate::error::CliError;
use crate::files::Neighbours;
use crate::flow_file::FlowFile;
use crate::host::{Host, HostArgs};
use crate::output::{Exit, Output};
use crate::starting::{StartArgs, assignment, items};
use flowgraph::{Graph, Schedule, Value};
use flowgraph_exec::{Engine, Flow, RunOptions, StartError};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The flow, as JSON or YAML
    flow: PathBuf,
    #[command(flatten)]
    start: StartArgs,
    /// eager, layered or sequential [default: the flow's own]
    #[arg(long, value_parser = schedule)]
    schedule: Option<Schedule>,
    /// The most calls in flight at once
    #[arg(long, value_name = "CALLS")]
    concurrency: Option<std::num::NonZero<usize>>,
    /// Keep the run in this SQLite file or postgres:// URL, so that it can be resumed
    #[arg(long, value_name = "FILE|URL")]
    db: Option<PathBuf>,
    /// Name the run. If a stored run has that name, it goes on
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Run one node alone
    #[arg(long, value_name = "NODE", conflicts_with_all = ["from", "to"])]
    only: Option<String>,
    /// Run only this node and what lies downstream
    #[arg(long, value_name = "NODE")]
    from: Option<String>,
    /// Run only this node and what lies upstream
    #[arg(long, value_name = "NODE")]
    to: Option<String>,
    /// Make a node emit the item or items in a file in place of running
    #[arg(long, value_name = "NODE=FILE", value_parser = assignment)]
    pin: Vec<(String, String)>,
    /// If the run completes, ask a model what would improve the flow
    #[arg(long, conflicts_with = "no_trace")]
    review: bool,
    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    host: HostArgs,
}

fn schedule(text: &str) -> Result<Schedule, &'static str> {
    Schedule::parse(text).ok_or("the schedules are eager, layered and sequential")
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let file = FlowFile::read(&self.flow)?;
        let options = self.options(&file.graph)?.trace(self.trace.wanted(output) || self.review);
        let store = crate::host::open_or_create(self.db.as_deref()).await?;
        let lasts = store.is_some() || self.host.temporal.is_given();
        if let Some(id) = self.run_id.as_ref().filter(|_| lasts) {
            match self.host.host_of(store.as_ref(), id, output).await {
                Err(error) if error.code() == "unknown_run" => {}
                Ok(_) if self.review => {
                    let advice =
                        format!("the run exists; resume it, then use `flowgraph review {id}`");
                    return Err(CliError::Usage(advice));
                }
                host => {
                    return Ok(drive(
                        host?.engine.resume(id, self.trace.options(output)).await?,
                        true,
                        output,
                    )
                    .await);
                }
            }
        }
        let Host { engine, settings } =
            self.host.host(store.as_ref(), &Value::Null, output).await?;
        let engine = engine.with_resolver(Neighbours::of(&self.flow));
        let flow = compile(&engine, &settings, &file, output)?;
        let run = engine.run(&flow, options.metadata(settings))?;
        if self.review {
            return Ok(super::review::drive(&engine, &file.graph, run, lasts, output).await);
        }
        Ok(drive(run, lasts, output).await)
    }

    fn options(&self, graph: &Graph) -> Result<RunOptions, CliError> {
        let mut options = RunOptions::from(self.start.options(graph)?);
        for (node, path) in &self.pin {
            options = options.pin(node, items(path.as_ref())?);
        }
        let stem = self.flow.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        options =
            stem.filter(|_| graph.name().is_none()).into_iter().fold(options, RunOptions::flow_id);
        options = self.schedule.into_iter().fold(options, RunOptions::schedule);
        options =
            self.concurrency.map(usize::from).into_iter().fold(options, RunOptions::concurrency);
        options = self.run_id.iter().fold(options, RunOptions::run_id);
        options = self.only.iter().fold(options, RunOptions::only);
        options = self.from.iter().fold(options, RunOptions::start_at);
        Ok(self.to.iter().fold(options, RunOptions::end_at))
    }
}

pub(super) fn compile(
    engine: &Engine,
    settings: &Value,
    file: &FlowFile,
    output: Output,
) -> Result<Flow, StartError> {
    let flow = file.compile(engine, output)?;
    if settings["mocks"].is_null() {
        config::check_connections(engine, &file.graph)?;
    }
    Ok(flow)
}
