//! The tables `[[limits]]`.

use super::reader::{Entry, Read};
use flowgraph::capability::{CallField, CallKind, SharedLimit};
use flowgraph::messages::listing;

const MEASURES: [&str; 3] = ["concurrency", "rate", "tokens"];
const FIELDS: [&str; 5] = ["scope", "connection", "tool", "model", "kind"];

pub(super) fn read(entry: &Entry<'_>) -> Read<SharedLimit> {
    entry.only(&[&MEASURES[..], &["period", "per", "only"]].concat())?;
    let mut limit = measure(entry)?;
    let mut fields = entry.list("per", field)?;
    limit = fields.iter().copied().fold(limit, SharedLimit::per);
    // The kinds that a call must have, all at once.
    let mut kinds = Vec::from_iter(entry.get("tokens").map(|_| CallKind::Model));
    if let Some(only) = entry.get("only") {
        only.only(&FIELDS)?;
    }
    for (name, value) in entry.named("only")? {
        let Some(field) = CallField::parse(name) else { continue };
        let text = value.text()?;
        if field == CallField::Kind {
            let fault = r#"must be a kind of call, such as "tool", "http" or "model""#;
            kinds.push(CallKind::parse(&text).ok_or_else(|| value.fault(fault))?);
        }
        fields.push(field);
        limit = limit.only(field, text);
    }
    kinds.extend(fields.contains(&CallField::Tool).then_some(CallKind::Tool));
    kinds.extend(fields.contains(&CallField::Model).then_some(CallKind::Model));
    if let Some([one, other]) = kinds.windows(2).find(|pair| pair[0] != pair[1]) {
        let (one, other) = (one.as_str(), other.as_str());
        let fault =
            format!("limits nothing, since no call is both `{one}` and `{other}`; split it");
        return Err(entry.fault(&fault));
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
