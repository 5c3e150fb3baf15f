//! SHA-256, in lower-case hex.

use crate::{Text, Value};
use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> Text {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect::<String>().into()
}

pub(crate) fn sha256(text: &str) -> Text {
    hex(&Sha256::digest(text))
}

/// Of the value as compact JSON with sorted keys.
pub(crate) fn sha256_of(value: &Value) -> Text {
    sha256(&value.canonical().to_string())
}
