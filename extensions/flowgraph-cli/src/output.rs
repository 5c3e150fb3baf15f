//! Printing, for people or as one JSON object.

use crate::error::CliError;
use flowgraph::{Value, value};
use flowgraph_connect::terminal::printable;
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
    pub(crate) fn error(self, error: &CliError) {
        note(format_args!("error: {error}"));
        if self.json {
            say(value!({"error": {"code": error.code(), "message": error.to_string()}}));
        }
    }
}
