//! Sets of characters.

use regex_syntax::hir::{self, HirKind};

/// Case is folded when matching, as folding a wide range ahead of time takes milliseconds.
#[derive(Debug)]
pub(super) struct Class {
    ranges: Vec<(char, char)>,
    negated: bool,
    ignore_case: bool,
    /// The answers for ASCII, one bit each.
    pub(super) ascii: u128,
}

/// In jq, these go beyond ASCII.
const POSIX: [(&str, &str); 7] = [
    ("[:alpha:]", r"\p{Alphabetic}"),
    ("[:alnum:]", r"\p{Alphabetic}\d"),
    ("[:upper:]", r"\p{Uppercase}"),
    ("[:lower:]", r"\p{Lowercase}"),
    ("[:digit:]", r"\d"),
    ("[:space:]", r"\s"),
    ("[:word:]", r"\w"),
];

fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if characters.len() == 1 { characters.next() } else { None }
}

fn upper(character: char) -> char {
    only(character.to_uppercase()).unwrap_or(character)
}

/// The same for all the cases of one letter.
pub(super) fn fold(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    only(upper(character).to_lowercase()).unwrap_or(character)
}

pub(super) fn is_word(character: char) -> bool {
    regex_syntax::try_is_word_character(character).unwrap_or(false)
}

impl Class {
    pub(super) fn parse(source: &str, ignore_case: bool) -> Option<Self> {
        let source =
            POSIX.iter().fold(source.to_owned(), |text, (from, to)| text.replace(from, to));
        let parsed =
            regex_syntax::ParserBuilder::new().nest_limit(32).build().parse(&source).ok()?;
        let mut set = match parsed.into_kind() {
            HirKind::Class(hir::Class::Unicode(set)) => set,
            HirKind::Class(hir::Class::Bytes(set)) => set.to_unicode_class()?,
            HirKind::Literal(literal) => {
                let characters = std::str::from_utf8(&literal.0).ok()?.chars();
                hir::ClassUnicode::new(characters.map(|c| hir::ClassUnicodeRange::new(c, c)))
            }
            _ => return None,
        };
        // `[^a]` must refuse `A`, so the negation comes after the folding.
        let negated = source.starts_with("[^");
        if negated {
            set.negate();
        }
        let ranges = set.iter().map(|range| (range.start(), range.end())).collect();
        let mut class = Self { ranges, negated, ignore_case, ascii: 0 };
        let members = (0..128_u8).filter(|byte| class.search(char::from(*byte)));
        class.ascii = members.fold(0, |bits, byte| bits | 1 << byte);
        Some(class)
    }

    #[inline]
    pub(super) fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            self.ascii >> character as u32 & 1 == 1
        } else {
            self.search(character)
        }
    }

    fn search(&self, character: char) -> bool {
        let has = |character| {
            let at = self.ranges.partition_point(|range| range.1 < character);
            self.ranges.get(at).is_some_and(|range| range.0 <= character)
        };
        let found =
            has(character) || self.ignore_case && (has(fold(character)) || has(upper(character)));
        found != self.negated
    }
}
