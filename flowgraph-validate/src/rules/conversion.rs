//! The jq that turns a value into the type or the unit that is needed, where that is clear.

use flowgraph::Value;
use flowgraph::node::{Format, Gap, Shape, Unit, is_id};

/// The filter that reads a text as a number.
pub(super) fn to_number(text: &Shape) -> Option<&'static str> {
    match text.is("string") {
        true if text.is_date() => Some("fromdate"),
        true if text.listed().is_none() || text.spells_numbers() => Some("tonumber"),
        _ => None,
    }
}

/// A literal as one of the type of `other`: `"5"` as `5`, or `true` as `"true"`.
pub(super) fn retyped_literal(literal: &Shape, other: &Shape) -> Option<String> {
    let retyped = match literal.single()? {
        Value::String(text) => text.parse().ok().filter(|it: &Value| it.depth() == 0)?,
        scalar => scalar.to_string().into(),
    };
    let is_same_type = other.is(retyped.type_name()) && !other.is_date();
    let is_flag = literal.is("boolean") && other.listed().is_none();
    (is_same_type && !is_flag && (other.listed().is_none() || other.admits(&retyped)))
        .then(|| retyped.to_string())
}

/// What turns a count of one unit into one of another, such as `/ 1000`.
pub(super) fn scaling(found: Unit, needed: Unit) -> String {
    let (found, needed) = (found as u32, needed as u32);
    if found < needed { format!("/ {}", needed / found) } else { format!("* {}", found / needed) }
}

/// The one key of an object that is clearly meant where `wanted` is needed.
pub(super) fn meant_key<'a>(object: &'a Shape, wanted: &Shape) -> Option<&'a str> {
    let fields = &object.record().filter(|_| object.is("object"))?.fields;
    let mut lists = fields.iter().filter(|(_, member)| member.is("array") && wanted.is("array"));
    let only_list = lists.next().filter(|_| lists.next().is_none());
    let only = fields.first().filter(|_| fields.len() == 1);
    let (key, member) = only_list.or(only).or(fields.get_key_value("message"))?;
    let fits = member.type_names().any(|name| member.is(name) && wanted.may_be(name));
    (fits && is_id(key)).then_some(key.as_str())
}

/// The program of a binding, unless a comment would swallow what is added to it.
fn program_of(source: &str) -> Option<&str> {
    source.strip_prefix('=').map(str::trim).filter(|program| !program.contains('#'))
}

fn is_path(program: &str) -> bool {
    program.chars().all(|sign| sign.is_alphanumeric() || "_.[]".contains(sign))
}

/// The program of a binding, as it can stand beside an operator.
pub(super) fn operand_of(source: &str) -> Option<String> {
    let program = program_of(source)?;
    Some(if is_path(program) { program.into() } else { format!("({program})") })
}

/// The binding with a filter at its end, which leaves a null as it is.
pub(super) fn filtered(source: &str, found: &Shape, filter: &str) -> Option<String> {
    let values = if found.gap().is_some() { "values | " } else { "" };
    Some(format!("={} | {values}{filter}", program_of(source)?))
}

/// What to do where a binding gives another type than is wanted.
pub(super) fn advice(found: &Shape, wanted: &Shape) -> &'static str {
    match found {
        _ if found.is("object") => "read one of its properties",
        _ if found.is("array") => "pick an element, or join them as with `join(\", \")`",
        _ if wanted.is("array") => "collect the elements with `[…]`, or cut a text with `split`",
        _ if wanted.listed().is_some() => "give one of the values that it takes",
        _ if found.is("boolean") => {
            "`and`, `or` and comparisons give a boolean; for a default, write `//`"
        }
        _ if wanted.is_date() => "write a time in seconds with `todate` or `strftime`",
        _ if found.is("number") && wanted.may_be("string") => "convert it with `tostring`",
        _ if found.is_date() => "read it with `fromdate`",
        _ if found.is("string") && wanted.may_be("number") => {
            "convert it with `tonumber`; a template always gives a string"
        }
        _ if found.is("string") => "write a program with `=`; a template always gives a string",
        _ => "read another property",
    }
}

/// The binding, changed to give what is wanted in place of a value of another type.
pub(super) fn converted(source: &str, found: &Shape, wanted: &Shape) -> Option<String> {
    let program = program_of(source)?;
    let wants = |name| wanted.may_be(name) && wanted.listed().is_none();
    if found.is("boolean") && program.contains(" or ") && program.split(" or ").all(is_value) {
        return Some(format!("={}", program.replace(" or ", " // ")));
    } else if let Some(key) = meant_key(found, wanted).filter(|_| is_path(program)) {
        return Some(format!("={}.{key}", program.strip_suffix('.').unwrap_or(program)));
    } else if let Some((list, _)) = program.rsplit_once("| join(").filter(|_| wanted.is("array")) {
        return Some(format!("={}", list.trim_end()));
    } else if wants("array") && !found.may_be("array") {
        let is_element =
            found.type_names().any(|name| found.is(name) && wanted.element().may_be(name));
        // A plural may name a text that lists several.
        let is_one = !found.is("string") || !program.ends_with('s') && is_path(program);
        return (program.contains("[]")
            || is_element && is_one && found.gap().is_none() && !found.is("object"))
        .then(|| format!("=[{program}]"));
    }
    let filter = match (found.unit(), wanted.format()) {
        (Some(Unit::Seconds), Some(Format::DateTime)) => "todate",
        (Some(Unit::Seconds), Some(Format::Date)) => "strftime(\"%F\")",
        (Some(Unit::Milliseconds), Some(Format::DateTime)) => ". / 1000 | todate",
        _ if wanted.is_date() => return None,
        _ if found.is("number") && wants("string") => "tostring",
        _ if found.is("array") && found.element().is("string") && wants("string") => "join(\", \")",
        _ if found.is_date() && wanted.unit() == Some(Unit::Milliseconds) => "fromdate * 1000",
        _ if wanted.may_be("number") => to_number(found)?,
        _ => return None,
    };
    filtered(source, found, filter)
}

/// Whether a piece of a program is a path or a literal text.
fn is_value(piece: &str) -> bool {
    let piece = piece.trim();
    is_path(piece) || piece.parse::<Value>().is_ok()
}

/// The binding as a test of whether it gives anything.
pub(super) fn as_test(source: &str, found: &Shape) -> Option<String> {
    let program = program_of(source)?;
    let is_position =
        found.is("number") && found.gap() == Some(Gap::Null) && program.contains("index(");
    if found.is("array") {
        Some(format!("={program} | length > 0"))
    } else if is_position || found.gap().is_some() && (found.is("string") || found.is("object")) {
        Some(format!("={} != null", operand_of(source)?))
    } else {
        None
    }
}

/// The binding of a number as a duration such as `90s`.
pub(super) fn as_duration(source: &str, found: &Shape) -> Option<String> {
    let sign = match found.unit()? {
        Unit::Milliseconds => "ms",
        Unit::Seconds => "s",
        Unit::Minutes => "m",
        Unit::Hours => "h",
        Unit::Days => "d",
    };
    // A time that is computed may be a moment, and no length.
    let program = program_of(source).filter(|program| is_path(program) && *program != "now")?;
    Some(format!("{{{{ {program} }}}}{sign}"))
}
