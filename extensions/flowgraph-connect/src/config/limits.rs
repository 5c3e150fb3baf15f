//! The tables `[[limits]]`.

use super::reader::{Entry, Read};
use flowgraph::capability::{CallField, CallKind, SharedLimit};
use flowgraph::messages::listing;

const MEASURES: [&str; 3] = ["concurrency", "rate", "tokens"];
const FIELDS: [&str; 5] = ["scope", "connection", "tool", "model", "kind"];

pub(super) fn read(entry: &Entry<'_>) -> Read<SharedLimit> {
    entry.only(&[&MEASURES[..], &["period", "per", "only"]].concat())?;
    let mut limit = measure(entry)?;
    for field in entry.list("per", field)? {
        limit = limit.per(field);
    }
    if let Some(only) = entry.get("only") {
        only.only(&FIELDS)?;
    }
    for (name, value) in entry.named("only")? {
        let Some(field) = CallField::parse(name) else { continue };
        let text = value.text()?;
        if field == CallField::Kind && CallKind::parse(&text).is_none() {
            return Err(
                value.fault("must be a kind of call, such as \"tool\", \"http\" or \"model\"")
            );
        }
        limit = limit.only(field, text);
    }
    Ok(limit)
}

fn measure(entry: &Entry<'_>) -> Read<SharedLimit> {
    let most = |count: &Entry<'_>| count.count().map(|count| count as u64);
    let period = || entry.require("period")?.duration();
    match MEASURES.map(|key| entry.get(key)) {
        [Some(calls), None, None] => match entry.get("period") {
            Some(period) => Err(period.fault("is only for `rate` and `tokens`")),
            None => Ok(SharedLimit::concurrency(most(&calls)?)),
        },
        [None, Some(calls), None] => Ok(SharedLimit::rate(most(&calls)?, period()?)),
        [None, None, Some(tokens)] => Ok(SharedLimit::tokens(most(&tokens)?, period()?)),
        _ => Err(entry.fault(&format!("needs exactly one of {}", listing(MEASURES)))),
    }
}

fn field(entry: &Entry<'_>) -> Read<CallField> {
    CallField::parse(&entry.text()?)
        .ok_or_else(|| entry.fault(&format!("must be one of {}", listing(FIELDS))))
}
