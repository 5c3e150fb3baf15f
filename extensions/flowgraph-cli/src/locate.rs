//! Finds the place of a finding in the text of a JSON or YAML file.

use serde_saphyr::granit_parser::{Event, Parser};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// Where each value of a document is written. All ranges are bytes of the text.
pub(crate) struct Index<'a> {
    text: &'a str,
    /// In file order, so the root is first.
    entries: Vec<Entry<'a>>,
    children: HashMap<(usize, Cow<'a, str>), usize>,
}

struct Entry<'a> {
    key: Option<Range<usize>>,
    value: Range<usize>,
    /// The decoded text of a scalar.
    scalar: Option<Cow<'a, str>>,
    /// The entry that has the content: itself, or for an alias its anchor.
    content: usize,
}

/// A collection whose end is still to come.
struct Open<'a> {
    entry: usize,
    /// The elements so far; none for a mapping.
    length: Option<usize>,
    key: Option<(Cow<'a, str>, Range<usize>)>,
}

impl<'a> Index<'a> {
    /// Indexes as much of the text as parses.
    pub(crate) fn new(text: &'a str) -> Self {
        let mut index = Self { text, entries: Vec::new(), children: HashMap::new() };
        let mut open: Vec<Open> = Vec::new();
        let mut anchors = HashMap::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let Some(value) = span.byte_range() else { continue };
            let id = index.entries.len();
            let mut entry = Entry { key: None, value, scalar: None, content: id };
            let (anchor, opened) = match event {
                Event::Scalar { value, anchor_id, .. } => {
                    entry.scalar = Some(value);
                    (Some(anchor_id), None)
                }
                Event::Alias { anchor_id, .. } => {
                    entry.content = anchors.get(&anchor_id).copied().unwrap_or(id);
                    (None, None)
                }
                Event::SequenceStart { anchor_id, .. } => {
                    (Some(anchor_id), Some(Open { entry: id, length: Some(0), key: None }))
                }
                Event::MappingStart { anchor_id, .. } => {
                    (Some(anchor_id), Some(Open { entry: id, length: None, key: None }))
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    if let Some(closed) = open.pop() {
                        index.entries[closed.entry].value.end = entry.value.end;
                    }
                    continue;
                }
                _ => continue,
            };
            if let Some(parent) = open.last_mut() {
                if let Some(length) = &mut parent.length {
                    index.children.insert((parent.entry, length.to_string().into()), id);
                    *length += 1;
                } else if let Some((name, key)) = parent.key.take() {
                    index.children.insert((parent.entry, name), id);
                    entry.key = Some(key);
                } else {
                    parent.key =
                        Some((entry.scalar.clone().unwrap_or_default(), entry.value.clone()));
                }
            }
            anchors.extend(anchor.map(|anchor| (anchor, id)));
            open.extend(opened);
            index.entries.push(entry);
        }
        index
    }

    /// The key of the value at `pointer`, or else its first line.
    pub(crate) fn key(&self, pointer: &str) -> Option<Range<usize>> {
        self.heading(self.nearest(pointer)?.0)
    }

    /// The scalar at `pointer`, or the bytes `span` of its decoded text. For a collection or an
    /// absent value, the key or first line of the nearest thing that is there.
    pub(crate) fn value(&self, pointer: &str, span: Option<Range<usize>>) -> Option<Range<usize>> {
        let (entry, exact) = self.nearest(pointer)?;
        let content = &self.entries[entry.content];
        let raw = self.text.get(content.value.clone())?;
        let Some(decoded) = content.scalar.as_ref().filter(|_| exact && !raw.trim().is_empty())
        else {
            return self.heading(entry);
        };
        let start = content.value.start;
        let quote = raw.chars().next().filter(|c| matches!(c, '"' | '\''));
        // The text of a block scalar may begin with a quote too.
        let inside = span.and_then(|span| {
            align(raw, quote, decoded, &span).or_else(|| align(raw, None, decoded, &span))
        });
        let inside = inside.unwrap_or(raw.len() - raw.trim_start().len()..raw.trim_end().len());
        Some(start + inside.start..start + inside.end)
    }

    /// All the text of the value at `pointer`, or of its nearest parent.
    pub(crate) fn extent(&self, pointer: &str) -> Option<Range<usize>> {
        Some(self.entries[self.nearest(pointer)?.0.content].value.clone())
    }

    /// The deepest entry on the way, and whether it is the one named.
    fn nearest(&self, pointer: &str) -> Option<(&Entry<'a>, bool)> {
        let mut entry = self.entries.first()?;
        for step in pointer.split('/').skip(1) {
            let name = step.replace("~1", "/").replace("~0", "~");
            let child = |parent, name: &str| self.children.get(&(parent, name.to_owned().into()));
            let merged = || child(self.entries[*child(entry.content, "<<")?].content, &name);
            match child(entry.content, &name).or_else(merged) {
                Some(&child) => entry = &self.entries[child],
                None => return Some((entry, false)),
            }
        }
        Some((entry, true))
    }

    fn heading(&self, entry: &Entry) -> Option<Range<usize>> {
        entry.key.clone().or_else(|| {
            let line = self.text.get(entry.value.clone())?.lines().next().unwrap_or_default();
            Some(entry.value.start..entry.value.start + line.trim_end().len())
        })
    }
}

