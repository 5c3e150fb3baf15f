//! Cuts JSON where its large values begin and end. A value then gives the same pieces in whatever
//! payload it comes, and a store keeps equal pieces once.

use serde::{Deserialize, Serialize};

/// A value of so many bytes is cut out.
const LARGE: usize = 32 << 10;
/// What lies between two cuts is a piece from this length on.
const SHORTEST_PIECE: usize = 1 << 10;
/// A journal only grows, so all but the last piece of it are stored already when it comes again.
const LONGEST_PIECE: usize = 1 << 20;
/// How a record of a journal begins. It is a string that holds JSON.
const RECORD: &str = "\"fg";

/// A stretch of a text. `Piece` is its bytes, or else their id.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part<Piece> {
    Text(String),
    Piece(Piece),
    /// The parts from here to [`Self::Unquote`] are the content of a JSON string.
    Quote,
    Unquote,
}

impl<Piece> Part<Piece> {
    pub(crate) async fn try_map<Other, Error, F: Future<Output = Result<Other, Error>>>(
        self,
        convert: impl FnOnce(Piece) -> F,
    ) -> Result<Part<Other>, Error> {
        Ok(match self {
            Self::Text(text) => Part::Text(text),
            Self::Piece(piece) => Part::Piece(convert(piece).await?),
            Self::Quote => Part::Quote,
            Self::Unquote => Part::Unquote,
        })
    }
}

pub(crate) fn split(json: &str) -> Vec<Part<Vec<u8>>> {
    let mut parts = Vec::new();
    for stretch in stretches(json) {
        let Some(record) = record_in(stretch) else {
            add(&mut parts, stretch);
            continue;
        };
        parts.push(Part::Quote);
        stretches(&record).into_iter().for_each(|inner| add(&mut parts, inner));
        parts.push(Part::Unquote);
    }
    parts
}

pub(crate) fn join(parts: Vec<Part<Vec<u8>>>) -> serde_json::Result<Vec<u8>> {
    let (mut whole, mut quoted_from) = (Vec::new(), 0);
    for part in parts {
        match part {
            Part::Text(text) => whole.extend_from_slice(text.as_bytes()),
            Part::Piece(bytes) => whole.extend_from_slice(&bytes),
            Part::Quote => quoted_from = whole.len(),
            Part::Unquote => {
                let content = whole.split_off(quoted_from);
                let content = String::from_utf8_lossy(&content);
                serde_json::to_writer(&mut whole, &content)?;
            }
        }
    }
    Ok(whole)
}

fn add(parts: &mut Vec<Part<Vec<u8>>>, stretch: &str) {
    if stretch.len() < SHORTEST_PIECE {
        return parts.push(Part::Text(stretch.into()));
    }
    parts.extend(stretch.as_bytes().chunks(LONGEST_PIECE).map(|piece| Part::Piece(piece.into())));
}

/// The content of a record, if quoting that gives the same bytes again.
fn record_in(stretch: &str) -> Option<String> {
    if !stretch.starts_with(RECORD) {
        return None;
    }
    let content: String = serde_json::from_str(stretch).ok()?;
    (serde_json::to_string(&content).ok()? == stretch).then_some(content)
}

/// The text, cut before and after each large string, array and object.
fn stretches(text: &str) -> Vec<&str> {
    let (mut cuts, mut open) = (vec![0, text.len()], Vec::new());
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        if std::mem::take(&mut is_escaped) {
            continue;
        }
        match (in_string, byte) {
            (true, b'\\') => is_escaped = true,
            (false, b'"' | b'[' | b'{') => open.push(at),
            (true, b'"') | (false, b']' | b'}') => {
                if let Some(start) = open.pop().filter(|start| at - start >= LARGE) {
                    cuts.extend([start, at + 1]);
                }
            }
            _ => {}
        }
        in_string ^= byte == b'"';
    }
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn pieces(json: &serde_json::Value) -> Vec<Vec<u8>> {
        let parts = split(&json.to_string());
        let piece =
            |part: &Part<Vec<u8>>| if let Part::Piece(it) = part { Some(it.clone()) } else { None };
        let pieces = parts.iter().filter_map(piece).collect();
        assert!(join(parts).unwrap() == json.to_string().as_bytes());
        pieces
    }

    #[test]
    fn a_value_gives_the_same_pieces_in_a_request_and_in_a_record() {
        let rows = Vec::from_iter((0..9000).map(|n| json!({"n": n, "say": "\"]\\"})));
        for value in [json!("é\"[\n\\".repeat(300_000)), json!(rows), json!({"a": [rows, 1]})] {
            let alone = pieces(&value);
            let record = format!("fg2 0a1b {}", json!({"type": "sent", "request": value}));
            assert!(!alone.is_empty());
            assert!(pieces(&json!({"key": "r:a.0", "body": {"text": value}})) == alone);
            assert!(pieces(&json!({"journal": ["fg2 0 {}", record]})) == alone);
        }
    }

    #[test]
    fn a_text_that_only_looks_like_a_record_comes_back_whole() {
        let long = "é".repeat(LARGE);
        for text in
            [format!("fg ]}}\"{long}"), format!("fg [\"\\{long}\"\\"), format!("fg{{{long}]")]
        {
            assert!(!pieces(&json!([text, "fg", {"fg": 1}])).is_empty());
        }
    }
}
