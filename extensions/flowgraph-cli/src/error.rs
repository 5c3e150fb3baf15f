use std::path::{Path, PathBuf};

/// Why a command could not do its work at all.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CliError {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
}

impl CliError {
    /// Wraps whatever is wrong with the file at `path`.
    pub(crate) fn file<E: std::error::Error + Send + Sync + 'static>(
        path: &Path,
    ) -> impl FnOnce(E) -> Self {
        |error| Self::File { path: path.into(), source: error.into() }
    }

    pub(crate) fn code(&self) -> &'static str {
        match self {
            Self::Usage(_) => "usage",
            Self::File { .. } => "unusable_file",
        }
    }
}
