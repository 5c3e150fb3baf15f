//! References in a program that does not compile, found by their spelling alone.

use super::Spans;
use std::ops::Range;

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| is_word(**byte)).count()
}

/// Each id after `nodes`, outside comments and the literal text of strings.
pub(super) fn ids(source: &str) -> Spans {
    // Open parentheses, with `"` for a string. An interpolation opens a `(` inside its string.
    let (mut found, mut open, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(rest @ [first, ..]) = source.as_bytes().get(at..) {
        let mut length = 1;
        match (open.last(), first) {
            (Some(b'"'), b'\\') => {
                open.extend(rest.get(1).filter(|escaped| **escaped == b'('));
                length = 2;
            }
            (Some(b'"'), b'"') | (Some(b'('), b')') => drop(open.pop()),
            (Some(b'"'), _) => {}
            (_, b'"' | b'(') => open.push(*first),
            (_, b'#') => length = rest.iter().take_while(|byte| **byte != b'\n').count(),
            (_, b'.' | b'$' | b'@') => length += word_length(&rest[1..]),
            _ => length = word_length(rest).max(1),
        }
        if rest.get(..length) == Some(b"nodes") {
            let span = id_at(source, at + length);
            found.extend(span.and_then(|span| Some((source.get(span.clone())?.into(), span))));
        }
        at += length;
    }
    found
}

/// The id in `.id`, `."id"`, `["id"]` or `.["id"]`.
fn id_at(source: &str, at: usize) -> Option<Range<usize>> {
    let rest = source.get(at..)?.trim_start();
    let (dotted, rest) = rest.strip_prefix('.').map_or((false, rest), |rest| (true, rest));
    let key = rest.strip_prefix('[').map(str::trim_start).or(dotted.then_some(rest))?;
    let (text, length) = match key.strip_prefix('"') {
        Some(quoted) => {
            (quoted, quoted.find(['"', '\\']).filter(|end| quoted[*end..].starts_with('"'))?)
        }
        None if key.len() == rest.len() => (key, word_length(key.as_bytes())),
        None => return None,
    };
    let start = source.len() - text.len();
    (length > 0).then_some(start..start + length)
}
