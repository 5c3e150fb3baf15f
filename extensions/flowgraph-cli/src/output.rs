//! Printing, for people or as one JSON object.

use crate::error::CliError;
use flowgraph::{Value, value};
use flowgraph_connect::terminal::printable;
use flowgraph_exec::{AnswerError, StartError, Status, StoredRunError};
use std::fmt::Display;
use std::io::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Faulty = 1,
    Unusable = 2,
    Waiting = 3,
}

impl Exit {
    pub(crate) fn of(status: Status) -> Self {
        match status {
            Status::Completed => Self::Done,
            Status::Waiting => Self::Waiting,
            _ => Self::Faulty,
        }
    }

    pub(crate) fn faulty_if(faulty: bool) -> Self {
        if faulty { Self::Faulty } else { Self::Done }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

/// Prints to standard output. A reader that has gone away, such as `head`, is no error.
pub(crate) fn say(text: impl Display) {
    writeln!(std::io::stdout().lock(), "{text}").unwrap_or_default();
}

/// Prints to standard error. The text may come from a run's data, so it cannot steer the terminal.
pub(crate) fn note(text: impl Display) {
    writeln!(std::io::stderr().lock(), "{}", printable(text.to_string().trim_end()))
        .unwrap_or_default();
}

pub(crate) fn to_value(data: &impl serde::Serialize) -> Value {
    Value::from_serde(data).unwrap_or_default()
}

impl Output {
    /// Prints one of two forms of a command's result.
    pub(crate) fn result(self, data: Value, text: impl Display) -> Exit {
        match text.to_string().trim_end() {
            _ if self.json => say(data),
            "" => {}
            text => say(printable(text)),
        }
        Exit::Done
    }

    /// A run that cannot start or go on is reported in the form of one that has failed.
    pub(crate) fn error(self, error: &CliError) {
        let invalid = match error {
            CliError::Run(StoredRunError::Start(StartError::InvalidGraph(graph))) => {
                Some(graph.diagnostics())
            }
            _ => None,
        };
        if invalid.is_none() {
            note(format_args!("error[{}]: {error}", error.code()));
        }
        let fault = value!({"code": error.code(), "node": null, "message": error.to_string()});
        match error {
            _ if !self.json => {}
            CliError::Run(_) if error.exit() == Exit::Faulty => say(value!({
                "run_id": null, "status": "failed", "output": [], "nodes": {}, "calls": [], "waiting": [],
                "warnings": [], "error": fault, "elapsed_ms": 0, "diagnostics": invalid.unwrap_or_default(),
            })),
            CliError::Answer(AnswerError::Answered(stood)) => {
                say(value!({"error": fault, "answer": stood}))
            }
            CliError::Flows(error) => say(value!({"error": error.to_value()})),
            _ => say(value!({"error": fault})),
        }
    }
}

/// A span of a run's time, to the millisecond.
pub(crate) fn seconds(span: std::time::Duration) -> String {
    format!("{:.3}s", span.as_secs_f64())
}

/// Logs to standard error. Only the engine's own lines, which hold no data of a run.
pub(crate) fn log(level: tracing::Level) {
    use tracing_subscriber::layer::SubscriberExt;
    // A run's span gives its id to each line about it.
    let own = tracing_subscriber::filter::filter_fn(move |it| {
        let least = if it.is_span() { tracing::Level::INFO } else { level };
        it.target().starts_with("flowgraph") && *it.level() <= least
    });
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(false)
        .with_writer(std::io::stderr);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(own).with(lines))
        .unwrap_or_default();
}
