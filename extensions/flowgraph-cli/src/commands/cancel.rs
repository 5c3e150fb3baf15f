use crate::bulk::{Bulk, Supply};
use crate::error::CliError;
use crate::host::remembered;
use crate::output::{Exit, Output, note, say, to_value};
use crate::run_filter::{FILTER, FilterArgs};
use crate::service::person;
use crate::storage::RunDbArgs;
use crate::temporal::TemporalArgs;
use flowgraph::{Value, object};
use flowgraph_exec::{Engine, Warning, run_status};
use flowgraph_host::{Flows, RunAction};
use flowgraph_store::RunStatus;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id. With a filter in its place, each run that passes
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
    temporal: TemporalArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let Some(run) = &self.run else {
            let (filter, db, supply) = (&self.filter, &self.db, Supply::Temporal(&self.temporal));
            let bulk =
                Bulk { action: RunAction::Cancel, filter, db, supply, is_preview: self.preview };
            return bulk.execute(output).await;
        };
        let store = self.db.open().await?;
        // A run whose journal cannot be read is still told to stop.
        let settings = remembered(store.as_ref(), &self.temporal, run).await;
        let engine = self.temporal.engine(store.as_ref(), &settings.unwrap_or_default()).await?;
        let status = match store {
            Some(store) => person(&Flows::new(engine.clone(), store))
                .cancel(run)
                .await
                .map_err(CliError::of_run)?,
            None => {
                engine.cancel(run).await?;
                run_status(engine.outcome(run).await?.status())
            }
        };
        // A run that has not ended is driven by another process, which is about to see the cancel.
        let word = if status.has_ended() { to_value(&status) } else { "cancelling".into() };
        let left =
            if status.has_ended() { left_to_a_person(&engine, run).await } else { Vec::new() };
        if output.json {
            let mut report = object! {"run_id" => run, "status" => word};
            report.extend((!left.is_empty()).then(|| ("warnings", to_value(&left))));
            say(Value::from(report));
        } else {
            note(format_args!("run {run} is {}", word.as_str().unwrap_or_default()));
            for warning in &left {
                note(format_args!("warning[{}]: {}", warning.code(), warning.message()));
            }
            if !status.has_ended() {
                note(format_args!(
                    "if it has writes to undo and no server runs it, `flowgraph resume {run}` does that"
                ));
            }
        }
        Ok(Exit::faulty_if(status.has_ended() && status != RunStatus::Cancelled))
    }
}

/// The warnings of a run that has kept dedup keys in doubt, or writes that it should have undone.
async fn left_to_a_person(engine: &Engine, run: &str) -> Vec<Warning> {
    let Ok(outcome) = engine.outcome(run).await else { return Vec::new() };
    let is_left = |warning: &&Warning| ["keys_kept", "not_undone"].contains(&warning.code());
    outcome.warnings().iter().filter(is_left).cloned().collect()
}
