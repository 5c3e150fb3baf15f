use crate::bulk::{Bulk, Supply};
use crate::driving::{TraceArgs, drive};
use crate::error::CliError;
use crate::host::HostArgs;
use crate::output::{Exit, Output, note};
use crate::run_filter::{FILTER, FilterArgs};
use crate::storage::RunDbArgs;
use flowgraph_host::RunAction;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id. With a filter in its place, each failed run that passes
    #[arg(required_unless_present = FILTER, conflicts_with = FILTER)]
    run: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Only list the runs that pass the filter
    #[arg(long, conflicts_with = "run")]
    preview: bool,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    trace: TraceArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        if crate::limits::times_given() > 0 {
            note("a stored run keeps its limits; to go on under others, use `flowgraph fork`");
        }
        let Some(run) = &self.run else {
            let (filter, db, supply) = (&self.filter, &self.db, Supply::Host(&self.host));
            let bulk =
                Bulk { action: RunAction::Resume, filter, db, supply, is_preview: self.preview };
            return bulk.execute(output).await;
        };
        let engine = self.host.host_of(self.db.open().await?.as_ref(), run, output).await?.engine;
        Ok(drive(engine.resume(run, self.trace.options(output)).await?, true, output).await)
    }
}
