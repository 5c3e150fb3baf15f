use crate::driving::report;
use crate::error::CliError;
use crate::output::{Exit, Output, note, say, seconds, tell, to_value};
use crate::page::{self, fate, given};
use crate::progress::items;
use crate::rows::{passage, quotation};
use crate::storage::RunDbArgs;
use crate::temporal::TemporalArgs;
use flowgraph::{Value, value};
use flowgraph_exec::mock::Case;
use flowgraph_exec::{Engine, RequestRecord, Step};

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
    /// Print only the outcome, for which a run that has ended is not replayed
    #[arg(long, conflicts_with_all = ["html", "case"])]
    no_trace: bool,
    #[command(flatten)]
    db: RunDbArgs,
    #[command(flatten)]
    temporal: TemporalArgs,
}

impl Args {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let engine = self.temporal.engine(self.db.open().await?.as_ref(), &Value::Null).await?;
        if self.no_trace {
            report(&engine.outcome(&self.run).await?, output);
            return Ok(Exit::Done);
        }
        if self.case {
            let case = engine.record_case(&self.run).await?;
            say(format_args!("{case:#}"));
            let checked = match Case::try_from(&case) {
                Ok(case) => {
                    case.check(&Engine::new()).await.map_err(|mismatch| mismatch.to_string())
                }
                Err(error) => Err(error.to_string()),
            };
            if let Err(fault) = &checked {
                note("the case does not pass as it stands:");
                note(quotation(fault));
            }
            return Ok(Exit::faulty_if(checked.is_err()));
        }
        let history = engine.history(&self.run).await?;
        match (self.html, output.json) {
            (true, true) => say(value!({"html": page::of(&history)})),
            (true, false) => say(page::of(&history)),
            (false, true) => say(to_value(&history)),
            (false, false) => {
                history.steps().iter().for_each(print_step);
                history.requests().iter().for_each(print_request);
                report(history.outcome(), output);
            }
        }
        Ok(Exit::Done)
    }
}

/// Prints a text in full.
fn whole(label: &str, text: &str) {
    tell(passage(format_args!("    {label}: {text}")));
}

/// Prints the beginning of a text.
fn line(label: &str, text: String) {
    match text.char_indices().nth(WIDTH) {
        Some((end, _)) => whole(label, &format!("{}…", &text[..end])),
        None => whole(label, &text),
    }
}

fn print_request(record: &RequestRecord) {
    let request = record.request();
    tell(format!("{} {}  {}", request.kind().as_str(), request.id(), fate(record)));
    whole("asked", request.message());
    if !request.subject().is_null() {
        line("about", request.subject().to_string());
    }
    if let Some(by) = record.by() {
        whole("by", by);
    }
    if let Some(comment) = record.comment() {
        whole("comment", comment);
    }
    if let Some((label, value)) = given(record) {
        whole(label, &value.to_string());
    }
}

fn print_step(step: &Step) {
    tell(format_args!(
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
        if let Some(model) = call.answered_by() {
            whole("answered by", model);
        }
    }
    if let Some(error) = step.error() {
        let label = match step.failed_items() {
            0 => "failed".into(),
            count => format!("failed for {}", items(count)),
        };
        line(&label, error.to_string());
    }
    step.ports().iter().for_each(|(port, items)| line(port, items.to_string()));
}
