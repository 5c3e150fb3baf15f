//! A part of a program that fails on every value that it can get.

use super::Codes;
use super::conversion::{meant_key, retyped_literal, to_number};
use super::remarks::{self, Site, Splice, Worded, at, types_of};
use crate::{Context, Findings};
use flowgraph::node::{Certainty, Concern, Form, Operand, Shape, Spelling, Unit, Use};
use flowgraph::{Diagnostic, Severity};

pub(super) const CODES: Codes = &[(
    "several_outputs",
    "error or warning",
    "A program gives one output for each element of a list, and may have only one",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    remarks::report(context, findings, |site| {
        let Worded(finding, fix) = word(site)?;
        let severity = match site.remark.certainty {
            Certainty::Maybe => Severity::Warning,
            _ => context.shapes.severity(site.node, &site.expression.path),
        };
        Worded::new(finding.with_severity(severity), fix)
    });
}

fn mismatch(message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("type_mismatch", message).with_help(help)
}

fn word(site: &Site<'_>) -> Option<Worded> {
    let span = &site.remark.span;
    match &site.remark.concern {
        Concern::Operands(symbol, left, right) => operands(site, symbol, left, right),
        Concern::WrongType(value, usage, needed) => wrong_type(site, value, *usage, needed),
        Concern::Refused(message) => Worded::new(
            mismatch(format!("this call always fails: {message}"), "mend its arguments"),
            None,
        ),
        Concern::SelectsList => {
            let message = "`select` tests the whole list here, and not its elements".into();
            let fix =
                site.source(span).and_then(|call| Some((span.clone()?, format!("map({call})"))));
            Worded::new(mismatch(message, "write `map(select(…))`"), fix)
        }
        Concern::MapsItem(item) => {
            let message = "`item` is one object, so `map` goes over its properties".into();
            Worded::new(
                mismatch(message, "the list of the node's items is `items`"),
                item.span.clone().zip(Some("items".into())),
            )
        }
        Concern::Precedence(symbol) if *symbol != "//" => {
            let message = format!("`|` pipes all of the `{symbol}` before it, which is a boolean");
            let fix =
                site.source(span).and_then(|group| Some((span.clone()?, format!("({group})"))));
            Worded::new(mismatch(message, "put parentheses around the value and its filter"), fix)
        }
        Concern::SeveralOutputs(each) => several_outputs(site, each),
        _ => None,
    }
}

fn several_outputs(site: &Site<'_>, each: &Shape) -> Option<Worded> {
    let (span, path) = (&site.remark.span, &site.expression.path);
    let finding = Diagnostic::error(
        "several_outputs",
        "the program has several outputs, and may have only one",
    );
    let finding = finding.with_help("collect them with `[…]`, or pick one with `first(…)`");
    let is_listed = path.parent().find(&site.node.value).as_array().is_some();
    let collected = match site.expression.form {
        Form::Template(_) if each.is("string") || each.is("number") => " | join(\", \")",
        Form::Program(_) if site.is_test() => {
            return Worded::new(finding.with_help("write `[…] | any`, or `[…] | all`"), None);
        }
        Form::Program(_) if !is_listed => "",
        _ => return Worded::new(finding, None),
    };
    let fix =
        site.source(span).and_then(|all| Some((span.clone()?, format!("[{all}]{collected}"))));
    Worded::new(finding, fix)
}

fn operands(site: &Site<'_>, symbol: &str, left: &Operand, right: &Operand) -> Option<Worded> {
    let (one, other) = (types_of(&left.shape), types_of(&right.shape));
    let is_call = symbol.starts_with(char::is_alphabetic);
    let message = match symbol {
        _ if is_call => format!("`{symbol}` cannot take {other} where its input is {one}"),
        "+" => format!("{one} and {other} cannot be added"),
        "-" | "*" | "/" | "%" => format!("`{symbol}` cannot take {one} and {other}"),
        _ => format!("{one} and {other} cannot be compared with `{symbol}`"),
    };
    if let Some(filter) =
        to_number(&left.shape).filter(|it| !is_call && to_number(&right.shape) == Some(it))
    {
        let both: Option<Vec<_>> =
            [left, right].into_iter().map(|it| site.piped(it, filter)).collect();
        return Worded::new(
            mismatch(message, format!("convert both with `{filter}`")),
            both.unwrap_or_default(),
        );
    }
    let mend = match is_call {
        true => membership(site, symbol, left, right),
        false => {
            conversion(site, symbol, right, left).or_else(|| conversion(site, symbol, left, right))
        }
    };
    let (help, fix) = mend
        .unwrap_or_else(|| ("convert one first, as with `tonumber` or `tostring`".into(), None));
    let finding = mismatch(message, help);
    let marked =
        [left, right].into_iter().find(|it| site.remark.span.is_none() && it.span.is_some());
    Worded::new(marked.into_iter().fold(finding, at), fix)
}

/// A help, and the change that follows it.
type Mend = (String, Option<Splice>);

/// `has`, `in`, `contains` or `inside`, taken for a test of whether a list has an element.
fn membership(site: &Site<'_>, name: &str, input: &Operand, argument: &Operand) -> Option<Mend> {
    let written = site.source(&argument.span);
    // Inside `any`, a `.` would be the element.
    let element = site
        .grouped(argument)
        .filter(|text| !text.contains(" .") && !text.trim_start_matches('(').starts_with('.'));
    let (help, call) = match name {
        "has" | "contains" if input.shape.is("array") => (
            "to find an element of a list, write `any(. == …)`",
            element.map(|it| format!("any(. == {it})")),
        ),
        "in" | "inside" if argument.shape.is("array") => {
            let options = written.map(|list| {
                match list.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                    Some(options) if !options.contains(['[', ']']) => format!("IN({options})"),
                    _ => format!("IN(({list})[])"),
                }
            });
            ("to find a value in a list, write `IN(list[])`", options.filter(|_| element.is_some()))
        }
        _ => return None,
    };
    Some((help.into(), site.remark.span.clone().zip(call)))
}

