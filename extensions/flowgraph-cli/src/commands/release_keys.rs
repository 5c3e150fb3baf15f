use crate::error::CliError;
use crate::host::remembered;
use crate::output::{Exit, Output, note, say};
use crate::storage::RunDbArgs;
use crate::temporal::TemporalArgs;
use flowgraph::value;
use flowgraph_exec::KeysToRelease;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id
    run: String,
    /// Also the items that it has written, so that later runs write them again
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    temporal: TemporalArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        // The run's journal may be damaged.
        let settings = remembered(store.as_ref(), &self.temporal, &self.run).await;
        let engine = self.temporal.engine(store.as_ref(), &settings.unwrap_or_default()).await?;
        let (which, items) = match self.all {
            true => (KeysToRelease::All, "all items"),
            false => (KeysToRelease::Unconfirmed, "the items with no confirmed write"),
        };
        engine.release_keys(&self.run, which).await?;
        if output.json {
            say(value!({"run_id": self.run, "all": self.all}));
        } else {
            note(format_args!("later runs get {items} of run {}", self.run));
        }
        Ok(Exit::Done)
    }
}
