/// Why a connection or a worker did not start, or a worker stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TemporalError {
    /// The address, or a `TEMPORAL_*` variable, is not of the right form.
    #[error("the settings for Temporal are not valid: {0}; give an address such as 127.0.0.1:7233")]
    Settings(String),
    /// The server did not answer, or refused.
    #[error("cannot reach Temporal: {0}; check the address, and that the server runs")]
    Connect(String),
    /// The worker cannot go on.
    #[error("the worker has stopped: {0}")]
    Worker(String),
}

/// An error with its causes, since the SDK's own words seldom say what went wrong.
pub(crate) fn words(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.map(ToString::to_string).fold(error.to_string(), |all, cause| {
        if all.contains(&cause) { all } else { format!("{all}: {cause}") }
    })
}
