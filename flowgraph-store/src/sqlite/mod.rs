//! The back end that keeps everything in one SQLite file.

mod artifacts;
mod capabilities;
mod db;
mod drafts;
mod entries;
mod flows;
mod holders;
mod leases;
mod open;
mod pruning;
mod requests;
mod runs;
mod writer;

use crate::OpenOptions;
use crate::StoreError;
use crate::worker::{Task, Worker, unblock};
use db::Db;
use holders::Holders;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use writer::Writer;

/// A store in one SQLite file on a local disk. Clones and processes can share it.
///
/// One thread reads and one writes; writes that wait together share one synced commit. Dropping the
/// last clone waits for the work that is queued, and ends the store's leases.
#[derive(Clone)]
pub struct SqliteStore {
    shared: Arc<Shared>,
    revisions: usize,
}

struct Shared {
    // The reader closes first, so that the writer can fold the log into the file.
    reader: Worker<Task<Db>>,
    writer: Writer,
    path: PathBuf,
}

impl SqliteStore {
    /// Opens a database, and creates it if the file is absent or empty. The file is made private
    /// to its owner.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_with(path, OpenOptions::new()).await
    }

    /// The same, with options.
    pub async fn open_with(
        path: impl AsRef<Path>,
        options: OpenOptions,
    ) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        unblock(move || {
            let writing = open::connect(&path, options.create)?;
            // Processes that reach the file by different links must find the same holders.
            let path = path.canonicalize().map_err(StoreError::backend)?;
            let reading = open::connect(&path, false)?;
            let holders = Arc::new(Holders::beside(&path));
            let reader = Worker::owning(Db::new(reading, &path, holders.clone()))?;
            let writer = Writer::start(Db::new(writing, &path, holders))?;
            let shared = Arc::new(Shared { reader, writer, path });
            Ok(Self { shared, revisions: options.revisions })
        })
        .await
    }

    /// All that `read` sees is of one moment.
    async fn reading<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Db) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let snapshot = |db: &Db| {
            let result = db.begin("BEGIN").and_then(|()| read(db));
            db.roll_back();
            result
        };
        self.shared.reader.run(snapshot).await
    }

    /// All that `write` does is committed and synced, or undone if it fails.
    async fn writing<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Db) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.shared.writer.write(write).await
    }
}

impl std::fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.shared.path).finish()
    }
}
