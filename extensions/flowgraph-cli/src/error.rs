use crate::output::Exit;
use flowgraph_exec::{
    AnswerError, CompletionError, MessageError, ReviewError, StartError, StoredRunError,
};
use flowgraph_host::FlowsError;
use flowgraph_store::StoreError;
use std::path::{Path, PathBuf};

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CliError {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(transparent)]
    Run(#[from] StoredRunError),
    #[error(transparent)]
    Answer(#[from] AnswerError),
    #[error(transparent)]
    Completion(#[from] CompletionError),
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error(transparent)]
    Review(#[from] ReviewError),
    #[error(transparent)]
    Flows(FlowsError),
    #[cfg(feature = "temporal")]
    #[error(transparent)]
    Temporal(#[from] flowgraph_temporal::TemporalError),
}

impl From<FlowsError> for CliError {
    fn from(error: FlowsError) -> Self {
        match error {
            FlowsError::Answer(error) => Self::Answer(error),
            FlowsError::Run(error) => Self::Run(error),
            FlowsError::Start(error) => error.into(),
            other => Self::Flows(other),
        }
    }
}

impl From<StartError> for CliError {
    fn from(error: StartError) -> Self {
        Self::Run(error.into())
    }
}

impl From<StoreError> for CliError {
    fn from(error: StoreError) -> Self {
        Self::Run(error.into())
    }
}

impl CliError {
    /// Wraps whatever is wrong with the file at `path`.
    pub(crate) fn file<E: std::error::Error + Send + Sync + 'static>(
        path: &Path,
    ) -> impl FnOnce(E) -> Self {
        |error| Self::File { path: path.into(), source: error.into() }
    }

    /// For a command about one run, to which a thing that is not found is that run.
    pub(crate) fn of_run(error: FlowsError) -> Self {
        match error {
            FlowsError::NotFound(what) => StoreError::NotFound(what).into(),
            other => other.into(),
        }
    }

    pub(crate) fn code(&self) -> &str {
        match self {
            Self::Usage(_) => "usage",
            Self::File { .. } => "unusable_file",
            Self::Run(error) | Self::Message(MessageError::Stored(error)) => error.code(),
            Self::Message(MessageError::Ended) => "run_ended",
            Self::Message(_) => "usage",
            Self::Flows(error) => error.code(),
            #[cfg(feature = "temporal")]
            Self::Temporal(_) => "temporal_failed",
            Self::Review(_) => "review_failed",
            Self::Answer(error) => error.code(),
            Self::Completion(error) => error.code(),
        }
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.code() {
            "usage" | "not_found" | "invalid_parameters" | "unusable_file" | "unknown_run"
            | "invalid_answer" | "newer_format" | "missing_plugin" | "plugin_version"
            | "unknown_key" | "other_scope" | "invalid_completion" | "damaged_journal" => {
                Exit::Unusable
            }
            _ => Exit::Faulty,
        }
    }
}
