use crate::error::CliError;
use crate::host::DbArgs;
use crate::output::{Exit, Output, note, say, to_value};
use flowgraph::value;
use flowgraph_exec::Engine;
use flowgraph_store::{RunStatus, RunStore};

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
        let engine = Engine::new().with_store(store.clone()).with_claims(store.clone());
        engine.cancel(&self.run).await?;
        let status = store.load(&self.run).await?.0.status;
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
