//! Where an exported service gets the engine from.

use crate::error::CliError;
use flowgraph::Value;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CORE: [&str; 5] =
    ["flowgraph", "flowgraph-exec", "flowgraph-ops", "flowgraph-store", "flowgraph-validate"];
const EXTENSIONS: [&str; 5] = [
    "flowgraph-connect",
    "flowgraph-host",
    "flowgraph-import",
    "flowgraph-server",
    "flowgraph-setup",
];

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
        if !root.join("extensions/flowgraph-setup/Cargo.toml").is_file() {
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
        let engine = project.join("engine");
        for name in CORE.into_iter().chain(EXTENSIONS) {
            copy_crate(&root.join(folder(name)), &engine.join(folder(name)))?;
        }
        for file in ["Cargo.toml", "LICENSE-APACHE", "LICENSE-MIT"] {
            copy(&root.join(file), &engine.join(file))?;
        }
        // Cargo keeps the versions that the engine was tested with, and drops what is not used.
        copy(&root.join("Cargo.lock"), &project.join("Cargo.lock"))
    }
}

/// Copies what a build needs of a crate, and of the crates in its folder.
fn copy_crate(from: &Path, to: &Path) -> io::Result<()> {
    for part in ["Cargo.toml", "src"] {
        copy(&from.join(part), &to.join(part))?;
    }
    if from.join("build.rs").is_file() {
        copy(&from.join("build.rs"), &to.join("build.rs"))?;
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.path().join("Cargo.toml").is_file() {
            copy_crate(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
        return Ok(());
    }
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::copy(from, to).map(drop)
}
