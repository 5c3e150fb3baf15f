use crate::driving::{TraceArgs, drive, report};
use crate::error::CliError;
use crate::host::HostArgs;
use crate::output::{Exit, Output, note};
use crate::service::{follow, person};
use crate::storage::RunDbArgs;
use flowgraph::capability::Answer;
use flowgraph::messages::listing;
use flowgraph::{Limits, Value, read_document, value};
use flowgraph_connect::terminal::user_name;
use flowgraph_exec::{AnswerError, Engine, Status, StoredRunError};
use flowgraph_host::Flows;
use flowgraph_store::{RunStore, StoreError};
use std::time::Duration;

/// A driver that was about to rest when the answer came has not seen it, and lets go within this.
const PATIENCE: (u32, Duration) = (10, Duration::from_millis(100));

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id
    run: String,
    /// The request's id
    request: String,
    /// Such as {"approve": true}, {"retry": true} or {"value": 1}. Without "by", it names you
    #[arg(value_name = "ANSWER_JSON", value_parser = answer)]
    answer: Answer,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    trace: TraceArgs,
}

fn answer(text: &str) -> Result<Answer, String> {
    match read_document(text.as_bytes(), &Limits::default()).map_err(|error| error.to_string())? {
        Value::Object(answer) if answer["by"].is_null() => Ok(Answer::from(answer).by(user_name())),
        Value::Object(answer) => Ok(answer.into()),
        _ => Err(r#"an answer is an object, such as {"approve": true}"#.into()),
    }
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let store = self.db.open().await?;
        let host = self.host.host_of(store.as_ref(), &self.run, output).await?;
        let (engine, remote) = (host.engine.clone(), !host.settings["temporal"].is_null());
        if let Some(store) = &store {
            let flows = host.flows(store.clone());
            if flows
                .confirmation(&self.run)
                .await?
                .is_some_and(|it| it.request.id() == self.request)
            {
                return self.confirm(&flows, output).await;
            }
        }
        if let Err(error) = engine.answer(&self.run, &self.request, self.answer.clone()).await {
            if let AnswerError::NotOpen(_) = error
                && let Ok(outcome) = engine.outcome(&self.run).await
                && let open @ [_, ..] = outcome.waiting()
            {
                note(format_args!("the run waits for {}", listing(open.iter().map(|it| it.id()))));
            }
            return Err(error.into());
        }
        for _ in 0..PATIENCE.0 {
            // To resume a run that another process has just driven to a failure would retry that.
            let has_ended = match &store {
                Some(store) => store.run(&self.run).await?.status.has_ended(),
                None => engine.outcome(&self.run).await?.status() != Status::Waiting,
            };
            if has_ended {
                return self.report(&engine, output).await;
            }
            match engine.resume(&self.run, self.trace.options(output).unattended(remote)).await {
                Err(StoredRunError::Ended) => {}
                Err(StoredRunError::Store(StoreError::Leased)) => {
                    tokio::time::sleep(PATIENCE.1).await
                }
                Err(StoredRunError::Start(lack)) => {
                    note(format_args!(
                        "the answer stands, and the run's own host goes on with it: {lack}"
                    ));
                    return self.report(&engine, output).await;
                }
                run => {
                    let run = run.inspect_err(|_| note("the answer stands"))?;
                    return Ok(drive(run, true, output).await);
                }
            }
        }
        note("the answer stands; another process is driving the run");
        self.report(&engine, output).await
    }

    async fn confirm(self, flows: &Flows, output: Output) -> Result<Exit, CliError> {
        let Some(run) = person(flows).answer(&self.run, &self.request, self.answer).await? else {
            output.result(value!({"run_id": self.run, "status": "rejected"}), "nothing was run");
            return Ok(Exit::Faulty);
        };
        follow(flows, run, self.trace.wanted(output), output).await
    }

    /// How the run stands in the store. Only a trace takes its whole journal.
    async fn report(&self, engine: &Engine, output: Output) -> Result<Exit, CliError> {
        Ok(if self.trace.wanted(output) {
            report(engine.history(&self.run).await?.outcome(), output)
        } else {
            report(&engine.outcome(&self.run).await?, output)
        })
    }
}
