//! Reads a response into `{status, headers, body}`.

use super::fault::Fault;
use super::media::MediaType;
use flowgraph::capability::HttpResponse;
use flowgraph::{Object, Value};
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, HeaderMap, HeaderValue};

pub(super) async fn read(mut reply: Response, limit: usize) -> Result<HttpResponse, Fault> {
    let status = reply.status().as_u16();
    // This is the length of the body to come: 0 for HEAD, whatever the header says.
    if reply.content_length().is_some_and(|length| length > limit as u64) {
        return Err(Fault::TooLarge { status, limit });
    }
    let mut bytes = Vec::new();
    while let Some(chunk) =
        reply.chunk().await.map_err(|error| Fault::transport(reply.url(), error))?
    {
        if chunk.len() > limit - bytes.len() {
            return Err(Fault::TooLarge { status, limit });
        }
        bytes.extend_from_slice(&chunk);
    }
    let body = decode(&bytes, reply.headers());
    if body.is_none() && reply.status().is_success() {
        return Err(Fault::Binary { status });
    }
    Ok(HttpResponse::new(status, joined(reply.headers()), body))
}

fn joined(headers: &HeaderMap) -> Object {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let values = |name| headers.get_all(name).iter().map(text).collect::<Vec<_>>().join(", ");
    headers.keys().map(|name| (name.as_str(), values(name))).collect()
}

/// None if the body is binary.
fn decode(bytes: &[u8], headers: &HeaderMap) -> Option<Value> {
    if bytes.is_empty() {
        return Some(Value::Null);
    }
    if is_compressed(headers) {
        return None;
    }
    let media = MediaType::of(headers);
    let text = media.decode(bytes)?;
    let parsed = media.is_json().then(|| text.parse().ok()).flatten();
    Some(parsed.unwrap_or_else(|| Value::from(&*text)))
}

/// Only real codings count, since some servers put a charset in this header.
fn is_compressed(headers: &HeaderMap) -> bool {
    let written = headers.get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
    let written = written.unwrap_or_default().to_ascii_lowercase();
    ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|coding| written.contains(coding))
}
