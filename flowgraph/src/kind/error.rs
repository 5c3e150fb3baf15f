use crate::Text;

/// Why a kind cannot be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KindError {
    /// Another kind has this name.
    #[error("there is a node kind `{0}` already; give the new one another name")]
    Duplicate(Text),
    /// What the kind declares cannot work.
    #[error("the node kind `{kind}` cannot be added: {fault}")]
    #[non_exhaustive]
    Invalid {
        /// Its name.
        kind: Text,
        /// What is wrong, and what to do.
        fault: String,
    },
}
