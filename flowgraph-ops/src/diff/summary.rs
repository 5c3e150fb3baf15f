//! A diff as a person reads it. Only the line of a change starts at the margin, and each line of a
//! value comes behind a sign, so no text in a flow can pass for another change.

use crate::Ops;
use flowgraph::{Graph, Value};
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};
use std::fmt;

/// The most bytes of a value that share a line with other things.
const SHORT: usize = 80;
/// The unchanged lines of a text that are shown around a changed one.
const CONTEXT: usize = 1;
const INDENT: &str = "    ";

/// One change. Its detail is worked out only if it is printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) line: String,
    pub(super) detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    None,
    /// What was there and what is, if anything.
    Values(Option<Value>, Option<Value>),
    Graphs(Graph, Graph),
}

impl Entry {
    pub(super) fn print(&self, f: &mut fmt::Formatter<'_>, ops: &Ops) -> fmt::Result {
        writeln!(f, "{}", visible(&self.line))?;
        match &self.detail {
            Detail::None => Ok(()),
            Detail::Values(Some(Value::String(old)), Some(Value::String(new))) => {
                print_texts(f, old, new)
            }
            Detail::Values(old, new) => print_values(f, old.as_ref(), new.as_ref()),
            Detail::Graphs(old, new) => {
                let inner = ops.diff(old, new).to_string();
                inner.lines().try_for_each(|line| writeln!(f, "{INDENT}{line}"))
            }
        }
    }
}

fn print_line(f: &mut fmt::Formatter<'_>, tag: ChangeTag, line: &str) -> fmt::Result {
    writeln!(f, "{INDENT}{tag} {}", visible(line))
}

/// Each changed line, under the number that its first line of context has in the new text.
fn print_texts(f: &mut fmt::Formatter<'_>, old: &str, new: &str) -> fmt::Result {
    let old: Vec<_> = old.split('\n').collect();
    let new: Vec<_> = new.split('\n').collect();
    for group in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT) {
        if let Some(first) = group.first().filter(|_| old.len() > 1 || new.len() > 1) {
            writeln!(f, "{INDENT}@ line {}", first.new_range().start + 1)?;
        }
        for change in group.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            print_line(f, change.tag(), change.value())?;
        }
    }
    Ok(())
}

/// All of both values, since a line of one means little without the keys above it.
fn print_values(
    f: &mut fmt::Formatter<'_>,
    old: Option<&Value>,
    new: Option<&Value>,
) -> fmt::Result {
    let [old, new] = [old, new].map(|value| {
        let mut lines = Vec::new();
        if let Some(value) = value {
            unfold(value, "", &mut lines);
        }
        lines
    });
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        for change in op.iter_changes(&old, &new) {
            print_line(f, change.tag(), &change.value())?;
        }
    }
    Ok(())
}

/// The value as JSON, if it is short and has no text of several lines.
pub(super) fn short(value: &Value) -> Option<String> {
    fn is_one_line(value: &Value) -> bool {
        !value.as_str().is_some_and(|text| text.contains('\n'))
            && value.elements().iter().all(is_one_line)
            && value.members().all(|(_, member)| is_one_line(member))
    }
    // A value's size counts its bytes in memory, and tells at once if it is far too long.
    let may_fit = value.size() <= 64 * SHORT as u64 && is_one_line(value);
    may_fit.then(|| value.to_string()).filter(|json| json.len() <= SHORT)
}

/// Adds a line for each member or element of a value, or for each line of a text.
fn unfold(value: &Value, indent: &str, lines: &mut Vec<String>) {
    match value {
        Value::String(text) => {
            lines.extend(text.split('\n').map(|line| format!("{indent}| {line}")))
        }
        Value::Array(elements) if !elements.is_empty() => {
            for (at, element) in elements.iter().enumerate() {
                unfold_part(&format!("[{at}]"), element, indent, lines);
            }
        }
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members.iter() {
                let is_plain = key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
                let label = if is_plain { key.to_string() } else { Value::from(key).to_string() };
                unfold_part(&label, member, indent, lines);
            }
        }
        _ => lines.push(format!("{indent}{value}")),
    }
}

fn unfold_part(label: &str, value: &Value, indent: &str, lines: &mut Vec<String>) {
    if let Some(json) = short(value) {
        lines.push(format!("{indent}{label}: {json}"));
    } else {
        lines.push(format!("{indent}{label}:"));
        unfold(value, &format!("{indent}  "), lines);
    }
}

/// One line, with each character spelt out that would break it, steer a terminal or not be seen.
pub(super) fn visible(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for c in line.chars() {
        let is_unseen = matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}' | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e0fff}');
        if is_unseen || (c.is_control() && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
