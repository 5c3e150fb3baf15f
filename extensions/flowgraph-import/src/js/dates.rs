//! Luxon's `DateTime` and JavaScript's `Date`.

use super::Outcome;
use super::methods::Row;
use super::term::{Term, Type};
use super::translator::Translator;
use super::tree::Js;
use crate::jq::quote;

/// The methods that n8n also gives to a text in ISO 8601.
pub(super) const ON_TEXT: [&str; 4] = ["plus", "minus", "format", "isWeekend"];

const TIME: &[Row] = &[
    ("toISO", "", "iso", Type::String),
    ("toString", "", "iso", Type::String),
    ("toJSON", "", "iso", Type::String),
    ("toISODate", "", "formatted(\"%F\")", Type::String),
    ("toSQLDate", "", "formatted(\"%F\")", Type::String),
    ("toISOTime", "", "formatted(\"%T.%L\") + zone_mark", Type::String),
    ("toSQL", "", "formatted(\"%F %T.%L \") + zone_mark", Type::String),
    ("toMillis", "", ".ms", Type::Number),
    ("valueOf", "", ".ms", Type::Number),
    ("toSeconds", "", ".ms / 1000", Type::Number),
    ("toUnixInteger", "", ".ms / 1000 | floor", Type::Number),
    ("toUTC", "", "in_zone(\"UTC\")", Type::Time),
    ("toLocal", "", "in_zone(zone)", Type::Time),
    ("setZone", "s", "in_zone({0})", Type::Time),
    ("toDateTime", "", ".", Type::Time),
    ("toJSDate", "", "in_zone(zone)", Type::Date),
    ("plus", "v", "later({0})", Type::Time),
    ("plus", "ns", "later({({1}): ({0})})", Type::Time),
    ("minus", "v", "earlier({0})", Type::Time),
    ("minus", "ns", "earlier({({1}): ({0})})", Type::Time),
    ("set", "v", "with_parts({0})", Type::Time),
    ("startOf", "s", "start_of({0})", Type::Time),
    ("endOf", "s", "end_of({0})", Type::Time),
    ("isWeekend", "", "part(\"%u\") > 5", Type::Boolean),
];

const DATE: &[Row] = &[
    ("toISOString", "", "utc_iso", Type::String),
    ("toJSON", "", "utc_iso", Type::String),
    ("getTime", "", ".ms", Type::Number),
    ("valueOf", "", ".ms", Type::Number),
    ("getFullYear", "", "part(\"%Y\")", Type::Number),
    ("getMonth", "", "part(\"%m\") - 1", Type::Number),
    ("getDate", "", "part(\"%d\")", Type::Number),
    ("getDay", "", "part(\"%w\")", Type::Number),
    ("getHours", "", "part(\"%H\")", Type::Number),
    ("getMinutes", "", "part(\"%M\")", Type::Number),
    ("getSeconds", "", "part(\"%S\")", Type::Number),
    ("toDateTime", "", ".", Type::Time),
];

/// Luxon's tokens in English, and the same for the function `formatted`.
const TOKENS: &str = "y=%Y;yy=%y;yyyy=%Y;M=%-m;MM=%m;MMM=%b;MMMM=%B;L=%-m;LL=%m;LLL=%b;LLLL=%B;\
    d=%-d;dd=%d;E=%u;EEE=%a;EEEE=%A;c=%u;ccc=%a;cccc=%A;H=%-H;HH=%H;h=%-I;hh=%I;m=%-M;mm=%M;s=%-S;ss=%S;\
    SSS=%L;u=%L;a=%p;W=%-V;WW=%V;kkkk=%G;o=%-j;ooo=%j;X=%s;Z=%K;ZZ=%Q;ZZZ=%q;z=%N;\
    D=%-m/%-d/%Y;DD=%b %-d, %Y;DDD=%B %-d, %Y;DDDD=%A, %B %-d, %Y;T=%H:%M;TT=%H:%M:%S";

fn writing_pattern(mut format: &str) -> Outcome<String> {
    let mut pattern = String::new();
    while let Some(first) = format.chars().next() {
        if first == '\'' {
            let (text, rest) = format[1..].split_once('\'').unwrap_or((&format[1..], ""));
            pattern.push_str(&if text.is_empty() { "'".into() } else { text.replace('%', "%%") });
            format = rest;
            continue;
        }
        let (token, rest) = format.split_at(format.len() - format.trim_start_matches(first).len());
        match TOKENS.split(';').filter_map(|pair| pair.split_once('=')).find(|pair| pair.0 == token)
        {
            Some((_, directive)) => pattern.push_str(directive),
            None if "SusmhHZzadcELMyGkWniqoXxDtTfF".contains(first) => {
                return Err(format!("the date token `{token}` cannot be translated"));
            }
            None => pattern.push_str(&token.replace('%', "%%")),
        }
        format = rest;
    }
    Ok(pattern)
}

pub(super) fn reading_pattern(format: &str) -> Outcome<String> {
    let pattern = writing_pattern(format)?;
    let has_date = ["%Y", "%y"].iter().any(|year| pattern.contains(year)) && pattern.contains("d");
    if !has_date || ["%L", "%K", "%Q", "%q", "%N"].iter().any(|own| pattern.contains(own)) {
        return Err(
            "only a format with a year and a day, and no fraction or zone, can be read".into()
        );
    }
    Ok(quote(&pattern))
}

pub(super) fn property(time: Term, name: &str) -> Outcome<Term> {
    let (function, pattern, of) = match name {
        "ts" => return time.number(),
        "zoneName" => return Ok(time.pipe(".zone", Type::String)),
        "offset" => return Ok(time.pipe("offset / 60000", Type::Number)),
        "isInDST" => return Ok(time.pipe("is_summer_time", Type::Boolean)),
        "monthLong" => ("formatted", "B", Type::String),
        "monthShort" => ("formatted", "b", Type::String),
        "weekdayLong" => ("formatted", "A", Type::String),
        "weekdayShort" => ("formatted", "a", Type::String),
        _ => {
            let names = [
                "year",
                "month",
                "day",
                "hour",
                "minute",
                "second",
                "millisecond",
                "weekday",
                "weekNumber",
                "ordinal",
            ];
            let at = names.iter().position(|known| *known == name);
            let at = at.ok_or_else(|| format!("`{name}` of a date cannot be translated"))?;
            ("part", &"YmdHMSLuVj"[at..=at], Type::Number)
        }
    };
    Ok(time.pipe(format!("{function}(\"%{pattern}\")"), of))
}

impl Translator<'_> {
    pub(super) fn date_method(
        &mut self,
        base: Term,
        name: &str,
        arguments: &[Js],
    ) -> Outcome<Term> {
        match (name, arguments) {
            ("format" | "toFormat", [format]) if name == "format" || base.of == Type::Time => {
                let format = format.text().ok_or("a date format from data cannot be translated")?;
                Ok(base
                    .pipe(format!("formatted({})", quote(&writing_pattern(format)?)), Type::String))
            }
            _ if base.of == Type::Time => self.by_table(TIME, base, name, arguments),
            _ => self.by_table(DATE, base, name, arguments),
        }
    }
}
