use crate::driving::TraceArgs;
use crate::error::CliError;
use crate::host::HostArgs;
use crate::output::{Exit, Output, note};
use crate::service::{follow, person};
use crate::settled::Settled;
use crate::storage::RunDbArgs;
use flowgraph::capability::Answer;
use flowgraph::messages::listing;
use flowgraph::{Limits, Value, read_document, value};
use flowgraph_connect::terminal::user_name;
use flowgraph_exec::AnswerError;
use flowgraph_host::Flows;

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
        let engine = &host.engine;
        if let Some(store) = &store {
            let flows = host.clone().flows(store.clone());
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
        let (run, trace) = (&self.run, &self.trace);
        Settled { what: "answer", run, host: &host, store: store.as_ref(), trace, output }
            .go_on()
            .await
    }

    async fn confirm(self, flows: &Flows, output: Output) -> Result<Exit, CliError> {
        let Some(run) = person(flows).answer(&self.run, &self.request, self.answer).await? else {
            output.result(value!({"run_id": self.run, "status": "rejected"}), "nothing was run");
            return Ok(Exit::Faulty);
        };
        follow(flows, run, self.trace.wanted(output), output).await
    }
}
