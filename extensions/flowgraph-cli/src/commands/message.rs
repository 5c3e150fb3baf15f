use crate::error::CliError;
use crate::host::DbArgs;
use crate::output::{Exit, Output, note, say};
use flowgraph::value;
use flowgraph_exec::Engine;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id
    run: String,
    /// The id of an `agent` node, or the address of one conversation, such as help.2
    agent: String,
    /// What to tell it
    text: String,
    #[command(flatten)]
    db: DbArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let engine = Engine::new().with_store(self.db.open().await?);
        engine.message(&self.run, &self.agent, &self.text).await?;
        if output.json {
            say(value!({"run_id": self.run, "agent": self.agent}));
        } else {
            note(format_args!("`{}` gets the message with its next turn", self.agent));
        }
        Ok(Exit::Done)
    }
}
