//! What each release has stored opens whole, and its waiting runs go on to their end.
//!
//! A folder `tests/fixtures/release-*` has databases that the release's binary wrote, and scripts
//! of what that binary then gave on a copy of each. Today's binary must give the same.

mod compare;
mod kinds;
mod postgres;
mod script;
mod service;
mod sqlite;
#[cfg(feature = "temporal")]
mod temporal;

use std::path::PathBuf;

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let fixtures = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
    let folders: Vec<_> = fixtures
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("release-"))
        .map(|entry| entry.path())
        .collect();
    assert!(!folders.is_empty());
    folders
}
