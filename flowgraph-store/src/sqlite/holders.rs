//! Proof of life: a store that takes leases locks a file of its own in `<database>-holders`, and
//! the system unlocks it when the process dies.

use super::open::beside;
use crate::access::Access;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(super) struct Holders {
    folder: PathBuf,
    access: Access,
    own: OnceLock<(String, File)>,
}

impl Holders {
    pub(super) fn beside(database: &Path) -> Self {
        let folder = beside(database, "-holders");
        let access = Access::of_database(database);
        access.restrict(&folder);
        Self { folder, access, own: OnceLock::new() }
    }

    /// This store's name, which is `fresh` the first time. It is empty if no file can be locked;
    /// such a holder's leases only expire.
    ///
    /// Needs a write transaction, so that no one sweeps a file between its creation and its lock.
    pub(super) fn enlist(&self, fresh: &str) -> &str {
        if self.own.get().is_none() {
            self.sweep();
            // A store that closes may remove the folder at any moment.
            if let Some(file) = (0..3).find_map(|_| self.create(fresh).ok()) {
                self.own.get_or_init(|| (fresh.to_owned(), file));
            }
        }
        self.own_name()
    }

    /// Empty until it has enlisted.
    pub(super) fn own_name(&self) -> &str {
        self.own.get().map_or("", |(name, _)| name)
    }

    /// When in doubt, a holder lives.
    pub(super) fn is_dead(&self, name: &str) -> bool {
        let is_name = name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_name || self.own.get().is_some_and(|(own, _)| own == name) {
            return false;
        }
        match File::open(self.folder.join(name)) {
            // Shared, so that two who ask at once do not take each other for the holder.
            Ok(file) => file.try_lock_shared().is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    fn create(&self, name: &str) -> io::Result<File> {
        self.access.create_folder(&self.folder)?;
        let path = self.folder.join(name);
        let file = self.access.writing().create_new(true).open(&path)?;
        file.try_lock().inspect_err(|_| fs::remove_file(&path).unwrap_or_default())?;
        Ok(file)
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(|name| self.is_dead(name)) {
                fs::remove_file(entry.path()).unwrap_or_default();
            }
        }
    }
}

impl Drop for Holders {
    fn drop(&mut self) {
        if let Some((name, file)) = self.own.take() {
            drop(file);
            fs::remove_file(self.folder.join(name)).unwrap_or_default();
            fs::remove_dir(&self.folder).unwrap_or_default();
        }
    }
}
