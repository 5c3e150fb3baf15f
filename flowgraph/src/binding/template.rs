//! Splitting a string into literal text and jq programs.

use crate::expr::{SyntaxError, SyntaxFault};
use crate::{Object, Value};
use std::ops::Range;

/// What a string in a binding is.
#[derive(Debug, PartialEq, Eq)]
pub enum Syntax {
    /// The string as it stands.
    Plain,
    /// `=` and a program, which starts at byte 1.
    Program,
    /// Text with its escapes removed, and the bytes of each program between.
    Template(Vec<Piece>),
}

/// A part of a template that is not compiled.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece {
    /// Literal text, with its escapes removed.
    Text(String),
    /// The bytes of the string between a `{{` and its `}}`.
    Program(Range<usize>),
}

/// A config value that gives exactly `value`, whatever its strings hold. It is for the fields that
/// take a binding; any other field is a literal as it stands.
///
/// ```
/// use flowgraph::{Node, literal};
///
/// let typed_by_a_user = "={{ inputs.api_key }}";
/// let node = Node::new("echo", "transform").with_config("value", literal(typed_by_a_user));
/// assert_eq!(node.config()["value"], "=={{ inputs.api_key }}");
/// ```
pub fn literal(value: impl Into<Value>) -> Value {
    match value.into() {
        Value::String(text) if text.starts_with('=') => format!("={text}").into(),
        Value::String(text) if text.contains("{{") => text.replace("{{", "\\{{").into(),
        Value::Array(elements) => elements.iter().map(literal).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key, literal(member))).collect::<Object>().into()
        }
        plain => plain,
    }
}

/// Tells what a string in a binding is, without compiling its programs.
pub fn split(source: &str) -> Result<Syntax, SyntaxError> {
    if source.starts_with("==") {
        return Ok(Syntax::Template(vec![Piece::Text(source[1..].into())]));
    } else if source.starts_with('=') {
        return Ok(Syntax::Program);
    } else if !source.contains("{{") {
        return Ok(Syntax::Plain);
    }
    let (mut pieces, mut text, mut at) = (Vec::new(), String::new(), 0);
    while let Some(open) = source[at..].find("{{").map(|offset| at + offset) {
        if let Some(before) = source[at..open].strip_suffix('\\') {
            text.extend([before, "{{"]);
            at = open + 2;
            continue;
        } else if source.len() > crate::Limits::default().expression_size() {
            return Err(SyntaxError {
                fault: SyntaxFault::TooLarge,
                message: "the template is longer than 256 KiB; pass long text as data".into(),
                span: 0..source.len(),
            });
        }
        text.push_str(&source[at..open]);
        let close = part_end(source.as_bytes(), open + 2).ok_or_else(|| SyntaxError {
            fault: SyntaxFault::Malformed,
            message: "this `{{` has no `}}`; close it, or write `\\{{` for literal braces".into(),
            span: open..open + 2,
        })?;
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        pieces.push(Piece::Program(open + 2..close));
        at = close + 2;
    }
    text.push_str(&source[at..]);
    if !text.is_empty() {
        pieces.push(Piece::Text(text));
    }
    Ok(Syntax::Template(pieces))
}

/// The first `}}` from `start` that is outside the program's own braces and strings.
fn part_end(source: &[u8], start: usize) -> Option<usize> {
    // Open brackets, with `"` for a string. An interpolation opens a `(` inside its string.
    let (mut open, mut at) = (Vec::new(), start);
    loop {
        match (open.last(), &source[at..]) {
            (_, []) => return None,
            (Some(b'"'), [b'\\', escaped, ..]) => {
                open.extend((*escaped == b'(').then_some(b'('));
                at += 1;
            }
            (Some(b'"'), [b'"', ..]) | (Some(b'('), [b')', ..]) | (Some(b'{'), [b'}', ..]) => {
                open.pop();
            }
            (Some(b'"'), _) => {}
            (None, [b'}', b'}', ..]) => return Some(at),
            (_, [opener @ (b'"' | b'{'), ..]) | (Some(_), [opener @ b'(', ..]) => {
                open.push(*opener)
            }
            _ => {}
        }
        at += 1;
    }
}
