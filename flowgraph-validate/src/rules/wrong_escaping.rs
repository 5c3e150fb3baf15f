//! A template escapes its parts, and a program that joins texts does not.

use super::Codes;
use crate::findings::spliced;
use crate::habits::concatenation::{Summand, as_template, summands};
use crate::habits::{Scope, is_only, is_word_part, parts};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use std::ops::Range;

pub(super) const CODES: Codes = &[(
    "wrong_escaping",
    "warning",
    "A text from data goes into a URL or into a string of JSON with no escaping, or is escaped twice",
)];

struct Fault {
    span: Range<usize>,
    message: &'static str,
    help: &'static str,
    fix: Option<String>,
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for (node, expression) in context.model.expressions().filter(|(node, _)| !node.is_disabled()) {
        let (path, source) = (&expression.path, &*expression.source);
        let is_url = expression.expect.is_some_and(|expect| expect.url);
        let is_body = path.0.len() == 2 && path.0[1] == "body".into();
        let scope = Scope::at(context, node, path);
        let fault = match source.strip_prefix('=') {
            _ if !is_url && !is_body => None,
            Some(program) if is_url => raw_in_query(program, &scope),
            Some(program) => raw_in_json(program, &scope),
            None => escaped_twice(source, is_url, &scope),
        };
        if let Some(Fault { span, message, help, fix }) = fault {
            let finding = Diagnostic::warning("wrong_escaping", message).with_help(help);
            findings.node(node, path, finding.with_span(span)).set(fix);
        }
    }
}

/// Each value that a program joins to a text, with the literal text before it.
fn insertions(all: &[Summand]) -> Vec<(String, Range<usize>)> {
    let (mut before, mut found) = (String::new(), Vec::new());
    for summand in all {
        match summand {
            Summand::Literal(text) => before.push_str(text),
            Summand::Program(span) => found.push((before.clone(), span.clone())),
        }
    }
    found
}

fn is_raw_text(jq: &str, scope: &Scope<'_>) -> bool {
    jq.chars().all(|letter| is_word_part(letter) || ".[]".contains(letter))
        && is_only(&scope.shape(jq), "string")
}

fn is_in_json_string(before: &str) -> bool {
    let quotes = before.replace("\\\\", "").replace("\\\"", "").matches('"').count();
    before.trim_start().starts_with(['{', '[']) && quotes % 2 == 1
}

fn raw_in_query(program: &str, scope: &Scope<'_>) -> Option<Fault> {
    let mut raw = insertions(&summands(program)?);
    raw.retain(|(before, span)| {
        before.contains('?')
            && !before.ends_with(['?', '&'])
            && is_raw_text(&program[span.clone()], scope)
    });
    let (_, first) = raw.first()?;
    let encoded = raw.iter().rev().try_fold(program.to_owned(), |text, (_, span)| {
        spliced(&text, span.clone(), &format!("({} | @uri)", &program[span.clone()]))
    });
    Some(Fault {
        span: first.start + 1..first.end + 1,
        message: "a `&` or `#` in this text changes the URL's query",
        help: "add `| @uri`, or put it in `query`",
        fix: encoded.map(|program| format!("={program}")),
    })
}

fn raw_in_json(program: &str, scope: &Scope<'_>) -> Option<Fault> {
    let all = summands(program)?;
    let (quoted, bare): (Vec<_>, Vec<_>) =
        insertions(&all).into_iter().partition(|(before, _)| is_in_json_string(before));
    let (_, first) = quoted.iter().find(|(_, span)| is_raw_text(&program[span.clone()], scope))?;
    // Outside quotes, a template would make a string of a text such as `"12"`.
    let is_same = bare.iter().all(|(_, span)| program[span.clone()].contains("json"));
    Some(Fault {
        span: first.start + 1..first.end + 1,
        message: "a quote or a line break in this text breaks the JSON",
        help: "write the body as an object, or as a template",
        fix: as_template(program, &all).filter(|_| is_same && !program.contains("{{")),
    })
}

fn escaped_twice(template: &str, is_url: bool, scope: &Scope<'_>) -> Option<Fault> {
    let (mut before, mut copied) = (String::new(), 0);
    parts(template).into_iter().find_map(|part| {
        before.push_str(&template[copied..part.start - 2]);
        copied = part.end + 2;
        let (value, filter) = template[part.clone()].trim_end().rsplit_once('|')?;
        let is_twice = match filter.trim() {
            "@uri" => is_url,
            // JSON inside a string of JSON is usual, but not for a plain text.
            "tojson" | "@json" => is_in_json_string(&before) && is_raw_text(value.trim(), scope),
            _ => false,
        };
        let span = part.start + value.trim_end().len()..part.start + value.len() + 1 + filter.len();
        is_twice.then(|| Fault {
            message: "a template escapes this part, so it is escaped twice",
            help: "leave the filter out",
            fix: spliced(template, span.clone(), ""),
            span,
        })
    })
}
