//! References in a program that does not compile, found by their spelling alone.

use super::Spans;
use flowgraph_jq::{bare_words, word_length};
use std::ops::Range;

/// Each id after `nodes`, outside comments and the literal text of strings.
pub(super) fn ids(source: &str) -> Spans {
    bare_words(source)
        .filter(|word| &source[word.clone()] == "nodes")
        .filter_map(|word| id_at(source, word.end))
        .filter_map(|span| Some((source.get(span.clone())?.into(), span)))
        .collect()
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
