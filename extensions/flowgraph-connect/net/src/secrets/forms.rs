//! The ways to write a secret. Encoders disagree on which characters to escape, so escapes are
//! undone in the text that is searched. Base64 has no such freedom, so it is searched for as it is.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use flowgraph::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What to search for. The usual escapes are among them, so that a second layer is seen through.
pub(super) fn patterns(secret: &str) -> Vec<String> {
    let quoted = Value::from(secret).to_string();
    let mut patterns = vec![
        secret.to_owned(),
        secret.replace(' ', "+"),
        utf8_percent_encode(secret, ESCAPES).to_string(),
    ];
    patterns.extend(quoted.get(1..quoted.len() - 1).map(String::from));
    for before in 0..3_usize {
        let bytes = [&vec![0; before], secret.as_bytes()].concat();
        // The characters at both ends also depend on the neighbouring bytes.
        let own = (before * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            patterns.extend(alphabet.encode(&bytes).get(own.clone()).map(String::from));
        }
    }
    patterns
}

/// A way to read text.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Plain,
    Percent,
    Json,
}

/// What an escape stands for.
pub(super) enum Unescaped {
    Byte(u8),
    Char(char),
}

impl Reading {
    pub(super) const ALL: [Self; 3] = [Self::Plain, Self::Percent, Self::Json];

    /// Whether this reading can find something in `text` that the others do not.
    pub(super) fn matters_for(self, text: &str) -> bool {
        match self {
            Self::Plain => true,
            Self::Percent => text.contains('%'),
            Self::Json => text.contains('\\'),
        }
    }

    /// The most bytes that an escape at the start of `rest` can have; 0 if none starts there.
    pub(super) fn reach(self, rest: &[u8]) -> usize {
        match (self, rest) {
            (Self::Percent, [b'%', ..]) => 3,
            (Self::Json, [b'\\', b'u', b'd' | b'D', ..]) => 12,
            (Self::Json, [b'\\', b'u', ..]) => 6,
            (Self::Json, [b'\\', ..]) => 2,
            _ => 0,
        }
    }

    /// The escape at the start of `rest`, and its length.
    pub(super) fn unescape(self, rest: &[u8]) -> Option<(Unescaped, usize)> {
        match (self, rest) {
            (Self::Percent, [b'%', digits @ ..]) => {
                Some((Unescaped::Byte(hex(digits.get(..2)?)?.try_into().ok()?), 3))
            }
            (Self::Json, [b'\\', b'u', ..]) => {
                let units = [0, 6].into_iter().map_while(|at| code_unit(rest.get(at..)?));
                let found = char::decode_utf16(units).next()?.ok()?;
                Some((Unescaped::Char(found), 6 * found.len_utf16()))
            }
            (Self::Json, [b'\\', letter, ..]) => {
                let index = b"\"\\/bfnrt".iter().position(|known| known == letter)?;
                Some((Unescaped::Byte(*b"\"\\/\x08\x0c\n\r\t".get(index)?), 2))
            }
            _ => None,
        }
    }
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    hex(escape.strip_prefix(b"\\u")?.get(..4)?)?.try_into().ok()
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?))
}
