use crate::driving::TraceArgs;
use crate::error::CliError;
use crate::host::HostArgs;
use crate::output::{Exit, Output, to_value};
use crate::settled::Settled;
use crate::storage::RunDbArgs;
use flowgraph::{Failure, Limits, Value, read_document};
use flowgraph_exec::CompletionStatus;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The call's idempotency key
    key: String,
    /// The call's result
    #[arg(value_name = "RESULT_JSON", value_parser = json, allow_negative_numbers = true)]
    #[arg(required_unless_present = "error", conflicts_with = "error")]
    result: Option<Value>,
    /// Fail the call with this message
    #[arg(long, value_name = "MESSAGE")]
    error: Option<String>,
    /// The code of that failure [default: tool_error]
    #[arg(long, conflicts_with = "result")]
    code: Option<String>,
    /// Let the node's `retry` send the failed call again
    #[arg(long, conflicts_with = "result")]
    retryable: bool,
    /// Say that the failed call may have taken effect all the same
    #[arg(long, conflicts_with = "result")]
    doubtful: bool,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    trace: TraceArgs,
}

fn json(text: &str) -> Result<Value, String> {
    read_document(text.as_bytes(), &Limits::default()).map_err(|error| error.to_string())
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        let finder = self.host.temporal.engine(store.as_ref(), &Value::Null).await?;
        let run = finder.run_of_key(&self.key).await?;
        let host = self.host.host_of(store.as_ref(), &run, output).await?;
        let completion = host.engine.complete(&self.key, self.reply()).await?;
        let (why, exit) = match completion.status() {
            CompletionStatus::Taken => {
                let (store, trace) = (store.as_ref(), &self.trace);
                let settled =
                    Settled { what: "completion", run: &run, host: &host, store, trace, output };
                return settled.go_on().await;
            }
            CompletionStatus::AlreadyCompleted => ("the call was completed already", Exit::Done),
            _ => ("the run does not await this call", Exit::Faulty),
        };
        output.result(to_value(&completion), format_args!("nothing has changed: {why}"));
        Ok(exit)
    }

    fn reply(&self) -> Result<Value, Failure> {
        let Some(message) = &self.error else { return Ok(self.result.clone().into()) };
        let failure = Failure::new(self.code.as_deref().unwrap_or("tool_error"), message.as_str());
        Err(failure.retryable(self.retryable).doubtful(self.doubtful))
    }
}
