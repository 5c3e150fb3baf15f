//! What is printed for people. Only the program says where a row ends, and data never does.

use flowgraph::{Diagnostic, Value};
use flowgraph_connect::terminal::printable_line;
use flowgraph_exec::mock::DryRun;
use flowgraph_ops::{Conflict, Diff};
use std::fmt::Display;

/// Something to print. A text is one row, whatever it holds.
pub(crate) trait Rows: Sized {
    fn rows(self) -> Vec<String>;

    /// The rows, each with its line break, and with all spelt out that would steer a terminal.
    fn printed(self) -> String {
        self.rows().iter().map(|row| printable_line(row) + "\n").collect()
    }
}

macro_rules! one_row {
    ($($type:ty),*) => {
        $(impl Rows for $type {
            fn rows(self) -> Vec<String> {
                vec![self.to_string()]
            }
        })*
    };
}

one_row!(&str, String, std::fmt::Arguments<'_>, Diagnostic, &Diagnostic, &Conflict);

impl Rows for Vec<String> {
    fn rows(self) -> Vec<String> {
        self
    }
}

/// A diff breaks its own lines, and spells out those of the flow.
impl Rows for &Diff {
    fn rows(self) -> Vec<String> {
        self.to_string().lines().map(Into::into).collect()
    }
}

impl Rows for Diff {
    fn rows(self) -> Vec<String> {
        Rows::rows(&self)
    }
}

impl Rows for DryRun {
    fn rows(mut self) -> Vec<String> {
        let remarks =
            [&mut self.faults, &mut self.risks, &mut self.null_bindings, &mut self.unverifiable];
        let texts = remarks.into_iter().flatten().flat_map(|it| {
            it.when.iter_mut().chain(&mut it.field).chain(&mut it.error).chain([&mut it.node])
        });
        let nodes = self.writes.iter_mut().map(|write| &mut write.node);
        for text in texts.chain(nodes).chain(&mut self.coverage.missed) {
            *text = printable_line(text);
        }
        self.to_string().lines().map(Into::into).collect()
    }
}

/// An error `{code, node, message}`, as a part of a row. It may have no node.
pub(crate) fn listed_error_text(error: &Value) -> String {
    let [code, node, message] =
        ["code", "node", "message"].map(|key| error[key].as_str().unwrap_or_default());
    let at = if node.is_empty() { "" } else { " at " };
    format!("error[{code}]{at}{node}: {message}")
}

/// A text that is easier to read with its line breaks. Its later lines are marked, so that none can
/// pass for an entry.
pub(crate) fn passage(text: impl Display) -> Vec<String> {
    let text = text.to_string();
    let mut lines = text.trim_end().lines();
    let first = lines.next().map(String::from);
    first.into_iter().chain(lines.map(marked)).collect()
}

/// A text of which each line is marked as data.
pub(crate) fn quotation(text: impl Display) -> Vec<String> {
    text.to_string().lines().map(marked).collect()
}

fn marked(line: &str) -> String {
    format!("      | {line}")
}
