//! Going on with a run that has been given what it waited for.

use crate::driving::{TraceArgs, drive, report};
use crate::error::CliError;
use crate::host::Host;
use crate::output::{Exit, Output, note};
use flowgraph_exec::{Status, StoredRunError};
use flowgraph_store::{Database, RunStore, StoreError};
use std::time::Duration;

/// A driver that was about to rest when the answer came has not seen it, and lets go within this.
const PATIENCE: (u32, Duration) = (10, Duration::from_millis(100));

pub(crate) struct Settled<'a> {
    /// What the run has been given, such as `answer`.
    pub(crate) what: &'a str,
    pub(crate) run: &'a str,
    pub(crate) host: &'a Host,
    pub(crate) store: Option<&'a Database>,
    pub(crate) trace: &'a TraceArgs,
    pub(crate) output: Output,
}

impl Settled<'_> {
    pub(crate) async fn go_on(&self) -> Result<Exit, CliError> {
        let Self { what, run, host, store, trace, output } = *self;
        let is_remote = !host.settings["temporal"].is_null();
        for _ in 0..PATIENCE.0 {
            // To resume a run that another process has just driven to a failure would retry that.
            let has_ended = match store {
                Some(store) => store.run(run).await?.status.has_ended(),
                None => host.engine.outcome(run).await?.status() != Status::Waiting,
            };
            if has_ended {
                return self.report().await;
            }
            match host.engine.resume(run, trace.options(output).unattended(is_remote)).await {
                Err(StoredRunError::Ended) => {}
                Err(StoredRunError::Store(StoreError::Leased)) => {
                    tokio::time::sleep(PATIENCE.1).await
                }
                Err(StoredRunError::Start(lack)) => {
                    note(format_args!(
                        "the {what} stands, and the run's own host goes on with it: {lack}"
                    ));
                    return self.report().await;
                }
                run => {
                    let run = run.inspect_err(|_| note(format_args!("the {what} stands")))?;
                    return Ok(drive(run, true, output).await);
                }
            }
        }
        note(format_args!("the {what} stands; another process is driving the run"));
        self.report().await
    }

    /// How the run stands in the store. Only a trace takes its whole journal.
    async fn report(&self) -> Result<Exit, CliError> {
        let (engine, output) = (&self.host.engine, self.output);
        Ok(if self.trace.wanted(output) {
            report(engine.history(self.run).await?.outcome(), output)
        } else {
            report(&engine.outcome(self.run).await?, output)
        })
    }
}
