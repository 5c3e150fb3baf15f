//! Where an exported service gets the engine from.

use crate::error::CliError;
use flowgraph::Value;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CORE: [&str; 5] =
    ["flowgraph", "flowgraph-exec", "flowgraph-ops", "flowgraph-store", "flowgraph-validate"];
const EXTENSIONS: [&str; 4] =
    ["flowgraph-connect", "flowgraph-host", "flowgraph-import", "flowgraph-server"];

pub(crate) enum Source {
    /// It is copied to `engine/`, so that the project builds anywhere, in Docker too.
    Checkout(PathBuf),
    Git(String),
}

fn folder(name: &str) -> String {
    if CORE.contains(&name) { name.into() } else { format!("extensions/{name}") }
}

impl Source {
    pub(crate) fn checkout(given: Option<PathBuf>) -> Result<Self, CliError> {
        let root = given.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
        if !root.join("extensions/flowgraph-server/Cargo.toml").is_file() {
            return Err(CliError::Usage(
                "the engine's source was not found; give --engine DIR or --git URL".into(),
            ));
        }
        Ok(Self::Checkout(root))
    }

    /// The key of a dependency that says where the crate is.
    pub(super) fn of(&self, name: &str) -> String {
        match self {
            Self::Checkout(_) => format!("path = \"engine/{}\"", folder(name)),
            Self::Git(url) => format!("git = {}", Value::from(url.as_str())),
        }
    }

    pub(super) fn copy_to(&self, project: &Path) -> io::Result<()> {
        let Self::Checkout(root) = self else { return Ok(()) };
        let crates = CORE.iter().chain(&EXTENSIONS).map(|name| folder(name));
        let parts =
            crates.flat_map(|folder| ["Cargo.toml", "src"].map(|part| format!("{folder}/{part}")));
        for part in parts.chain(["Cargo.toml", "LICENSE-APACHE", "LICENSE-MIT"].map(String::from)) {
            copy(&root.join(&part), &project.join("engine").join(&part))?;
        }
        // Cargo keeps the versions that the engine was tested with, and drops what is not used.
        copy(&root.join("Cargo.lock"), &project.join("Cargo.lock"))
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|it| copy(&it.path(), &to.join(it.file_name()))));
    }
    to.parent().into_iter().try_for_each(fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}
