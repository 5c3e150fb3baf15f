use crate::bulk::{Bulk, Supply};
use crate::driving::{TraceArgs, drive};
use crate::error::CliError;
use crate::files::Neighbours;
use crate::flow_file::FlowFile;
use crate::host::{Host, HostArgs};
use crate::output::{Exit, Output, say, tell};
use crate::run_filter::{FILTER, FilterArgs};
use crate::storage::RunDbArgs;
use flowgraph::{Value, value};
use flowgraph_exec::{Forecast, Fork};
use flowgraph_host::RunAction;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id. With a filter in its place, each failed run that passes, onto its saved flow
    #[arg(required_unless_present = FILTER, conflicts_with = FILTER)]
    run: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// The edited flow
    #[arg(value_name = "FLOW", required_unless_present = FILTER)]
    file: Option<PathBuf>,
    /// Only say which calls would be reused and which made anew, or which runs pass the filter
    #[arg(long)]
    preview: bool,
    /// Name the new run
    #[arg(long, value_name = "ID", conflicts_with = FILTER)]
    run_id: Option<String>,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    trace: TraceArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let (Some(run), Some(path)) = (&self.run, &self.file) else {
            let (filter, db, supply) = (&self.filter, &self.db, Supply::Host(&self.host));
            let bulk =
                Bulk { action: RunAction::Fork, filter, db, supply, is_preview: self.preview };
            return bulk.execute(output).await;
        };
        let Host { engine, settings } =
            self.host.host_of(self.db.open().await?.as_ref(), run, output).await?;
        let engine = engine.with_resolver(Neighbours::of(path));
        let file = FlowFile::read(path)?;
        engine.find_tools(&file.graph).await;
        let flow = super::run::compile(&engine, &settings, &file, output)?;
        self.host.check_own_mocks(&engine, &flow)?;
        let fork = self
            .run_id
            .iter()
            .fold(engine.fork(run, &flow).await?.metadata(settings), Fork::run_id);
        if !output.json {
            fork.preview().iter().for_each(|forecast| tell(describe(forecast)));
        } else if self.preview {
            say(value!({"preview": fork.preview()}));
        }
        Ok(if self.preview {
            Exit::Done
        } else {
            drive(fork.start(self.trace.options(output)), true, output).await
        })
    }
}

fn describe(forecast: &Forecast) -> String {
    match forecast {
        Forecast::Reuse { address, .. } => format!("reuse  {address}"),
        Forecast::Call { address, request, .. } => {
            format!("call   {address}  {}", Value::from(request.clone()))
        }
        Forecast::Ask { address, subject, .. } => format!("ask    {address}  {subject}"),
        Forecast::Undecided { address, .. } => {
            format!("later  {address}  is reused if its request stays the same")
        }
        other => format!("{other:?}"),
    }
}
