//! What a `content-type` header says, and the text of a body.

use encoding_rs::Encoding;
use mime::Mime;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use std::borrow::Cow;

pub(super) struct MediaType {
    /// Without parameters.
    essence: Mime,
    charset: Option<&'static Encoding>,
}

impl MediaType {
    /// `mime` refuses a whole header for one faulty part, and servers do send such headers. So
    /// each part is parsed by itself.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let written = headers.get(CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
        let written = String::from_utf8_lossy(written);
        let mut parts = written.split(';');
        let essence = parts.next().and_then(essence).unwrap_or(mime::APPLICATION_OCTET_STREAM);
        Self { essence, charset: parts.find_map(charset) }
    }

    /// The subtype, or its suffix after `+`.
    fn syntax(&self) -> &str {
        self.essence.suffix().unwrap_or(self.essence.subtype()).as_str()
    }

    pub(super) fn is_json(&self) -> bool {
        self.syntax() == "json" || self.syntax().starts_with("x-amz-json-")
    }

    pub(super) fn is_form(&self) -> bool {
        self.essence == mime::APPLICATION_WWW_FORM_URLENCODED
    }

    fn is_text(&self) -> bool {
        self.essence.type_() == mime::TEXT
            || self.is_json()
            || matches!(self.syntax(), "xml" | "yaml" | "javascript")
    }

    fn is_binary(&self) -> bool {
        let is_media =
            matches!(self.essence.type_().as_str(), "image" | "audio" | "video" | "font");
        !self.is_text() && (is_media || self.essence == mime::APPLICATION_PDF)
    }

    /// The text of a body of this type, or none if the body is binary.
    pub(super) fn decode<'a>(&self, body: &'a [u8]) -> Option<Cow<'a, str>> {
        if self.is_binary() {
            return None;
        }
        // A byte order mark wins over the charset, and is removed.
        let (text, _, is_malformed) = self.charset.unwrap_or(encoding_rs::UTF_8).decode(body);
        if text.contains('\0') || (is_malformed && !self.is_text()) {
            return None;
        }
        Some(text)
    }
}

/// Of several types the last counts, and a bare `json` is `application/json`.
fn essence(written: &str) -> Option<Mime> {
    let last = written.rsplit(',').next()?.trim();
    last.parse().or_else(|_| format!("application/{last}").parse()).ok()
}

fn charset(parameter: &str) -> Option<&'static Encoding> {
    let alone: Mime = format!("text/plain;{}", parameter.trim()).parse().ok()?;
    Encoding::for_label_no_replacement(alone.get_param(mime::CHARSET)?.as_str().as_bytes())
}
