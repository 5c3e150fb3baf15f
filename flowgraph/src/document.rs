//! Reading a file as people save it.

use crate::value::UniqueKeys;
use crate::{Limits, Value};
use std::borrow::Cow;

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file is past [`Limits::file_size`].
    #[error("the file is larger than {limit} bytes; split it, or raise the `file_size` limit")]
    #[non_exhaustive]
    TooLarge {
        /// The limit in bytes.
        limit: usize,
    },
    /// The bytes are not text in a known encoding.
    #[error("the file is neither UTF-8 nor UTF-16; save it as UTF-8")]
    Encoding,
    /// The file has no content.
    #[error("the file is empty; it should hold JSON or YAML")]
    Empty,
    /// The text is neither JSON nor YAML.
    #[error("invalid {language}: {message}")]
    #[non_exhaustive]
    Syntax {
        /// `JSON` or `YAML`.
        language: &'static str,
        /// The fault, with its line and column.
        message: String,
    },
    /// The document is not an object, so it cannot be a flow.
    #[error("a flow is an object with `nodes`, but this is {0}")]
    NotAnObject(String),
    /// The flow was written by a later version.
    #[error("the flow has format {0}, which is newer than this version reads; upgrade flowgraph")]
    NewerFormat(u64),
}

/// Reads JSON or YAML in UTF-8 or UTF-16, with or without a byte order mark.
///
/// A key that appears twice in one object is an error, since one of its values would be lost.
pub fn read_document(bytes: &[u8], limits: &Limits) -> Result<Value, LoadError> {
    if bytes.len() > limits.file_size() {
        return Err(LoadError::TooLarge { limit: limits.file_size() });
    }
    let text = decode_text(bytes)?;
    if text.trim().is_empty() {
        return Err(LoadError::Empty);
    }
    match serde_json::from_str::<UniqueKeys>(&text) {
        Ok(document) => Ok(document.0),
        // YAML would accept much broken JSON and give it another meaning.
        Err(error) if meant_as_json(&text) => {
            Err(LoadError::Syntax { language: "JSON", message: error.to_string() })
        }
        Err(_) => yaml(&text, limits),
    }
}

/// The text of a file as [`read_document`] reads it, without its byte order mark.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, LoadError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, []) = bytes.as_chunks::<2>() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [_, 0, ..] => utf16(bytes, u16::from_le_bytes).map(Cow::Owned),
        [0, _, ..] => utf16(bytes, u16::from_be_bytes).map(Cow::Owned),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(Cow::Borrowed),
    }
    .ok_or(LoadError::Encoding)
}

/// Brackets that open with a bare word, as in `{id: a}`, are YAML.
fn meant_as_json(text: &str) -> bool {
    let inside = text.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '[');
    text.trim_start().starts_with(['{', '[', '/'])
        && !inside.starts_with(|c: char| c.is_alphabetic() || matches!(c, '\'' | '#' | '_'))
}

fn yaml(text: &str, limits: &Limits) -> Result<Value, LoadError> {
    // Aliases may grow a document to about what the largest file could spell out.
    let most = (limits.file_size() / 32).max(text.len());
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: most,
            max_events: most.saturating_mul(2),
            max_total_scalar_bytes: limits.file_size(),
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options::<UniqueKeys>(text, options).map(|d| d.0).map_err(|error| {
        let line = error.location().and_then(|at| usize::try_from(at.line()).ok());
        let line = line.and_then(|number| text.lines().nth(number.checked_sub(1)?));
        let hint = match line {
            Some(line) if line.contains(": {{") => {
                "; put quotes around a text that starts with `{{`"
            }
            Some(line) if line.contains(": =") => "; put quotes around a binding that holds `: `",
            _ => "",
        };
        let fault = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        LoadError::Syntax { language: "YAML", message: format!("{fault}{hint}") }
    })
}
