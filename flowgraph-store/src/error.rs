use crate::{Draft, SavedFlow};
use flowgraph::{Failure, Scope};
use std::path::PathBuf;

/// Why a store did not do what it was asked. Nothing was changed, unless the variant says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no such thing; the text names it, as in "run `r1`".
    #[error("there is no {0}")]
    NotFound(String),
    /// Another driver holds the run's lease.
    #[error("another process is driving the run; wait for it, or cancel the run")]
    Leased,
    /// The lease has passed to another driver.
    #[error("another process has taken the run over")]
    LeaseLost,
    /// The journal has this many records, and not as many as the append expected.
    #[error("the journal has {0} records, which is not what was expected; load it again")]
    Sequence(u64),
    /// The id is taken; the text names what has it.
    #[error("{0} exists already; update it, or choose another id")]
    Exists(String),
    /// The flow, given as it is now, does not have the version that was expected.
    #[error("flow `{}` is at version {}; make the change again on that version", .0.id, .0.version)]
    FlowConflict(Box<SavedFlow>),
    /// The draft, given as it is now, does not have the version that was expected.
    #[error("draft `{}` is at version {}; make the change again on that version", .0.id, .0.version)]
    DraftConflict(Box<Draft>),
    /// What was given cannot be stored; the text says why.
    #[error("{0}")]
    Invalid(String),
    /// A later version has written this.
    #[error(
        "{what} has format {found}, and this version reads up to {supported}; upgrade flowgraph"
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The file, or whatever else has the format.
        what: String,
        /// Its format.
        found: u64,
        /// The newest that this version reads.
        supported: u64,
    },
    /// The run is read by computing it, or a task is done, with a plugin that is not at hand.
    #[error(transparent)]
    Plugin(#[from] flowgraph::PluginMismatch),
    /// The file is something else than a store.
    #[error("`{}` is not a flowgraph database; choose another path", .0.display())]
    NotAStore(PathBuf),
    /// What was stored does not read back.
    #[error("{what} is damaged ({reason}); restore it from a backup, or delete it")]
    #[non_exhaustive]
    Damaged {
        /// What does not read back.
        what: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The back end cannot do this; the text says what, as in "erase a scope".
    #[error("this store cannot {0}; use one of flowgraph-store")]
    Unsupported(String),
    /// A store of one scope was asked for another.
    #[error(
        "what belongs to {own} cannot reach {asked}; give the engine and its stores the same scope"
    )]
    #[non_exhaustive]
    OtherScope {
        /// The store's scope.
        own: Scope,
        /// The one that was asked for.
        asked: Scope,
    },
    /// The store and the keys that it was opened with do not fit; the text says what to do.
    #[error("{0}")]
    Encryption(String),
    /// What has the run does not answer for now; the text says what. A write may or may not have
    /// happened.
    #[error("{0}")]
    Unavailable(String),
    /// The back end failed. A write may or may not have happened.
    #[error("the store failed: {0}")]
    Backend(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl StoreError {
    /// A [`Self::Backend`] from an error or a message.
    pub fn backend(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Backend(error.into())
    }

    /// Whether the store is only away, so that the same call may work later.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Backend(_) | Self::Unavailable(_))
    }

    /// An [`Self::OtherScope`].
    pub fn other_scope(own: &Scope, asked: &Scope) -> Self {
        Self::OtherScope { own: own.clone(), asked: asked.clone() }
    }

    /// What a store that knows no scopes answers when it is asked for one.
    pub(crate) fn default_only<T>(scope: &Scope) -> Result<Option<T>, Self> {
        if scope.is_default() {
            Ok(None)
        } else {
            Err(Self::Unsupported(format!("keep {scope} apart")))
        }
    }

    pub(crate) fn no_reminders() -> Self {
        Self::Unsupported("keep reminders".into())
    }

    pub(crate) fn missing(kind: &str, id: &str) -> Self {
        Self::NotFound(format!("{kind} `{id}`"))
    }

    pub(crate) fn missing_request(run: &str, id: &str) -> Self {
        Self::NotFound(format!("request `{id}` in run `{run}`"))
    }

    pub(crate) fn taken(kind: &str, id: &str) -> Self {
        Self::Exists(format!("{kind} `{id}`"))
    }

    /// A [`Self::NewerFormat`].
    pub fn newer_format(what: impl Into<String>, found: u64, supported: u64) -> Self {
        Self::NewerFormat { what: what.into(), found, supported }
    }

    /// A [`Self::Damaged`].
    pub fn damaged(what: impl Into<String>, reason: impl ToString) -> Self {
        Self::Damaged { what: what.into(), reason: reason.to_string() }
    }
}

/// A failure with the code `store`, for a store that serves as a capability.
impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new("store", error.to_string()).retryable(error.is_outage())
    }
}
