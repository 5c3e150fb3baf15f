use crate::error::CliError;
use crate::host::DbArgs;
use crate::output::{Exit, Output, note, say};
use flowgraph::value;
use flowgraph_exec::{Engine, Status};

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
        let engine = Engine::new().with_store(store.clone()).with_claims(store);
        engine.cancel(&self.run).await?;
        let status = engine.history(&self.run).await?.outcome().status();
        // A run that still waits is driven by another process, which is about to see the cancel.
        let word = if status == Status::Waiting { "cancelling" } else { status.as_str() };
        if output.json {
            say(value!({"run_id": self.run, "status": word}));
        } else {
            note(format_args!("run {} is {word}", self.run));
        }
        Ok(Exit::faulty_if(!matches!(status, Status::Waiting | Status::Cancelled)))
    }
}
