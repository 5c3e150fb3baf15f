//! Whether the strings or numbers that a binding gives are those that a parameter takes.

use super::conversion::{filtered, operand_of, scaling};
use super::misread_value::wrong_unit;
use super::remarks::choices;
use flowgraph::node::{Format, Shape};
use flowgraph::{Diagnostic, Severity, Value};

/// The digits that a parameter takes after the point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Any,
    Whole,
    /// It is a text with just so many.
    Decimals(u32),
}

impl Precision {
    /// `types` are those that the schema allows.
    pub(super) fn of(schema: &Value, types: &[&str]) -> Self {
        let decimals = || {
            let (_, after) = schema["pattern"].as_str()?.split_once("\\.")?;
            let count = after.strip_prefix("\\d{").or(after.strip_prefix("[0-9]{"))?;
            count.split_once('}')?.0.parse().ok()
        };
        let is_whole = types.contains(&"integer") && !types.contains(&"number");
        if is_whole { Self::Whole } else { decimals().map_or(Self::Any, Self::Decimals) }
    }
}

/// What a parameter takes, in words.
fn taken(wanted: &Shape) -> Option<String> {
    Some(match (wanted.listed(), wanted.bounds()) {
        (Some(values), _) => format!("one of {}", choices(values)),
        (_, [Some(least), Some(most)]) => format!("between {least} and {most}"),
        (_, [Some(least), None]) => format!("in the range from {least}"),
        (_, [None, most]) => format!("in the range up to {}", most?),
    })
}

/// The finding for the parameter `name`, and the binding that mends it.
pub(super) fn check(
    name: &str,
    source: Option<&str>,
    found: &Shape,
    wanted: &Shape,
    precision: Precision,
) -> Option<(Diagnostic, Option<String>)> {
    let is_whole = precision == Precision::Whole && found.is("number");
    let present = found.clone().without_null();
    let through = |filter| filtered(source?, found, filter);
    let warning = |message: String| Diagnostic::warning("type_mismatch", message);
    let refused: Vec<_> =
        found.listed().into_iter().flatten().filter(|it| !wanted.admits(it)).cloned().collect();
    if !present.overlaps(wanted) {
        let message = format!("{name} must be {}, which this never gives", taken(wanted)?);
        let severity = if found.gap().is_some() { Severity::Warning } else { Severity::Error };
        let finding = warning(message).with_severity(severity);
        Some((finding.with_help("give a value that its schema allows"), None))
    } else if !refused.is_empty() {
        let message =
            format!("{name} must be {}, but may be {}", taken(wanted)?, choices(&refused));
        Some((warning(message).with_help("map the values with `if`, or with an object"), None))
    } else if let Some((own, needed)) = found.unit().zip(wanted.unit()).filter(|(a, b)| a != b) {
        let scaled =
            source.and_then(operand_of).map(|it| format!("={it} {}", scaling(own, needed)));
        let rounded = scaled.map(|it| if is_whole { it + " | floor" } else { it });
        Some((
            wrong_unit(&format!("the value of {name}"), own, needed),
            rounded.filter(|_| found.gap().is_none()),
        ))
    } else if is_whole && found.has_fractions() {
        let message = format!("{name} must be a whole number, but this may give a fraction");
        // Rounding an amount that is not scaled would hide that it is in another unit.
        let fix = match found.unit() {
            Some(_) => through("floor"),
            None => through("round").filter(|it| it.contains("* 100") || it.contains("100 *")),
        };
        Some((warning(message).with_help("add `| round`, if the unit is right"), fix))
    } else if let Precision::Decimals(digits) = precision
        && let Some(number) = source.and_then(|it| it.strip_suffix("tostring"))
        && found.has_fractions()
    {
        let message = format!("{name} must have {digits} decimals, which `tostring` does not keep");
        let finding = warning(message).with_help(format!("write `tofixed({digits})`"));
        Some((finding, Some(format!("{number}tofixed({digits})"))))
    } else if found.is_date() && wanted.is_date() && found.format() != wanted.format() {
        let (needed, fix) = match wanted.format() {
            Some(Format::Date) => ("without", through(".[:10]")),
            _ => ("with", through("fromdate | todate")),
        };
        let message = format!("{name} must be a date {needed} a time");
        Some((warning(message).with_help("convert it with `fromdate` and `strftime`"), fix))
    } else {
        None
    }
}
