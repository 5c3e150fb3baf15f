/// Why a server cannot be set up. It never holds a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// The server refused a setting of the file.
    #[error(transparent)]
    Refused(#[from] flowgraph_server::SetupError),
    /// Two tokens are the same, so the server could not tell their bearers apart.
    #[error("{second} must differ from {first}")]
    #[non_exhaustive]
    SameToken {
        /// Where the token was given first.
        first: String,
        /// Where it was given again.
        second: String,
    },
    /// A person's token comes from a variable that is not set.
    #[error("set the variable that has the token of `{person}`")]
    #[non_exhaustive]
    UnsetToken {
        /// The person's name.
        person: String,
    },
}
