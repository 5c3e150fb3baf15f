//! The back end that keeps everything in one SQLite file.

mod backup;
mod blobs;
mod claims;
mod db;
mod documents;
mod holders;
mod leases;
mod migrate;
mod notice;
mod open;
mod reminders;
mod requests;
mod runs;
mod upkeep;
mod writer;

pub(crate) use backup::back_up;

use crate::StoreError;
use crate::backend::Stored;
use crate::worker::{Task, Worker, unblock};
use db::Db;
use flowgraph::Scope;
use holders::Holders;
use std::path::PathBuf;
use std::sync::Arc;
use writer::Writer;

pub(crate) struct Sqlite {
    // The reader closes first, so that the writer can fold the log into the file.
    reader: Worker<Task<Db>>,
    writer: Writer,
    path: PathBuf,
}

impl Sqlite {
    pub(crate) async fn open(path: PathBuf, create: bool) -> Stored<Self> {
        unblock(move || {
            let writing = open::connect(&path, create)?;
            // Processes that reach the file by different links must find the same holders.
            let path = path.canonicalize().map_err(StoreError::backend)?;
            let holders = Arc::new(Holders::beside(&path));
            let writing = Db::new(writing, &path, holders.clone());
            migrate::run(&writing)?;
            if create {
                writing.reserve_log();
            }
            let reader = Worker::owning(Db::new(open::connect(&path, false)?, &path, holders))?;
            Ok(Self { reader, writer: Writer::start(writing)?, path })
        })
        .await
    }

    /// All that `read` sees is of one moment.
    async fn reading_all<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Db) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let snapshot = |db: &Db| {
            let result = db.begin_reading().and_then(|()| read(db));
            db.roll_back();
            result
        };
        self.reader.run(snapshot).await
    }

    /// The same, and `read` is given the scope's name.
    async fn reading<T: Send + 'static>(
        &self,
        scope: &Scope,
        read: impl FnOnce(&Db, &str) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let scope = scope.clone();
        self.reading_all(move |db| read(db, scope.as_str())).await
    }

    /// All that `write` does is committed and synced, or undone if it fails.
    async fn writing<T: Send + 'static>(
        &self,
        scope: &Scope,
        write: impl FnOnce(&Db, &str) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let scope = scope.clone();
        self.writer.write(move |db| write(db, scope.as_str())).await
    }
}

impl std::fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sqlite").field(&self.path).finish()
    }
}
