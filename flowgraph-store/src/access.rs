//! Who may open a store's files. Only Unix has these modes; elsewhere a file gets its folder's rights.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};

/// The permission bits that a file or folder may have.
#[derive(Clone, Copy)]
pub(crate) struct Access(#[cfg_attr(not(unix), expect(dead_code))] u32);

impl Access {
    pub(crate) const OWNER: Self = Self(0o700);

    /// SQLite never lets a group write by itself, so a database that allows it was shared on purpose.
    #[cfg(feature = "sqlite")]
    pub(crate) fn of_database(path: &Path) -> Self {
        #[cfg(unix)]
        if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o022 == 0o020) {
            return Self(0o770);
        }
        Self::OWNER
    }

    /// Options to write a file. One that they create is never open to anyone else.
    pub(crate) fn writing(self) -> OpenOptions {
        let mut options = File::options();
        options.write(true);
        #[cfg(unix)]
        options.mode(self.0 & 0o666);
        options
    }

    /// Creates a folder, unless it exists.
    pub(crate) fn create_folder(self, path: &Path) -> io::Result<()> {
        if let Some(parent) = path.parent() {
            std::fs::create_dir_all(parent)?;
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(self.0);
        builder.recursive(true).create(path)
    }

    /// Takes all other permissions from what exists at `path`, without opening it or following a
    /// link. Only its owner can, and for anyone else it stays as the owner has set it.
    pub(crate) fn restrict(self, path: &Path) {
        #[cfg(unix)]
        if let Ok(found) = path.symlink_metadata()
            && !found.is_symlink()
        {
            let mode = found.permissions().mode();
            let excess = mode & 0o777 & !self.0;
            if excess != 0 {
                drop(std::fs::set_permissions(path, PermissionsExt::from_mode(mode & !excess)));
            }
        }
    }
}
