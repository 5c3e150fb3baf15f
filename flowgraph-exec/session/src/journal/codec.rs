//! A record as bytes: `fg2 CHECKSUM JSON`, where `2` is the semantics that it was recorded under.
//! Each checksum covers the one before it too, so a record that is changed, cut short, moved or
//! missing shows.
//!
//! Temporal computes a journal anew from its history, and a later release may give the records
//! other bytes than those that the store has. So the chain can start again at a record, whose
//! checksum then covers its own number in place of the checksum before it.

use flowgraph::node::Semantics;
use flowgraph::{Object, Text, Value};
use sha2::{Digest, Sha256};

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
    /// It uses a plugin that the engine lacks, or has in another version.
    #[error(transparent)]
    Plugin(#[from] flowgraph::PluginMismatch),
}

impl JournalError {
    /// The records that a snapshot stands for are needed, and are not at hand.
    pub fn unusable_snapshot() -> Self {
        Self::Diverged { record: 0, fault: "its snapshot does not load".into() }
    }

    /// The run began with mocks, and who is to go on with it has none.
    pub fn missing_mocks() -> Self {
        Self::Diverged { record: 0, fault: "its mocks are missing".into() }
    }
}

/// 128 bits of SHA-256, in hex.
pub(super) fn digest(parts: &[&[u8]]) -> Text {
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
#[derive(Clone)]
pub(super) struct Chain {
    pub(super) length: u64,
    /// The [`Value::size`] of its records together, as they are stored.
    pub(super) size: u64,
    /// That of the last record. A record that has another says so in its JSON too.
    pub(super) semantics: Semantics,
    checksum: Text,
}

flowgraph_machine::saved!(struct Chain { length, size, semantics, checksum });

impl Default for Chain {
    fn default() -> Self {
        Self { length: 0, size: 0, semantics: Semantics::FIRST, checksum: Text::default() }
    }
}

/// A stored record, not yet checked.
struct Parts<'a> {
    semantics: Semantics,
    checksum: &'a str,
    json: &'a str,
}

impl<'a> Parts<'a> {
    fn of(bytes: &'a [u8], number: u64) -> Result<Self, JournalError> {
        let mut parts = bytes.splitn(3, |byte| *byte == b' ').map(str::from_utf8);
        let format = parts.next().and_then(|tag| tag.ok()?.strip_prefix("fg")?.parse().ok());
        if let Some(newer) = format.filter(|format| *format > Semantics::CURRENT.number()) {
            return Err(JournalError::NewerFormat(newer));
        }
        match (format.and_then(Semantics::recorded), parts.next(), parts.next()) {
            (Some(semantics), Some(Ok(checksum)), Some(Ok(json))) => {
                Ok(Self { semantics, checksum, json })
            }
            _ => Err(JournalError::Damaged(number)),
        }
    }
}

impl Chain {
    /// Makes the next record independent of the bytes before it.
    pub(super) fn start_again(&mut self) {
        self.checksum = self.length.to_string().into();
    }

    fn checksum_of(&self, json: &str) -> Text {
        digest(&[self.checksum.as_bytes(), json.as_bytes()])
    }

    pub(super) fn seal(&mut self, record: &Object) -> Vec<u8> {
        self.size = self.size.saturating_add(Value::from(record.clone()).size());
        self.seal_json(&json(record))
    }

    fn seal_json(&mut self, json: &str) -> Vec<u8> {
        self.checksum = self.checksum_of(json);
        self.length += 1;
        format!("fg{} {} {json}", self.semantics.number(), self.checksum).into_bytes()
    }

    /// Seals a record of another chain as the next of this one.
    pub(super) fn reseal(&mut self, bytes: &[u8]) -> Result<Vec<u8>, JournalError> {
        let parts = Parts::of(bytes, self.length)?;
        self.semantics = parts.semantics;
        Ok(self.seal_json(parts.json))
    }

    pub(super) fn open(&mut self, bytes: &[u8]) -> Result<Value, JournalError> {
        let damaged = JournalError::Damaged(self.length);
        let parts = Parts::of(bytes, self.length)?;
        let mut checksum = self.checksum_of(parts.json);
        if checksum != parts.checksum && self.length > 0 {
            let mut restarted = self.clone();
            restarted.start_again();
            checksum = restarted.checksum_of(parts.json);
        }
        if checksum != parts.checksum {
            return Err(damaged);
        }
        let record: Value = parts.json.parse().map_err(|_| damaged.clone())?;
        let stated = record["semantics"].as_u64().unwrap_or(self.semantics.number());
        if stated != parts.semantics.number() || parts.semantics < self.semantics {
            return Err(damaged);
        }
        self.semantics = parts.semantics;
        self.checksum = checksum;
        self.length += 1;
        self.size = self.size.saturating_add(record.size());
        Ok(record)
    }
}
