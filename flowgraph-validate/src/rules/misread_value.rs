//! A part of a program that works, but hardly does what it seems to.

use super::Codes;
use super::conversion::{retyped_literal, scaling};
use super::remarks::{self, Site, Splice, Worded, at};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Concern, Operand, Shape, Slip, Spelling, Unit};

pub(super) const CODES: Codes = &[
    (
        "misread_value",
        "warning",
        "An operation means something else for the type that it gets: `<` or `*` on text, `contains` on a list of texts, `length` on an object",
    ),
    (
        "wrong_unit",
        "warning",
        "A time in one unit, such as milliseconds, is used as one in another",
    ),
    (
        "precedence",
        "warning",
        "`//` or `| not` takes in more than it seems to, or an `if` lacks its `else`",
    ),
];

/// The patterns of moment.js and Java, longer ones first.
const DIRECTIVES: [(&str, &str); 13] = [
    ("YYYY", "%Y"),
    ("yyyy", "%Y"),
    ("MMMM", "%B"),
    ("dddd", "%A"),
    ("MMM", "%b"),
    ("ddd", "%a"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("DD", "%d"),
    ("dd", "%d"),
    ("HH", "%H"),
    ("mm", "%M"),
    ("ss", "%S"),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    remarks::report(context, findings, |site| of_types(site).or_else(|| of_syntax(site)));
}

pub(super) fn warning(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::warning("misread_value", message).with_help(help)
}

/// The finding for texts that are ordered by their letters.
pub(super) fn text_order(are_ranks: bool) -> Diagnostic {
    match are_ranks {
        true => warning(
            "texts are ordered by their letters, and not by their rank",
            "list the ones that are meant with `IN(…)`, or look up a number for each",
        ),
        false => warning(
            "texts are ordered by their letters, so \"9\" comes after \"10\"",
            "convert them with `tonumber`",
        ),
    }
}

pub(super) fn wrong_unit(name: &str, found: Unit, needed: Unit) -> Diagnostic {
    let message = format!("{name} counts {}, where {} are needed", found.name(), needed.name());
    Diagnostic::warning("wrong_unit", message)
        .with_help(format!("add `{}`", scaling(found, needed)))
}

fn of_types(site: &Site<'_>) -> Option<Worded> {
    let span = &site.remark.span;
    match &site.remark.concern {
        Concern::TextOrder(texts) => {
            let are_ranks = texts.iter().any(|it| it.shape.names_ranks());
            let as_number = |text: &Operand| match text.spelling {
                Spelling::Literal => {
                    text.span.clone().zip(retyped_literal(&text.shape, &Shape::of_type("number")))
                }
                _ => site.piped(text, "tonumber"),
            };
            let fix: Option<Vec<_>> = texts.iter().map(as_number).collect();
            Worded::new(text_order(are_ranks), fix.filter(|_| !are_ranks).into_iter().flatten())
        }
        Concern::Repeats(text) => {
            let message = format!("{} is a string, which `*` repeats", site.name(text));
            Worded::new(
                at(warning(message, "convert it with `tonumber`"), text),
                site.piped(text, "tonumber"),
            )
        }
        Concern::WrongUnit(value, found, needed) => {
            let scaled = site.grouped(value).map(|it| format!("{it} {}", scaling(*found, *needed)));
            let whole = site.source(span).and_then(|text| text.strip_suffix(" / 1000"));
            let fix = match site.source(&value.span).and_then(|text| text.strip_suffix(" * 1000")) {
                _ if whole.is_some() && value.spelling == Spelling::Literal => {
                    span.clone().zip(whole.map(Into::into))
                }
                Some(seconds) if *needed == Unit::Seconds => {
                    value.span.clone().zip(Some(seconds.into()))
                }
                _ => scaled.and_then(|jq| site.replaced(&value.span, jq)),
            };
            Worded::new(at(wrong_unit(&site.name(value), *found, *needed), value), fix)
        }
        Concern::Substrings(parts) => {
            let message = "`contains` also finds a text inside a longer one of the list";
            let only =
                site.source(&parts.span).and_then(|list| list.strip_prefix('[')?.strip_suffix(']'));
            let only = only.filter(|it| !it.starts_with('.') && !it.contains([',', '|', '[', '/']));
            let fix = span.clone().zip(only.map(|text| format!("any(. == {text})")));
            Worded::new(warning(message, "to find an equal element, write `any(. == …)`"), fix)
        }
        Concern::CountsKeys(object) => {
            let fields = &object.shape.record()?.fields;
            let lists: Vec<_> =
                fields.iter().filter(|(_, it)| it.is("array")).map(|(key, _)| key).collect();
            let message = format!(
                "`length` counts the keys of {}, which are always the same",
                site.name(object)
            );
            let fix = site.preceded(&format!(".{}", lists.first()?)).filter(|_| lists.len() == 1);
            Worded::new(
                warning(message, format!("count its list, as in `.{} | length`", lists.first()?)),
                fix,
            )
        }
        Concern::PrintsList(list) => {
            let (element, path) = (list.shape.element(), &site.expression.path);
            let is_url = site.expression.expect.is_some_and(|expect| expect.url);
            let is_argument =
                path.0.get(1) == Some(&"args".into()) && !site.expression.source.contains('"');
            let is_flat = element.is("string") || element.is("number");
            let message = format!("{} is a list, which a template prints as JSON", site.name(list));
            let finding = warning(message, "add `| join(\", \")`, or `| tojson` if JSON is meant");
            let fix = site.piped(list, "join(\", \")").filter(|_| !is_url);
            Worded::new(finding, fix).filter(|_| is_url || is_argument && is_flat)
        }
        Concern::CountsAll => {
            let test = site.source(span).and_then(|call| call.strip_prefix("map"));
            let finding = warning(
                "`map` keeps the elements for which it gives false, and `length` counts them",
                "write `map(select(…))`",
            );
            Worded::new(finding, span.clone().zip(test.map(|test| format!("map(select{test})"))))
        }
        Concern::Pattern(slip, literal) => pattern(site, *slip, literal),
        _ => None,
    }
}

fn pattern(site: &Site<'_>, slip: Slip, literal: &Operand) -> Option<Worded> {
    let written = site.source(&literal.span).unwrap_or_default();
    let respelt = |text: Option<String>| literal.span.clone().zip(text);
    let (message, help, fix) = match slip {
        Slip::NoDirective => (
            "this format has no `%`, so it is plain text",
            "write it as in `%Y-%m-%d %H:%M`",
            with_directives(site, literal),
        ),
        Slip::MonthOrMinute => {
            let (wrong, right) =
                if written.contains("%H:%m") { ("%H:%m", "%H:%M") } else { ("%M", "%m") };
            (
                "`%m` is the month, and `%M` the minute",
                "swap them",
                respelt(Some(written.replace(wrong, right))),
            )
        }
    };
    Worded::new(at(warning(message, help), literal), fix)
}

fn with_directives(site: &Site<'_>, format: &Operand) -> Option<Splice> {
    let (mut rest, mut mended) = (site.source(&format.span)?, String::new());
    while let Some(sign) = rest.chars().next() {
        let (length, text) = match DIRECTIVES.iter().find(|(pattern, _)| rest.starts_with(pattern))
        {
            Some((pattern, directive)) => (pattern.len(), *directive),
            None if sign.is_alphabetic() && sign != 'T' => return None,
            None => (sign.len_utf8(), &rest[..sign.len_utf8()]),
        };
        mended.push_str(text);
        rest = &rest[length..];
    }
    // In `dd/mm/yyyy`, the minutes are a month.
    let is_clear = !mended.contains("%M") || mended.contains("%H");
    format.span.clone().zip(is_clear.then_some(mended))
}

fn of_syntax(site: &Site<'_>) -> Option<Worded> {
    let span = &site.remark.span;
    let (message, help, group): (String, _, _) = match &site.remark.concern {
        Concern::Precedence("//") => (
            "all that follows `//` is the default, with its operator".into(),
            "put parentheses around the value and its default",
            site.source(span),
        ),
        Concern::NegatesAll(symbol) => (
            format!("`| not` negates all of the `{symbol}` before it"),
            "put parentheses around what is to be negated",
            None,
        ),
        Concern::NoElse => (
            "an `if` without `else` gives the whole item where its test is false".into(),
            "add an `else`, such as `else null`",
            None,
        ),
        _ => return None,
    };
    let grouped = span.clone().zip(group.map(|group| format!("({group})")));
    // Before a `//`, an `if` without `else` was meant to give null.
    let fix = grouped.or_else(|| {
        let end = span.as_ref().filter(|_| matches!(site.remark.concern, Concern::NoElse))?.end;
        let rest = site.expression.source.get(end..)?.strip_prefix(" end")?;
        rest.trim_start_matches([')', ' '])
            .starts_with("//")
            .then(|| (end..end, " else null".into()))
    });
    Worded::new(Diagnostic::warning("precedence", message).with_help(help), fix)
}
