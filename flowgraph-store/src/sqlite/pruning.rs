//! Deletes runs so that nothing of them is left in the file or its log.
//!
//! Zeroing what is deleted is not enough. SQLite leaves copies of rows behind when it moves them
//! between pages, and a file may hold what earlier versions deleted. So the file is written anew.

use super::db::Db;
use super::open::beside;
use crate::StoreError;
use crate::access::Access;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

/// Runs `delete` in a transaction of its own, and then erases all that was ever deleted.
pub(super) fn prune(
    db: &Db,
    delete: impl FnOnce(&Db) -> Result<u64, StoreError>,
) -> Result<u64, StoreError> {
    // The notice comes second, or this would wait for itself if another writer were stuck.
    db.begin_writing()?;
    let _notice = Notice::put_up(db.path());
    let count = delete(db)?;
    db.run("COMMIT", [])?;
    erase(db).map_err(|error| {
        let cause = match error {
            StoreError::Backend(cause) => cause.to_string(),
            other => other.to_string(),
        };
        StoreError::backend(format!(
            "{count} runs are deleted, but their data may still be in the file ({cause}); prune again"
        ))
    })?;
    Ok(count)
}

fn erase(db: &Db) -> Result<(), StoreError> {
    db.run("VACUUM", [])?;
    let blocked = db.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if blocked != Some(false) {
        return Err(StoreError::backend("another program is reading it"));
    }
    db.reserve_log();
    Ok(())
}

/// Whether a living process is pruning the database. A large one takes longer than a write waits.
pub(super) fn is_under_way(database: &Path) -> bool {
    let Ok(file) = File::open(Notice::path(database)) else { return false };
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// A locked file beside the database, which the system unlocks if the process dies.
pub(super) struct Notice {
    path: PathBuf,
    _lock: File,
}

impl Notice {
    fn path(database: &Path) -> PathBuf {
        beside(database, "-pruning")
    }

    /// There is none if another prune has its own up, or if files cannot be locked.
    pub(super) fn put_up(database: &Path) -> Option<Self> {
        let path = Self::path(database);
        let mut options = Access::of_database(database).writing();
        let file = options.create(true).truncate(false).open(&path).ok()?;
        file.try_lock().ok()?;
        Some(Self { path, _lock: file })
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sqlite::{holders::Holders, open};
    use std::time::Duration;

    #[test]
    fn a_write_waits_beyond_its_patience_only_for_a_prune() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let other = open::connect(&path, true).unwrap();
        let connection = open::connect(&path, false).unwrap();
        connection.busy_timeout(Duration::from_millis(1)).unwrap();
        let db = Db::new(connection, &path, Holders::beside(&path).into());

        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        assert!(db.begin_writing().is_err());

        let _notice = Notice::put_up(&path).unwrap();
        let write = std::thread::spawn(move || db.begin_writing());
        std::thread::sleep(Duration::from_millis(50));
        other.execute_batch("COMMIT").unwrap();
        write.join().unwrap().unwrap();
    }
}
