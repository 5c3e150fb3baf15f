//! Writes values as queries and bodies.

use super::fault::Fault;
use super::media::MediaType;
use flowgraph::{Text, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde::de::IgnoredAny;
use std::borrow::Cow;
use url::Url;

/// A space becomes `%20`, since not every server reads `+` as one.
const ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A string as it is, and anything else as JSON.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

pub(super) fn query<'a>(url: &mut Url, members: impl Iterator<Item = (&'a Text, &'a Value)>) {
    let added = pairs(members);
    if !added.is_empty() {
        let own = url.query().filter(|own| !own.is_empty());
        url.set_query(Some(&own.map(|own| format!("{own}&{added}")).unwrap_or(added)));
    }
}

/// Also sets `content-type`, unless the flow has.
pub(super) fn body(body: &Value, headers: &mut HeaderMap) -> Result<String, Fault> {
    let asked = MediaType::of(headers);
    let default =
        if body.as_str().is_some() { "text/plain; charset=utf-8" } else { "application/json" };
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(default));
    let is_json_text = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    Ok(match body {
        Value::String(text) if asked.is_json() && !is_json_text(text) => body.to_string(),
        Value::String(text) => text.to_string(),
        Value::Object(object) if asked.is_form() => pairs(object.iter()),
        _ if asked.is_form() => return Err(Fault::FormBody(body.type_name())),
        _ => body.to_string(),
    })
}

fn pairs<'a>(members: impl Iterator<Item = (&'a Text, &'a Value)>) -> String {
    let mut encoded = String::new();
    for (key, value) in members {
        let values = value.as_array().map_or(std::slice::from_ref(value), |array| array);
        for value in values.iter().filter(|value| !value.is_null()) {
            if !encoded.is_empty() {
                encoded.push('&');
            }
            encoded.extend(utf8_percent_encode(key, ESCAPES));
            encoded.push('=');
            encoded.extend(utf8_percent_encode(&text(value), ESCAPES));
        }
    }
    encoded
}
