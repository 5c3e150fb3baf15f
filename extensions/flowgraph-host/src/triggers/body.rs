//! From the bytes of an HTTP body to an item.

use crate::base::FlowsError;
use encoding_rs::{Encoding, UTF_8};
use flowgraph::{Object, Text, Value};
use indexmap::IndexMap;
use mime::Mime;
use percent_encoding::percent_decode;

/// Reads JSON or a form. Its encoding is that of its byte order mark, else its `charset`, else
/// UTF-8.
pub(super) fn item(body: &[u8], content_type: &str) -> Result<Value, FlowsError> {
    let media_type = media_type(content_type);
    let essence = media_type.as_ref().map_or("", Mime::essence_str);
    let is_json = essence.ends_with("json");
    let is_form = essence == mime::APPLICATION_WWW_FORM_URLENCODED.essence_str();

    let declared = media_type.as_ref().and_then(charset).unwrap_or(UTF_8);
    let (text, encoding, is_malformed) = declared.decode(body);
    if is_malformed && (is_json || is_form) {
        return Err(FlowsError::Invalid(format!(
            "The body is not {}. Name its encoding as the `charset` of `Content-Type`.",
            encoding.name()
        )));
    }
    if is_malformed {
        return Err(FlowsError::UnsupportedBody);
    }
    if text.trim().is_empty() {
        return Ok(Object::new().into());
    }

    // curl calls any body a form unless it is told otherwise.
    let looks_like_json = text.trim_start().starts_with(['{', '[']);
    if is_form && !looks_like_json {
        // A form's escapes stand for bytes of its encoding. In UTF-16, they stand for UTF-8.
        let escaped = encoding.output_encoding();
        let bytes = if escaped == UTF_8 { text.as_bytes() } else { body };
        return Ok(form(bytes, escaped).into());
    }
    text.parse().map_err(|error| {
        if is_json || looks_like_json {
            FlowsError::Invalid(format!("The body is not JSON: {error}."))
        } else {
            FlowsError::UnsupportedBody
        }
    })
}

/// Parameters that cannot be read do not hide the type.
fn media_type(header: &str) -> Option<Mime> {
    let essence = header.split(';').next()?;
    header.parse().or_else(|_| essence.trim().parse()).ok()
}

/// `None` also for a name that is no encoding's, such as `binary`.
fn charset(media_type: &Mime) -> Option<&'static Encoding> {
    let label = media_type.get_param(mime::CHARSET)?;
    Encoding::for_label_no_replacement(label.as_str().as_bytes())
}

/// Reads a URL-encoded form. A name that comes several times has an array.
pub(super) fn form(bytes: &[u8], encoding: &'static Encoding) -> Object {
    let mut fields = IndexMap::<Text, Vec<Value>>::new();
    for field in bytes.split(|byte| *byte == b'&').filter(|field| !field.is_empty()) {
        let mut parts = field.splitn(2, |byte| *byte == b'=');
        let name = unescape(parts.next().unwrap_or_default(), encoding);
        let value = unescape(parts.next().unwrap_or_default(), encoding);
        fields.entry(name).or_default().push(value.into());
    }
    let one_or_all = |values: Vec<Value>| match &values[..] {
        [one] => one.clone(),
        _ => values.into(),
    };
    fields.into_iter().map(|(name, values)| (name, one_or_all(values))).collect()
}

fn unescape(part: &[u8], encoding: &'static Encoding) -> Text {
    let spaced: Vec<_> = part.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    let bytes: Vec<_> = percent_decode(&spaced).collect();
    let (text, _) = encoding.decode_without_bom_handling(&bytes);
    Text::from(&*text)
}
