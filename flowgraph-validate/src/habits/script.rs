//! What people expect in the JavaScript of a `code` node because bindings, or n8n, have it.

use super::{Scope, is_word_part, leading_word};
use std::ops::Range;

/// A part or a name that JavaScript does not have.
pub(crate) struct Stray {
    pub(crate) span: Range<usize>,
    pub(crate) form: &'static str,
    pub(crate) help: &'static str,
    /// The JavaScript for it, and the key and the binding that this needs in `values`.
    pub(crate) mend: Option<(String, Option<(String, String)>)>,
}

const PASS_IT: &str = "pass the value in `values`, and read it as `values.NAME`";
const LONGEST_PART: usize = 300;
/// A longer source is not searched.
const LONGEST_SOURCE: usize = 64 << 10;

pub(crate) fn strays(source: &str, scope: &Scope<'_>, runs_once: bool) -> Vec<Stray> {
    if source.len() > LONGEST_SOURCE {
        return Vec::new();
    }
    let names = ["inputs", "nodes", "trigger", "items", "$json", "$input"];
    let free: Vec<_> = names.into_iter().filter(|name| is_only_read(source, name)).collect();
    // The quotes and braces that are open.
    let (mut open, mut found, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(letter) = source[at..].chars().next() {
        let (rest, quote) = (&source[at..], open.last().copied().filter(|it| *it != '{'));
        let starts_name =
            quote.is_none() && !source[..at].ends_with(|it| is_word_part(it) || "$.".contains(it));
        let stray = match free.iter().find(|name| starts_name && rest.starts_with(**name)) {
            Some(name) => unknown_name(name, rest, at, scope, runs_once),
            None => part(source, at, quote, scope),
        };
        let length = match (quote, letter) {
            _ if stray.is_some() => stray.as_ref().map_or(1, |it| it.span.end - at),
            (None, '/') if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            (None, '/') if rest.starts_with("/*") => rest.find("*/").unwrap_or(rest.len()),
            (_, '\\') => rest.ceil_char_boundary(2),
            (Some('`'), '$') if rest.starts_with("${") => {
                open.push('{');
                2
            }
            (None, '"' | '\'' | '`' | '{') => {
                open.push(letter);
                1
            }
            (None, '}') | (Some('"' | '\''), '\n') => open.pop().map_or(1, |_| 1),
            (Some(quote), _) if quote == letter => open.pop().map_or(1, |_| 1),
            _ => letter.len_utf8(),
        };
        found.extend(stray);
        at += length;
    }
    found
}

/// Whether the name is there, and always has a `.` or `[` after it, so that nothing declares it.
fn is_only_read(source: &str, name: &str) -> bool {
    let is_own = |(at, _): &(usize, &str)| {
        !source[..*at].ends_with(|it| is_word_part(it) || "$.".contains(it))
            && !source[at + name.len()..].starts_with(is_word_part)
    };
    let mut uses = source.match_indices(name).filter(is_own).peekable();
    uses.peek().is_some() && uses.all(|(at, _)| source[at + name.len()..].starts_with(['.', '[']))
}

fn unknown_name(
    name: &'static str,
    rest: &str,
    at: usize,
    scope: &Scope<'_>,
    runs_once: bool,
) -> Option<Stray> {
    let after = &rest[name.len()..];
    let key = after.strip_prefix('.').map(leading_word).or(after.starts_with('[').then_some(""))?;
    let passed = |key: &str, length: usize| {
        (
            length,
            Some((
                format!("values.{key}"),
                Some((key.to_owned(), format!("={}", &rest[..length]))),
            )),
        )
    };
    let read = |javascript: &str, length: usize| (length, Some((javascript.to_owned(), None)));
    let through_key = name.len() + 1 + key.len();
    let ((length, mend), help) = match name {
        "inputs" if scope.has_input(key) => (passed(key, through_key), PASS_IT),
        "trigger" => (passed(name, name.len()), PASS_IT),
        "nodes" if scope.has_node(key) => {
            let member = rest[through_key..].strip_prefix('.').map(leading_word);
            match member.filter(|member| matches!(*member, "item" | "items")) {
                Some(member) => (passed(key, through_key + 1 + member.len()), PASS_IT),
                None => ((name.len(), None), PASS_IT),
            }
        }
        "items" if runs_once => return None,
        "items" => ((name.len(), None), "only with `execution: once` does it get all items"),
        "$json" => (read("item", name.len()), "the item is `item`"),
        "$input" if rest.starts_with("$input.item.json") => {
            (read("item", 16), "the item is `item`")
        }
        "$input" => (
            (name.len(), None),
            "read `item`, or with `execution: once` `items`; they have no `.json`",
        ),
        _ => ((name.len(), None), PASS_IT),
    };
    Some(Stray { span: at..at + length, form: name, help, mend })
}

/// A `{{ }}` around a name of the flow, where `quote` is open.
fn part(source: &str, at: usize, quote: Option<char>, scope: &Scope<'_>) -> Option<Stray> {
    let inside = source[at..].strip_prefix("{{")?;
    let length = inside[..inside.floor_char_boundary(LONGEST_PART)].find("}}")?;
    let jq = inside[..length].trim();
    let is_of_flow =
        ["item.", "inputs.", "nodes.", "trigger."].iter().any(|name| jq.starts_with(name));
    // A script may fill in a template of its own.
    if !is_of_flow || scope.compile(jq).is_none() || quote.is_some() && source.contains(".replace")
    {
        return None;
    }
    let is_path = jq.chars().all(|letter| is_word_part(letter) || letter == '.');
    let (read, value) = match jq.rsplit('.').next().filter(|_| is_path) {
        Some(_) if jq.starts_with("item.") => (jq.to_owned(), None),
        key => {
            let key = key.map_or_else(|| format!("part_{at}"), String::from);
            (format!("values.{key}"), Some((key, format!("={jq}"))))
        }
    };
    let javascript = match quote {
        None => read,
        Some('`') => format!("${{{read}}}"),
        Some(quote) => format!("{quote} + {read} + {quote}"),
    };
    let span = at..at + length + 4;
    // In `"a {{ x }}".length`, a sum would take the member for its last piece alone.
    let after_string =
        quote.filter(|it| *it != '`').and_then(|it| source[span.end..].split_once(it));
    let is_safe = after_string.is_none_or(|(_, after)| !after.starts_with(['.', '[']));
    Some(Stray {
        span,
        form: "{{ x }}",
        help: PASS_IT,
        mend: is_safe.then_some((javascript, value)),
    })
}
