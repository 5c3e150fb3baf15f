//! A test, or a part of one, that has the same outcome for every item.

use super::Codes;
use super::conversion::retyped_literal;
use super::remarks::{self, Site, Splice, Worded, at, choices, types_of};
use crate::context::did_you_mean;
use crate::{Context, Findings};
use flowgraph::node::{Concern, Format, Operand, Spelling, is_clear_typo, is_id, nearest};
use flowgraph::{Diagnostic, Value};
use std::collections::HashSet;

pub(super) const CODES: Codes = &[(
    "cannot_vary",
    "warning",
    "A test, a comparison or the keys of a join have the same outcome for all values that the schemas allow",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    // That rule has a fix for a case that an earlier one hides.
    let hidden = findings.all.iter().filter(|it| it.diagnostic.code() == "shadowed_case");
    let hidden: HashSet<_> = hidden.map(|it| it.diagnostic.place().clone()).collect();
    remarks::report(context, findings, |site| {
        word(site).filter(|_| !hidden.contains(&site.node.place().concat(&site.expression.path)))
    });
}

fn warning(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::warning("cannot_vary", message).with_help(help)
}

fn word(site: &Site<'_>) -> Option<Worded> {
    let span = &site.remark.span;
    match &site.remark.concern {
        Concern::NeverEqual(left, right) if left.spelling == Spelling::Literal => {
            never_equal(site, right, left)
        }
        Concern::NeverEqual(left, right) => never_equal(site, left, right),
        Concern::OutOfRange(value) => {
            let range = match value.shape.bounds() {
                [Some(least), Some(most)] => format!("from {least} to {most}"),
                [Some(least), None] => format!("never below {least}"),
                [None, most] => format!("never above {}", most?),
            };
            let message = format!("this is never true, as {} is {range} here", site.name(value));
            Worded::new(warning(message, range_help(site, value)), as_share(site, value))
        }
        Concern::WrongConnective(is_and, [left, right]) => {
            let (message, other) = match is_and {
                true => ("this is never true, as no value equals both", "or"),
                false => ("this is always true, as each value differs from one of the two", "and"),
            };
            let both = site.source(left).zip(site.source(right));
            let fix = both
                .and_then(|(left, right)| site.replaced(span, format!("{left} {other} {right}")));
            Worded::new(warning(message, format!("write `{other}`")), fix)
        }
        Concern::AlwaysTrue(value) => {
            let (name, found) = (site.name(value), types_of(&value.shape));
            let message = format!("{name} is {found}, which always counts as true");
            let help = "only false and null count as false; compare it, as with `> 0` or `!= \"\"`";
            let fix = match site.source(&value.span) {
                Some(text) if text.ends_with("length") => {
                    site.replaced(&value.span, format!("{text} > 0"))
                }
                _ if value.shape.is("array") && value.spelling == Spelling::Path => {
                    site.piped(value, "length > 0")
                }
                _ => None,
            };
            Worded::new(warning(message, help), fix)
        }
        Concern::OrValue(value, compared) => or_value(site, value, site.source(compared)),
        Concern::ReplacesFalse(value, default) => {
            let message =
                format!("`//` also replaces false, so {} is never false here", site.name(value));
            let (read, default_text) = (site.grouped(value), site.source(&default.span));
            let (help, jq) = match default.shape.single() == Some(true.into()) {
                true => ("write `!= false`", read.map(|read| format!("{read} != false"))),
                false => {
                    let both = read.zip(default_text);
                    let jq = both
                        .map(|(read, it)| format!("if {read} == null then {it} else {read} end"));
                    ("write `if … == null then … else … end`", jq)
                }
            };
            let is_clear = value.shape.is("boolean") || default.shape.is("boolean");
            Worded::new(
                warning(message, help),
                jq.filter(|_| is_clear).and_then(|jq| site.replaced(span, jq)),
            )
        }
        Concern::HasNull(key) => {
            let message = format!("`has` is always true for `{key}`, also where that is null");
            let fix = site.replaced(span, format!(".{key} != null")).filter(|_| is_id(key));
            Worded::new(warning(message, "compare it with null"), fix)
        }
        Concern::Constant(outcome, compared) => constant(site, *outcome, compared.as_ref()),
        _ => None,
    }
}

/// A percentage at the end of a comparison, as a share for a value from 0 to 1.
fn as_share(site: &Site<'_>, value: &Operand) -> Option<Splice> {
    let (span, text) = (site.remark.span.as_ref()?, site.source(&site.remark.span)?);
    let digits = text.rsplit([' ', '>', '=']).next()?;
    let percent = digits.parse::<u8>().ok().filter(|it| (11..100).contains(it))?;
    let share = (f64::from(percent) / 100.0).to_string();
    (value.shape.bounds() == [Some(0.into()), Some(1.into())])
        .then(|| (span.end - digits.len()..span.end, share))
}

/// Why a number is in its range, where that tells what to do.
fn range_help(site: &Site<'_>, value: &Operand) -> &'static str {
    let is_status = site.source(&value.span).is_some_and(|path| path.ends_with(".status"));
    match value.shape.bounds() == [Some(200.into()), Some(299.into())] && is_status {
        true => {
            "any other status fails the request; set `on_error: route`, and read `item.error.details.status`"
        }
        false => "see its schema, and the tests before this one",
    }
}

fn never_equal(site: &Site<'_>, value: &Operand, other: &Operand) -> Option<Worded> {
    let (name, shape) = (site.name(value), &value.shape);
    let literal = other.shape.single().filter(|_| other.spelling == Spelling::Literal);
    let respelt = |text: String| other.span.clone().zip(Some(text)).filter(|_| literal.is_some());
    let retyped = retyped_literal(&other.shape, shape).or_else(|| {
        // A flag that is spelt in words.
        let words =
            if literal.as_ref()?.as_bool()? { ["yes", "on", "y"] } else { ["no", "off", "n"] };
        let is_word = |it: &&Value| {
            words.iter().any(|word| it.as_str().is_some_and(|it| it.eq_ignore_ascii_case(word)))
        };
        Some(shape.listed()?.iter().find(is_word)?.to_string())
    });
    let has_same_type = shape.type_names().any(|name| name != "null" && other.shape.may_be(name));
    if shape.is_date() && other.shape.is_date() {
        let message = "a date with a time never equals a date without one";
        let full =
            [value, other].into_iter().find(|it| it.shape.format() == Some(Format::DateTime))?;
        let fix =
            site.grouped(full).and_then(|text| Some((full.span.clone()?, format!("{text}[:10]"))));
        return Worded::new(warning(message, "cut the time off with `[:10]`"), fix);
    } else if !has_same_type {
        let (one, another) = (types_of(shape), types_of(&other.shape));
        let message = format!("{name} is {one}, which never equals {another}");
        let is_in = site.source(&site.remark.span).is_some_and(|call| call.starts_with("IN("));
        let (help, fix) = match retyped {
            Some(literal) => ("write the literal with that type", respelt(literal)),
            None if is_in && other.shape.is("array") => {
                let elements = site.source(&other.span).map(|list| format!("{list}[]"));
                (
                    "`IN` takes the options themselves, as in `IN(list[])`",
                    other.span.clone().zip(elements),
                )
            }
            None if shape.is("array") => {
                ("to find an element of a list, write `any(. == …)`", None)
            }
            None => {
                let number = [value, other].into_iter().find(|it| it.shape.is("number"));
                let text = [value, other].into_iter().find(|it| it.shape.is("string"));
                let is_clear = literal.is_none()
                    && text.is_some_and(|it| it.shape.listed().is_none() && !it.shape.is_date());
                let fix = number.filter(|_| is_clear).and_then(|it| site.piped(it, "tostring"));
                ("convert one first, as with `tostring`", fix)
            }
        };
        return Worded::new(warning(message, help), fix);
    }
    let Some(values) = shape.listed() else {
        let message = format!("{name} is never equal to this");
        if shape.gap().is_some() && literal.as_ref().and_then(Value::as_i64) == Some(-1) {
            let finding = warning(message, "`index` gives null where it finds nothing");
            return Worded::new(at(finding, other), respelt("null".into()));
        }
        return Worded::new(at(warning(message, range_help(site, value)), other), None);
    };

    let message = format!("{name} is never equal to this; here it is one of {}", choices(values));
    let written = literal.as_ref().and_then(Value::as_str);
    let words = values.iter().filter_map(Value::as_str).filter(|text| remarks::is_word(text));
    let near = written.and_then(|word| nearest(word, words));
    let help =
        near.map_or_else(|| "see its schema, and the tests before this one".into(), did_you_mean);
    let clear =
        near.zip(written).filter(|(near, word)| is_clear_typo(word, near) && !shape.is_narrowed());
    let fix = clear.and_then(|(near, _)| respelt(Value::from(near).to_string()));
    Worded::new(at(warning(message, help), other), fix)
}

/// `x == "a" or "b"`, and `x or "default"`.
fn or_value(site: &Site<'_>, value: &Operand, compared: Option<&str>) -> Option<Worded> {
    let message = format!("this `or` is always true, as its right is {}", types_of(&value.shape));
    let written = site.source(&value.span);
    if let Some(compared) = compared {
        let test = written
            .filter(|_| value.spelling == Spelling::Literal)
            .map(|it| format!("{compared} == {it}"));
        let finding = warning(message, "compare it on both sides, or write `IN(…)`");
        return Worded::new(at(finding, value), value.span.clone().zip(test));
    }
    let operator = || {
        let before = site.expression.source.get(..value.span.as_ref()?.start)?.trim_end();
        let start = before.strip_suffix("or").filter(|_| !site.is_test())?.len();
        Some((start..before.len(), "//".into()))
    };
    Worded::new(
        at(warning(message, "`or` gives a boolean; for a default, write `//`"), value),
        operator(),
    )
}

fn constant(site: &Site<'_>, outcome: bool, compared: Option<&Operand>) -> Option<Worded> {
    let node = site.node;
    let is_later_case = node.kind.as_ref().is_some_and(|kind| kind.takes_first_match())
        && node.expressions.first().is_some_and(|first| first.path != site.expression.path);
    // A last case may spell out what is left, and a loop that never runs has a rule of its own.
    if outcome && is_later_case || !outcome && node.is_loop() {
        return None;
    }
    let message = format!("`{}` is {outcome} for every item", site.expression.path);
    let Some(value) = compared.filter(|it| !it.shape.may_be("null")) else {
        return Worded::new(
            warning(message, "see the schemas, and the tests before this one"),
            None,
        );
    };
    if !value.shape.is("array") {
        return Worded::new(
            warning(message, format!("{} is never null here", site.name(value))),
            None,
        );
    }
    let test = if outcome { "length > 0" } else { "length == 0" };
    let jq = site.source(&value.span).map(|list| format!("{list} | {test}"));
    let help = format!("an empty list is not null; write `| {test}`");
    Worded::new(warning(message, help), jq.and_then(|jq| site.replaced(&site.remark.span, jq)))
}
