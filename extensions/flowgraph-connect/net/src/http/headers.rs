//! The headers of a request.

use super::encode;
use super::fault::Fault;
use flowgraph::{Text, Value};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

/// `HeaderMap` panics when it grows too large.
const MOST: usize = 256;
const RESERVED: [&str; 4] = ["host", "content-length", "transfer-encoding", "upgrade"];
/// With `%` escaped too, different keys stay different.
const KEY_ESCAPES: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'"').add(b',').add(b'\\');

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

pub(super) fn checked<'a>(
    written: impl Iterator<Item = (&'a Text, &'a Value)>,
) -> Result<HeaderMap, Fault> {
    let mut headers = HeaderMap::new();
    for (index, (name, value)) in written.enumerate().filter(|(_, (_, value))| !value.is_null()) {
        if headers.len() == MOST {
            return Err(Fault::Header(format!("a request can have at most {MOST} headers")));
        }
        // A bad name is often a whole `Name: secret` line, so it is not quoted.
        let name = HeaderName::from_bytes(name.as_bytes()).map_err(|_| {
            let place = index + 1;
            Fault::Header(format!(
                "the name of header number {place} is not valid: use letters, digits and hyphens"
            ))
        })?;
        if is_reserved(&name) {
            return Err(Fault::Header(format!("a flow cannot set the header `{name}`: remove it")));
        }
        let value = encode::text(value);
        let value = HeaderValue::from_str(value.trim_matches([' ', '\t'])).map_err(|_| {
            Fault::Header(format!(
                "the header `{name}` holds a line break or another control character: remove it"
            ))
        })?;
        headers.append(name, value);
    }
    Ok(headers)
}

pub(super) fn is_reserved(name: &HeaderName) -> bool {
    RESERVED.contains(&name.as_str())
}

pub(super) fn add_idempotency_key(headers: &mut HeaderMap, key: &str) {
    if !key.is_empty()
        && let Ok(value) = utf8_percent_encode(key, KEY_ESCAPES).to_string().parse()
    {
        headers.entry(IDEMPOTENCY_KEY).or_insert(value);
    }
}