/// Swaps the characters that JSON allows and YAML refuses for others of the same length.
pub(crate) fn parsable(text: &str) -> String {
    let swap = |c: char| match c {
        '\u{7f}' => '?',
        '\u{80}'..='\u{9f}' => '¿',
        '\u{feff}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(swap).collect()
}

/// Maps a span of `decoded` to `raw` by walking both. Folding and indentation change only white
/// space, so the other characters pair up in order; if they do not, there is no answer.
fn align(
    raw: &str,
    quote: Option<char>,
    decoded: &str,
    span: &Range<usize>,
) -> Option<Range<usize>> {
    decoded.get(span.clone())?;
    let mut at = usize::from(quote.is_some());
    let mut written = std::iter::from_fn(|| {
        let (c, length) = unit(raw.get(at..)?, quote)?;
        at += length;
        Some((c, at - length..at))
    })
    .filter(|(c, _)| !c.is_whitespace());
    let (mut found, mut end) = (None::<Range<usize>>, usize::from(quote.is_some()));
    for (offset, c) in decoded.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        let (_, range) = written.next().filter(|(other, _)| *other == c)?;
        if offset >= span.end {
            return found.or(Some(range));
        }
        end = range.end;
        if offset >= span.start {
            found = Some(found.map_or(range.start, |found| found.start)..end);
        }
    }
    found.or(Some(end..end))
}

/// The first character that `raw` spells, and how many bytes spell it.
fn unit(raw: &str, quote: Option<char>) -> Option<(char, usize)> {
    let mut chars = raw.chars();
    let hex = |range: Range<usize>| u32::from_str_radix(raw.get(range)?, 16).ok();
    let code = |length: usize| Some((char::from_u32(hex(2..length)?)?, length));
    match (quote, chars.next()?, chars.next()) {
        (Some('\''), '\'', Some('\'')) => Some(('\'', 2)),
        (Some('"'), '\\', Some(escape)) => match escape {
            'x' => code(4),
            'U' => code(10),
            'u' => code(6).or_else(|| {
                let pair = [hex(2..6)? as u16, hex(8..12)? as u16];
                Some((char::decode_utf16(pair).next()?.ok()?, 12))
            }),
            'n' | 'r' | 't' | 'f' | 'v' | 'N' | 'L' | 'P' | '_' => Some((' ', 2)),
            '0' => Some(('\0', 2)),
            'a' => Some(('\x07', 2)),
            'b' => Some(('\x08', 2)),
            'e' => Some(('\x1b', 2)),
            other => Some((other, 1 + other.len_utf8())),
        },
        (_, c, _) => Some((c, c.len_utf8())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value<'a>(text: &'a str, pointer: &str, span: Option<Range<usize>>) -> &'a str {
        &text[Index::new(&parsable(text)).value(pointer, span).expect(text)]
    }

    #[test]
    fn finds_values_and_keys() {
        let text = "{\n\t\"é\":[1,{\"a/b~\":\ttrue}]}";
        assert_eq!(value(text, "/é/1/a~1b~0", None), "true");
        assert_eq!(&text[Index::new(text).key("/é/1/a~1b~0").unwrap()], "\"a/b~\"");
    }

    #[test]
    fn an_absent_place_gives_its_parent() {
        let text = "nodes:\n  - id: a # first\n    config:\n      x:\n  - {id: b}\n";
        assert_eq!(value(text, "/nodes/0/config/url", None), "config");
        assert_eq!(value(text, "/nodes/0/config/x", None), "x");
        assert_eq!(value(text, "/nodes/0/kind", None), "id: a # first");
        assert_eq!(value(text, "/nodes/1/kind", None), "{id: b}");
        assert_eq!(Index::new("").value("/a", None), None);
    }

    #[test]
    fn follows_aliases_and_merges() {
        let text = "a: &x {k: here}\nb: *x\nc: {<<: *x}";
        assert_eq!([value(text, "/b/k", None), value(text, "/c/k", None)], ["here"; 2]);
    }

    #[test]
    fn maps_a_span_through_every_style() {
        for text in [
            "a: x HIT y",
            "a: x\n  HIT y",
            "a: 'it''s HIT'",
            "a: \"\\x41\\t\\\n  \\\" HIT\"",
            "a: | # HI\r\n  \"x\"\r\n    HIT\r\nb: 1",
            "a: >-\n  x\n\n  y\n  HIT\n",
            r#"{"a":"\u00e9\ud83d\ude00\n\/\\ HIT."}"#,
            "{\"z\":\"\u{7f}\u{85}\u{9b}\u{2028}\u{feff}\u{ffff}\",\"a\"\n:\"HIT.\"}",
        ] {
            let document = flowgraph::read_document(text.as_bytes(), &Default::default()).unwrap();
            let start = document["a"].as_str().unwrap().find("HIT").unwrap();
            assert_eq!(value(text, "/a", Some(start..start + 3)), "HIT", "{text}");
        }
    }

    #[test]
    fn a_span_that_does_not_fit_gives_the_whole_scalar() {
        assert_eq!(value("a: 'é'", "/a", Some(1..9)), "'é'");
    }
}
