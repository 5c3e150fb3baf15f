//! What a `content-type` header says.

use encoding_rs::Encoding;
use reqwest::header::{CONTENT_TYPE, HeaderMap};

/// In lower case, and empty if there is no header.
pub(super) struct MediaType(String);

impl MediaType {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let written = headers.get(CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
        Self(String::from_utf8_lossy(written).to_ascii_lowercase())
    }

    fn essence(&self) -> &str {
        self.0.split(';').next().unwrap_or_default().trim()
    }

    /// The subtype, or its suffix after `+`.
    fn syntax(&self) -> &str {
        self.essence().rsplit(['/', '+']).next().unwrap_or_default()
    }

    pub(super) fn is_json(&self) -> bool {
        self.syntax() == "json" || self.syntax().starts_with("x-amz-json-")
    }

    pub(super) fn is_form(&self) -> bool {
        self.essence() == "application/x-www-form-urlencoded"
    }

    pub(super) fn is_text(&self) -> bool {
        self.essence().starts_with("text/")
            || self.is_json()
            || matches!(self.syntax(), "xml" | "yaml" | "javascript")
    }

    pub(super) fn is_binary(&self) -> bool {
        let kinds = ["image/", "audio/", "video/", "font/", "application/pdf"];
        !self.is_text() && kinds.iter().any(|kind| self.essence().starts_with(kind))
    }

    pub(super) fn charset(&self) -> Option<&'static Encoding> {
        let label = self.0.split(';').find_map(|part| part.trim().strip_prefix("charset="))?;
        Encoding::for_label_no_replacement(label.trim_matches('"').as_bytes())
    }
}
