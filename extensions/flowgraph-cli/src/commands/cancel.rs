use crate::error::CliError;
use crate::host::DbArgs;
use crate::output::{Exit, Output, note, say, to_value};
use crate::service::person;
use flowgraph::value;
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_store::RunStatus;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id
    run: String,
    #[command(flatten)]
    db: DbArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        let flows = Flows::new(Engine::new().with_claims(store.clone()), store);
        let status = person(&flows).cancel(&self.run).await.map_err(CliError::of_run)?;
        // A run that has not ended is driven by another process, which is about to see the cancel.
        let word = if status.has_ended() { to_value(&status) } else { "cancelling".into() };
        if output.json {
            say(value!({"run_id": self.run, "status": word}));
        } else {
            note(format_args!("run {} is {}", self.run, word.as_str().unwrap_or_default()));
        }
        Ok(Exit::faulty_if(status.has_ended() && status != RunStatus::Cancelled))
    }
}
