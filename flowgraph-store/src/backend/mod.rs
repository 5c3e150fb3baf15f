//! What memory, SQLite and PostgreSQL each do for a [`Database`](crate::Database).
//!
//! A back end keeps bytes that it never looks into, and each of its methods is one transaction in
//! one scope. All rules of versions, all JSON and all encryption are in `database`, once.

mod documents;
mod names;
mod reminders;
mod runs;
mod upkeep;

pub(crate) use documents::{Announcement, Content, Document, Documents, Edit, Shelf, Write};
pub(crate) use names::{Name, Salt, digest, mentioned};
pub(crate) use reminders::Reminders;
pub(crate) use runs::{
    Append, Journal, Opened, RawInbox, RawRequest, RawSettled, Runs, SharedPart,
};
pub(crate) use upkeep::{Header, Rewrite, RunSelection, Upkeep};
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) use upkeep::{PAYLOAD_COLUMNS, PayloadColumn, RUN_TABLES, SCOPED_TABLES, least_name};

use crate::StoreError;
use flowgraph::{Scope, Text, Timestamp};

pub(crate) type Stored<T> = Result<T, StoreError>;

pub(crate) trait Backend:
    Runs + Reminders + Documents + Blobs + DedupKeys + Upkeep + std::fmt::Debug + Send + Sync
{
}

impl<T: Runs + Reminders + Documents + Blobs + DedupKeys + Upkeep + std::fmt::Debug + Send + Sync>
    Backend for T
{
}

/// Bytes to keep, and the artifacts that they refer to.
#[derive(Clone, Default)]
pub(crate) struct Payload {
    pub(crate) bytes: Vec<u8>,
    pub(crate) mentions: Vec<Name>,
}

/// The head of an artifact, which mentions its chunks, or one chunk.
pub(crate) struct Blob {
    pub(crate) name: Name,
    pub(crate) is_chunk: bool,
    pub(crate) at: Timestamp,
    pub(crate) payload: Payload,
}

#[async_trait::async_trait]
pub(crate) trait Blobs {
    /// Keeps a blob, in place of one with its name. It tells whether all that it mentions is there,
    /// and else keeps nothing.
    async fn put_blob(&self, scope: &Scope, blob: Blob) -> Stored<bool>;

    /// Keeps a blob with no chunks, unless one has its name, and makes the run mention it.
    async fn put_blob_for_run(&self, scope: &Scope, blob: Blob, run: &str) -> Stored<()>;

    async fn blob(&self, scope: &Scope, name: Name) -> Stored<Option<Vec<u8>>>;
}

/// A call that claims dedup keys.
pub(crate) struct Claimant {
    pub(crate) run: Text,
    pub(crate) call: Text,
    pub(crate) now: Timestamp,
    pub(crate) expires: Option<Timestamp>,
}

/// A key that has expired counts as absent.
#[async_trait::async_trait]
pub(crate) trait DedupKeys {
    /// Takes the keys that are free, and tells for each whether it is the claimant's.
    async fn claim(&self, scope: &Scope, keys: Vec<Name>, claimant: Claimant) -> Stored<Vec<bool>>;

    /// Tells for each key whether any call has it.
    async fn held(&self, scope: &Scope, keys: Vec<Name>, now: Timestamp) -> Stored<Vec<bool>>;

    async fn free_keys(&self, scope: &Scope, run: &str, except: Vec<Name>) -> Stored<()>;
}