/// The change of `own` that lets it stand beside `other`.
fn conversion(site: &Site<'_>, symbol: &str, own: &Operand, other: &Operand) -> Option<Mend> {
    let is_wording = |it: &Operand| matches!(it.spelling, Spelling::Literal | Spelling::Wording);
    let through =
        |filter: &str| Some((format!("convert it with `{filter}`"), site.piped(own, filter)));
    if symbol == "+" && other.shape.is("array") && own.spelling != Spelling::Wording {
        let is_element = own
            .shape
            .type_names()
            .any(|name| own.shape.is(name) && other.shape.element().may_be(name));
        let is_prose =
            site.source(&own.span).is_some_and(|text| text.starts_with('"') && text.contains(' '));
        let is_appended = own
            .span
            .as_ref()
            .zip(other.span.as_ref())
            .is_none_or(|(own, list)| list.start < own.start);
        if is_element && !is_prose && is_appended {
            let list = site.source(&own.span).map(|element| format!("[{element}]"));
            return Some(("put the new element in `[…]`".into(), own.span.clone().zip(list)));
        }
    }
    if symbol == "+" && other.shape.is("string") && is_wording(other) {
        if let Some(key) = meant_key(&own.shape, &other.shape) {
            let read = site.grouped(own).map(|object| format!("{object}.{key}"));
            return Some((format!("read its `{key}`"), own.span.clone().zip(read)));
        } else if own.shape.is("array") && own.shape.element().is("string") {
            return through("join(\", \")");
        } else if own.shape.is("number") || own.shape.is("boolean") {
            return through(if own.shape.gap().is_some() {
                "(values | tostring) // \"\""
            } else {
                "tostring"
            });
        }
        return None;
    }
    if !own.shape.is("string") || !other.shape.is("number") || symbol == "+" && is_wording(own) {
        return None;
    } else if own.spelling == Spelling::Literal {
        let Some(number) = retyped_literal(&own.shape, &other.shape) else {
            return other
                .shape
                .unit()
                .filter(|unit| *unit == Unit::Seconds)
                .and(through("fromdate"));
        };
        return Some((
            "write the number without quotes".into(),
            own.span.clone().map(|span| (span, number)),
        ));
    }
    let is_time =
        other.shape.unit() == Some(Unit::Seconds) && own.shape.format().is_none() && symbol != "+";
    let is_label =
        symbol == "+" && own.shape.format().is_none() && other.spelling != Spelling::Literal;
    match to_number(&own.shape) {
        _ if is_label => None,
        Some(_) if is_time => through("fromdate"),
        filter => through(filter?),
    }
}

fn wrong_type(site: &Site<'_>, value: &Operand, usage: Use, needed: &Shape) -> Option<Worded> {
    let (name, found, wanted) = (site.name(value), types_of(&value.shape), needed.describe());
    let message = match usage {
        Use::Input(filter) => format!("`{filter}` needs {wanted}, but {name} is {found}"),
        Use::Argument(filter) => {
            format!("an argument of `{filter}` must be {wanted}, but is {found}")
        }
        Use::Element(filter) => format!("`{filter}` cannot take a list in which each is {found}"),
        Use::Key => format!("the key of an object must be a string, but {name} is {found}"),
        _ => format!("{name} is always null here, which fails a template"),
    };
    let shape = &value.shape;
    let filter = match usage {
        Use::Input("tonumber") if shape.is_date() => {
            let fix = site.remark.span.clone().map(|span| (span, "fromdate".into()));
            let message = format!("`tonumber` cannot read {name}, which is a date");
            return Worded::new(mismatch(message, "write `fromdate`"), fix);
        }
        Use::Input("fromdate" | "fromdateiso8601") if shape.is("number") => {
            let seconds = if shape.unit() == Some(Unit::Milliseconds) { ". / 1000" } else { "." };
            let fix = site.replaced(&site.remark.span, seconds.into());
            return Worded::new(mismatch(message, "a time that is a number needs no reading"), fix);
        }
        Use::Input("todate" | "strftime" | "gmtime") if shape.is("string") => {
            Some(if shape.spells_numbers() { "tonumber" } else { "fromdate" })
        }
        Use::Input("strptime" | "fromjson") | Use::Element(_) => None,
        _ if needed.may_be("string") && shape.is("number") && !needed.may_be("array") => {
            Some("tostring")
        }
        Use::Input("[a:b]") if shape.is("number") => Some("tostring"),
        _ if needed.may_be("number") => to_number(shape),
        _ => None,
    };
    if let (Some(key), Use::Input(_)) = (meant_key(shape, needed), usage) {
        let read = site.grouped(value).map(|object| format!("{object}.{key}"));
        return Worded::new(
            mismatch(message, format!("read its `{key}`")),
            value.span.clone().zip(read),
        );
    }
    let Some(filter) = filter else {
        let help = match usage {
            Use::Element(_) => "pick a property of each first, as with `map(.name)`",
            Use::Input(_) if shape.is("array") => {
                "apply it to each element with `map(…)`, or pick one"
            }
            _ => "convert it, or read another property",
        };
        return Worded::new(mismatch(message, help), None);
    };
    let fix = match usage {
        Use::Input(name) if name.starts_with(char::is_alphabetic) => site.preceded(filter),
        _ => site.piped(value, filter),
    };
    Worded::new(mismatch(message, format!("convert it with `{filter}`")), fix)
}
