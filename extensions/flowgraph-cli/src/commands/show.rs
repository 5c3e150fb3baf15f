use crate::driving::report;
use crate::error::CliError;
use crate::host::RunDbArgs;
use crate::output::{Exit, Output, note, say, seconds, to_value};
use crate::page;
use crate::temporal::TemporalArgs;
use flowgraph::{Value, value};
use flowgraph_connect::terminal::printable;
use flowgraph_exec::mock::Case;
use flowgraph_exec::{Engine, Step};

/// The most characters of a value on one line.
const WIDTH: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's id
    run: String,
    /// Print one self-contained page: the graph, a timeline, and each node's data
    #[arg(long)]
    html: bool,
    /// Print the run as a case for `flowgraph test`
    #[arg(long, conflicts_with = "html")]
    case: bool,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    temporal: TemporalArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let engine = self.temporal.engine(self.db.open().await?.as_ref(), &Value::Null).await?;
        if self.case {
            let case = engine.record_case(&self.run).await?;
            say(format_args!("{case:#}"));
            let checked = match Case::try_from(&case) {
                Ok(case) => {
                    case.check(&Engine::new()).await.map_err(|mismatch| mismatch.to_string())
                }
                Err(error) => Err(error.to_string()),
            };
            checked.as_ref().err().iter().for_each(|fault| {
                note(format_args!("the case does not pass as it stands:\n{fault}"))
            });
            return Ok(Exit::faulty_if(checked.is_err()));
        }
        let history = engine.history(&self.run).await?;
        match (self.html, output.json) {
            (true, true) => say(value!({"html": page::of(&history)})),
            (true, false) => say(page::of(&history)),
            (false, true) => say(to_value(&history)),
            (false, false) => {
                history.steps().iter().for_each(print);
                report(history.outcome(), output);
            }
        }
        Ok(Exit::Done)
    }
}

fn print(step: &Step) {
    let line = |label: &str, text: String| {
        let cut = if text.chars().nth(WIDTH).is_some() { "…" } else { "" };
        say(printable(&format!(
            "    {label}: {}{cut}",
            text.chars().take(WIDTH).collect::<String>()
        )));
    };
    say(format_args!(
        "{}  {}  at {}",
        step.place().address(),
        step.status().as_str(),
        seconds(step.started())
    ));
    step.config()
        .iter()
        .filter(|binding| binding.value().is_null())
        .for_each(|binding| line(binding.field(), "null".into()));
    for call in step.attempts() {
        let result = call.result().map_or("no result".into(), |result| {
            result.map_or_else(ToString::to_string, Value::to_string)
        });
        line(&format!("attempt {}", call.attempt()), result);
    }
    step.ports().iter().for_each(|(port, items)| line(port, items.to_string()));
}
