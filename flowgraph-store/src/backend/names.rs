//! The names under which users' data is looked up.
//!
//! Keys of memory, dedup keys and the hashes of artifacts would tell what an encrypted store holds.
//! So each is indexed by a hash with the store's salt, which a codec seals. A store in clear does
//! the same, so that encrypting it renames nothing.

use data_encoding::HEXLOWER;
use flowgraph::{Scope, Text};
use sha2::{Digest, Sha256};
use std::hash::{BuildHasher, RandomState};

pub(crate) type Name = [u8; 32];

const ID_LENGTH: usize = 64;

#[derive(Clone)]
pub(crate) struct Salt(pub(crate) Vec<u8>);

impl Salt {
    /// PostgreSQL's migration computes the same.
    pub(crate) fn name(&self, scope: &Scope, hash: &[u8; 32]) -> Name {
        let salted = Sha256::new().chain_update(&self.0).chain_update(hash);
        salted.chain_update(scope.as_str()).finalize().into()
    }

    /// What tells the store from others, and nothing of its salt. A store in memory has no salt, and
    /// gets a random identity.
    pub(crate) fn identity(&self) -> Text {
        if self.0.is_empty() {
            return format!("{:016x}", RandomState::new().hash_one(0)).into();
        }
        let hash = self.name(&Scope::default(), &digest(&["identity"]));
        HEXLOWER.encode(&hash[..8]).into()
    }
}

/// One hash of several texts. Format 1 of PostgreSQL has it in place of a dedup key.
pub(crate) fn digest(parts: &[&str]) -> [u8; 32] {
    let with = |hash: Sha256, part: &&str| {
        hash.chain_update((part.len() as u64).to_be_bytes()).chain_update(part)
    };
    parts.iter().fold(Sha256::new(), with).finalize().into()
}

/// The hashes that may be ids of artifacts: both ends of each run of 64 or more hexadecimal digits.
pub(crate) fn mentioned(bytes: &[u8]) -> Vec<[u8; 32]> {
    let is_other = |byte: &u8| !matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(window) = bytes.get(start..start + ID_LENGTH) {
        if let Some(last_other) = window.iter().rposition(is_other) {
            start += last_other + 1;
            continue;
        }
        let end = bytes[start..].iter().position(is_other).map_or(bytes.len(), |at| start + at);
        for digits in [window, &bytes[end - ID_LENGTH..end]] {
            let mut hash = [0; 32];
            found.extend(HEXLOWER.decode_mut(digits, &mut hash).ok().map(|_| hash));
        }
        start = end;
    }
    found.sort_unstable();
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_wherever_it_stands() {
        let id = "12".repeat(32);
        for before in ["", "\"", "a b", "\\u001a", &"x".repeat(63), &"0 ".repeat(70)] {
            for after in ["", "\"}", "-1"] {
                let text = format!("{before}{id}{after}");
                assert!(mentioned(text.as_bytes()).contains(&[0x12; 32]), "{text}");
            }
        }
        assert_eq!(mentioned(format!("{id} {id}").as_bytes()).len(), 1);
        assert_eq!(mentioned(format!("{} {}", &id[1..], &id[1..]).as_bytes()).len(), 0);
    }
}
