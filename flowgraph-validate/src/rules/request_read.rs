//! A binding reads something of a webhook's request that is never there.

use super::Codes;
use crate::model::{Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::node::{Expression, Form, Name, Part, Reference, Role};
use flowgraph::trigger::is_credential_name;
use flowgraph::{Diagnostic, Severity};
use std::ops::Range;

pub(super) const CODES: Codes = &[
    (
        "credential_read",
        "error or warning",
        "A binding reads a credential of a webhook's request. A warning where the read is not direct",
    ),
    (
        "header_case",
        "error or warning",
        "A binding reads a header of a webhook's request by a name with capitals. A warning where the read is not direct",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    // For any other run, the host decides what `run.request` holds.
    if webhooks(context.flows).next().is_none() {
        return;
    }
    for (node, expression) in context.model.expressions() {
        let mut searched_to = 0;
        for (offset, reference) in expression.references().filter(|(_, it)| is_of_request(it)) {
            let of_headers = reference.keys.get(1).is_some_and(|(key, _)| *key == "headers");
            let mut reads = Vec::new();
            if let Some((name, span)) = reference.keys.get(2) {
                let span = offset + span.start..offset + span.end;
                reads.push((name.as_str(), span, of_headers, Severity::Error));
            } else if offset >= searched_to {
                searched_to = program_end(expression, offset);
                let program = &expression.source[..searched_to];
                let last = reference.keys.last().map_or(&reference.span, |(_, span)| span);
                for span in keys_after(program, offset + last.end) {
                    let name = &program[span.clone()];
                    let before = program[..span.start].trim_end_matches(['.', '[', '"']);
                    let is_header = of_headers
                        || before.ends_with("headers")
                        || name.contains('-') && !program.contains("query");
                    reads.push((name, span, is_header, Severity::Warning));
                }
            }
            for (name, span, is_header, severity) in reads {
                let is_withheld = is_credential_name(name) || is_header && is_proof(context, name);
                if is_withheld && is_in_run(node) {
                    let finding = credential_read(name, span).with_severity(severity);
                    findings.node(node, &expression.path, finding);
                } else if is_header && name.contains(char::is_uppercase) {
                    let lower = name.to_lowercase();
                    let finding =
                        Diagnostic::error("header_case", "header names are in lower case")
                            .with_help(format!("write `{lower}`"))
                            .with_span(span.clone())
                            .with_severity(severity);
                    let finding = findings.node(node, &expression.path, finding);
                    if severity == Severity::Error {
                        finding.respell(&expression.source, span, Some(&lower));
                    }
                }
            }
        }
    }
}

/// Those of the outermost flow.
fn webhooks(flows: &[Model]) -> impl Iterator<Item = &NodeModel> {
    let nodes = flows.iter().filter(|flow| flow.origin.is_none()).flat_map(|flow| &flow.nodes);
    nodes.filter(|node| node.has_role(Role::Start) && node.value["config"]["on"] == "webhook")
}

/// Whether the verifier of each webhook withholds this header.
fn is_proof(context: &Context<'_>, header: &str) -> bool {
    webhooks(context.flows).all(|node| {
        let auth = node.value["config"]["auth"].as_str().unwrap_or_default();
        let withheld = context.validator.triggers().credential_headers(auth);
        withheld.iter().any(|name| name.eq_ignore_ascii_case(header))
    })
}

/// A trigger's `key` is worked out before the run, from the whole request.
fn is_in_run(node: &NodeModel) -> bool {
    !node.has_role(Role::Start) && !node.is_disabled()
}

fn is_of_request(reference: &Reference) -> bool {
    let key = |at: usize| reference.keys.get(at).map(|(key, _)| key.as_str());
    reference.name == Name::Run
        && key(0) == Some("request")
        && matches!(key(1), None | Some("headers" | "query"))
}

/// Where the program ends that starts at this byte of the source.
fn program_end(expression: &Expression, start: usize) -> usize {
    let Form::Template(parts) = &expression.form else { return expression.source.len() };
    let end = parts.iter().find_map(|part| match part {
        Part::Program(range, _) if range.start == start => Some(range.end),
        _ => None,
    });
    end.unwrap_or(start)
}

/// The words from byte `start` on that may be read as keys of a value which is passed on.
fn keys_after(program: &str, start: usize) -> Vec<Range<usize>> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // There, `.key` is that of an entry.
    let has_entries = program.contains("_entries");
    let mut keys = Vec::new();
    let mut open = Vec::new();
    let mut at = start;
    for piece in program.get(start..).unwrap_or_default().split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let span = at..at + word.len();
        let is_name = !word.is_empty() && (word != "key" || !has_entries);
        if is_name && is_key(&program[..at], &program[span.end..], open.last().copied()) {
            keys.push(span.clone());
        }
        let is_pattern = || {
            open.last().is_some_and(|it| *it == Bracket::Pattern)
                || program[..span.end].trim_end().ends_with(" as")
        };
        match &piece[word.len()..] {
            "{" if is_pattern() => open.push(Bracket::Pattern),
            "{" => open.push(Bracket::Object),
            "[" | "(" => open.push(Bracket::Other),
            "}" | "]" | ")" => _ = open.pop(),
            _ => {}
        }
        at += piece.len();
    }
    keys
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Pattern,
    Object,
    Other,
}

/// Whether the word between these texts is a key, as in `.a`, `$h["a"]`, `has("a")`, `{a}` and
/// `as {$a}`.
fn is_key(before: &str, after: &str, inside: Option<Bracket>) -> bool {
    let starts_member = |text: &str| text.trim_end().ends_with(['{', ',']);
    let unquoted = before.strip_suffix('"');
    if unquoted.is_some_and(|it| it.ends_with("has(") || it.ends_with("getpath([")) {
        return true;
    }
    let subject = match unquoted {
        Some(before) => before.strip_suffix(['.', '[']),
        None => before.strip_suffix('.'),
    };
    if let Some(subject) = subject {
        // A path that starts with a name, such as `item`, reads something else.
        let rest = subject.trim_end_matches(|c: char| c.is_alphanumeric() || "_.$".contains(c));
        let path = &subject[rest.len()..];
        return path.starts_with(['.', '$']) || path.is_empty() && !before.ends_with("[\"");
    }
    match inside {
        Some(Bracket::Pattern) => starts_member(before.trim_end_matches(['"', '$'])),
        Some(Bracket::Object) => {
            starts_member(unquoted.unwrap_or(before))
                && after.trim_start_matches(['"', ' ']).starts_with([',', '}'])
        }
        _ => false,
    }
}

fn credential_read(name: &str, span: Range<usize>) -> Diagnostic {
    let message = format!("`{name}` is taken for a credential, so a run never gets it");
    let help = "to check who calls, set the trigger's `auth` with a `connection`, and remove this \
        read; if it is no credential, have it sent in the body or under another name";
    Diagnostic::error("credential_read", message).with_help(help).with_span(span)
}
