//! JSON that was sent as a string.

use flowgraph::{Object, Value};

/// Stands for a part while the JSON is read. It is of Unicode's private use.
const MARK: char = '\u{e000}';

/// The binding that a text of JSON stands for. A `{{ }}` in a string stays a part of that string,
/// and one in the place of a value becomes a program.
pub(crate) fn json_with_parts(text: &str) -> Option<Value> {
    if let Ok(json) = text.parse() {
        return Some(json);
    } else if text.contains(MARK) {
        return None;
    }
    let (mut json, mut parts, mut copied) = (String::new(), Vec::new(), 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for range in super::parts(text) {
        let before = &text[copied..range.start - 2];
        for letter in before.chars() {
            is_in_string ^= letter == '"' && !is_escaped;
            is_escaped = letter == '\\' && !is_escaped;
        }
        let program = &text[range.clone()];
        let (quote, part) = match is_in_string {
            true => ("", format!("{{{{{program}}}}}")),
            false => ("\"", format!("={}", program.trim())),
        };
        json += &format!("{before}{quote}{MARK}{}{MARK}{quote}", parts.len());
        parts.push(part);
        copied = range.end + 2;
    }
    filled(&(json + &text[copied..]).parse().ok()?, &parts)
}

/// `None` if a key has a part, since keys are no bindings.
fn filled(value: &Value, parts: &[String]) -> Option<Value> {
    match value {
        Value::String(text) => {
            let piece = |(at, piece): (usize, &str)| match at % 2 {
                0 => Some(piece.to_owned()),
                _ => parts.get(piece.parse::<usize>().ok()?).cloned(),
            };
            text.split(MARK).enumerate().map(piece).collect::<Option<String>>().map(Value::from)
        }
        Value::Array(elements) => elements.iter().map(|element| filled(element, parts)).collect(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| {
                filled(member, parts).filter(|_| !key.contains(MARK)).map(|member| (key, member))
            });
            members.collect::<Option<Object>>().map(Value::from)
        }
        scalar => Some(scalar.clone()),
    }
}
