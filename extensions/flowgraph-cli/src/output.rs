//! Printing, for people or as one JSON object.

use crate::error::CliError;
use crate::rows::{Rows, passage};
use flowgraph::{Value, value};
use flowgraph_connect::terminal::printable_json;
use flowgraph_exec::{AnswerError, StartError, Status, StoredRunError};
use std::fmt::Display;
use std::io::{IsTerminal, Write};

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

/// Prints JSON or another document to standard output. It is exact, but for the characters that a
/// terminal there would obey. A reader that has gone away, such as `head`, is no error.
pub(crate) fn say(document: impl Display) {
    let mut stdout = std::io::stdout().lock();
    let written = if stdout.is_terminal() {
        writeln!(stdout, "{}", printable_json(&document.to_string().replace("\r\n", "\n")))
    } else {
        writeln!(stdout, "{document}")
    };
    written.unwrap_or_default();
}

/// Prints what `say(to_value(data))` would, and makes no value of it. An outcome can list thousands
/// of requests.
pub(crate) fn say_json(data: &impl serde::Serialize) {
    say(json_of(data));
}

fn json_of(data: &impl serde::Serialize) -> String {
    let mut json = Vec::new();
    let written = data.serialize(&mut serde_json::Serializer::with_formatter(&mut json, AsValue));
    match written.map(|()| String::from_utf8(json)) {
        // Only a string can have this character, which serde_json does not escape.
        Ok(Ok(json)) if json.contains('\x7f') => json.replace('\x7f', "\\u007f"),
        Ok(Ok(json)) => json,
        _ => Value::Null.to_string(),
    }
}

/// Spells a float as a [`Value`] does.
struct AsValue;

impl serde_json::ser::Formatter for AsValue {
    fn write_f64<W: Write + ?Sized>(&mut self, writer: &mut W, float: f64) -> std::io::Result<()> {
        write!(writer, "{}", Value::from(float))
    }
}

/// Prints rows for people to standard output.
pub(crate) fn tell(rows: impl Rows) {
    std::io::stdout().write_all(rows.printed().as_bytes()).unwrap_or_default();
}

/// Prints rows for people to standard error.
pub(crate) fn note(rows: impl Rows) {
    std::io::stderr().write_all(rows.printed().as_bytes()).unwrap_or_default();
}

pub(crate) fn to_value(data: &impl serde::Serialize) -> Value {
    Value::from_serde(data).unwrap_or_default()
}

impl Output {
    /// Prints one of two forms of a command's result.
    pub(crate) fn result(self, data: Value, rows: impl Rows) -> Exit {
        if self.json {
            say(data)
        } else {
            tell(rows)
        }
        Exit::Done
    }

    /// Prints a result that is a document also without `--json`.
    pub(crate) fn document(self, data: Value, document: &str) -> Exit {
        if self.json {
            say(data)
        } else {
            say(document.trim_end_matches('\n'))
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
            note(passage(format_args!("error[{}]: {error}", error.code())));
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

/// One event of the log, which is one row.
#[derive(Default)]
struct LogRow(Vec<u8>);

impl Write for LogRow {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Drop for LogRow {
    fn drop(&mut self) {
        note(String::from_utf8_lossy(&self.0).trim_end());
    }
}

/// Logs to standard error.
pub(crate) fn log(level: tracing::Level) {
    crate::telemetry::install(level, LogRow::default);
}
