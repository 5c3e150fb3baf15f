use crate::error::CliError;
use crate::output::{Exit, Output};
use crate::temporal::TemporalArgs;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("temporal", |arg| arg.required(true)), mut_arg("heartbeat_timeout", |arg| arg.hide(true)))]
pub(crate) struct Args {
    #[command(flatten)]
    temporal: TemporalArgs,
    /// The SQLite file or postgres:// URL that all clients and workers share
    #[arg(long, value_name = "FILE|URL")]
    db: Option<PathBuf>,
    /// Set up connections, models, MCP servers and code from this TOML file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Let HTTP requests reach this loopback or private host, given as HOST or HOST:PORT
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// The most calls at work at once
    #[arg(long, value_name = "CALLS", default_value = "200")]
    max_calls: std::num::NonZero<usize>,
}

impl Args {
    #[cfg(feature = "temporal")]
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        use flowgraph::{Value, value};

        flowgraph_server::raise_open_files_limit();
        let store = crate::storage::open_or_create(self.db.as_deref()).await?;
        let engine =
            crate::host::equipped(store.as_ref(), self.config.as_deref(), &self.allow_host, None)
                .await?;
        let settings = self.temporal.settings(&Value::Null);
        let temporal = crate::temporal::connect(&settings, store.as_ref()).await?;
        let options = flowgraph_temporal::WorkerOptions::new().calls(self.max_calls.get());
        let (stop, worker) = (crate::driving::terminated(), temporal.worker(engine, options)?);
        let queue = settings["task_queue"].as_str().unwrap_or("flowgraph");
        output.result(value!({"task_queue": queue}), format!("working on the task queue {queue}"));
        worker.run_until(stop).await?;
        Ok(Exit::Done)
    }

    #[cfg(not(feature = "temporal"))]
    pub(crate) async fn execute(self, _: Output) -> Result<Exit, CliError> {
        Err(crate::temporal::lacking())
    }
}
