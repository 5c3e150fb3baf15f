//! Finding the answer, and its JSON, in what a model wrote.

use super::broken_json::{Broken, BrokenJson};
use crate::capability::ReasoningSplitter;
use crate::node::{Change, Work};
use crate::{Schema, Value};
use flowgraph_jq::rough_json;

/// The text without the model's reasoning. The error is the message of `invalid_output`.
pub(super) fn answer_in(work: &dyn Work, text: &str) -> Result<String, &'static str> {
    if !work.has(Change::RealAnswers) {
        return Ok(text.into());
    }
    let split = ReasoningSplitter::split(text);
    if split.is_unclosed {
        Err("the text has no answer, since it never closes the tag that opens its reasoning.")
    } else {
        Ok(split.text)
    }
}

/// The JSON of `text`, which may be bare, fenced or among prose. Of several candidates, the first
/// that fits the schema wins: fenced ones in order, then the others from the longest down.
///
/// The error is the message of `invalid_output`, and tells a model what to mend.
pub(super) fn extract_json(
    work: &dyn Work,
    text: &str,
    schema: Option<&Schema>,
) -> Result<Value, String> {
    let candidates = parse(work, text).map_or_else(|| embedded(work, text), |bare| vec![bare]);
    let mut schema = schema.map(|it| it.bounded_if(work.has(Change::BoundedSchemas)));
    let mut first_fault = None;
    for candidate in candidates {
        let fitted = match &schema {
            Some(schema) if work.has(Change::MendedJson) => schema.fit(&candidate, &candidate),
            Some(schema) => schema.check(&candidate).map(|()| candidate),
            None => Ok(candidate),
        };
        match fitted {
            Ok(value) => return Ok(value),
            Err(fault) => _ = first_fault.get_or_insert(fault),
        }
        schema = schema.map(|it| std::borrow::Cow::Owned(it.unexplained()));
    }
    Err(match first_fault {
        Some(fault) => format!("the JSON does not fit the schema: {fault}"),
        None => "the text holds no complete JSON value.".into(),
    })
}

fn parse(work: &dyn Work, json: &str) -> Option<Value> {
    if work.has(Change::ExactNumbers) { json.parse().ok() } else { rough_json(json).ok() }
}

fn embedded(work: &dyn Work, text: &str) -> Vec<Value> {
    // Without it, this also finds what follows the fault in a broken value.
    let only_whole = work.has(Change::RealAnswers);
    let mut fenced = Vec::new();
    let mut loose = Vec::new();
    let mut broken = BrokenJson::default();
    let mut at = 0;
    while let Some(start) = text[at..].find(['{', '[', '`']).map(|offset| at + offset) {
        let fence = text[start..].strip_prefix("```");
        let rest = fence.map_or(&text[start..], |f| f.trim_start_matches(char::is_alphabetic));
        let before = &text[..text.len() - rest.len()];
        let (value, mut length) = leading(rest);
        // Only `parse` keeps long numbers.
        let value = value.and_then(|_| parse(work, &rest[..length]));
        let closed = || rest[length..].trim_start().starts_with("```");
        match value {
            Some(value) if fence.is_some() && closed() => fenced.push(value),
            Some(_) if only_whole && broken.is_piece(before, &rest[length..]) => {}
            Some(value) if value.depth() > 0 => loose.push((length, value)),
            None if only_whole => {
                if let Some(Broken { text: json, is_closed }) = broken.leading(rest) {
                    // `[0, 1)` in prose neither closes nor is cut off.
                    let is_cut_off =
                        !is_closed && (length == rest.len() || json.contains(['{', '"']));
                    let has_key = json.contains("\":") || json.contains("':");
                    let is_fenced =
                        fence.is_some() && rest[json.len()..].trim_start().starts_with("```");
                    // This may be the answer, and what came before it a draft or an example.
                    if is_cut_off || is_fenced || has_key {
                        loose.clear();
                    }
                    if is_cut_off || is_fenced {
                        fenced.clear();
                    }
                    length = length.max(json.len());
                }
            }
            _ => {}
        }
        // Never going back keeps this linear.
        at = text.ceil_char_boundary((before.len() + length).max(start + 1));
    }
    loose.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
    fenced.into_iter().chain(loose.into_iter().map(|(_, value)| value)).collect()
}

/// The value that `text` starts with, if any, and how many bytes were read.
fn leading(text: &str) -> (Option<Value>, usize) {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    match values.next() {
        Some(Ok(value)) => (Some(value), values.byte_offset()),
        Some(Err(error)) if !error.is_eof() => {
            let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let read = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            (None, text.floor_char_boundary(read))
        }
        _ => (None, text.len()),
    }
}
