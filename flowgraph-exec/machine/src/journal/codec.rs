//! A record as bytes: `fg1 CHECKSUM JSON`. Each checksum covers the one before it too, so a record
//! that is changed, cut short, moved or missing shows.

use flowgraph::{Object, Text, Value};
use sha2::{Digest, Sha256};

const FORMAT: u64 = 1;

/// A stored run cannot be read. It is left as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// It was written by a later version.
    #[error(
        "the run's journal has format {0}, which is newer than this version reads; upgrade flowgraph"
    )]
    NewerFormat(u64),
    /// The record with this number, from 0, is missing, cut short or altered.
    #[error(
        "record {0} of the run's journal is damaged or missing; restore the store from a backup"
    )]
    Damaged(u64),
    /// This version computes something else than what a record holds.
    #[error("the run has diverged at record {record}: {fault}; use the version that started it")]
    #[non_exhaustive]
    Diverged {
        /// Its number, from 0.
        record: u64,
        /// What differs.
        fault: String,
    },
}

impl JournalError {
    /// The run began with mocks, and who is to go on with it has none.
    pub fn missing_mocks() -> Self {
        Self::Diverged { record: 0, fault: "its mocks are missing".into() }
    }
}

/// 128 bits of SHA-256, in hex.
fn digest(parts: &[&[u8]]) -> Text {
    let hash =
        parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part)).finalize();
    flowgraph::node::hex(&hash[..16])
}

/// Unlike `Display`, serde_json keeps a large float a float.
pub(super) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// The same for equal values, whatever their key order.
pub(super) fn fingerprint(label: &str, value: &Value) -> Text {
    digest(&[label.as_bytes(), json(&value.canonical()).as_bytes()])
}

/// The end of a journal.
#[derive(Clone, Default)]
pub(super) struct Chain {
    pub(super) length: u64,
    checksum: Text,
}

impl Chain {
    pub(super) fn seal(&mut self, record: &Object) -> Vec<u8> {
        let json = json(record);
        (self.length, self.checksum) =
            (self.length + 1, digest(&[self.checksum.as_bytes(), json.as_bytes()]));
        format!("fg{FORMAT} {} {json}", self.checksum).into_bytes()
    }

    pub(super) fn open(&mut self, bytes: &[u8]) -> Result<Value, JournalError> {
        let damaged = JournalError::Damaged(self.length);
        let mut parts = bytes.splitn(3, |byte| *byte == b' ').map(str::from_utf8);
        match parts.next().and_then(|tag| tag.ok()?.strip_prefix("fg")?.parse().ok()) {
            Some(FORMAT) => {}
            Some(newer) if newer > FORMAT => return Err(JournalError::NewerFormat(newer)),
            _ => return Err(damaged),
        }
        let (Some(Ok(checksum)), Some(Ok(json))) = (parts.next(), parts.next()) else {
            return Err(damaged);
        };
        if digest(&[self.checksum.as_bytes(), json.as_bytes()]) != checksum {
            return Err(damaged);
        }
        (self.length, self.checksum) = (self.length + 1, checksum.into());
        json.parse().map_err(|_| damaged)
    }
}
