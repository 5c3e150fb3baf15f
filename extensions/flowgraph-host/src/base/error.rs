use super::findings::findings;
use super::level::Level;
use flowgraph::capability::Connection;
use flowgraph::messages::listing;
use flowgraph::{Diagnostic, Failure, Object, ParameterError, Text, Value, value};
use flowgraph_exec::{AnswerError, InvalidGraph, StartError, StoredRunError};
use flowgraph_ops::{Conflict, OpError};
use flowgraph_store::{SavedFlow, StoreError};

/// Why the service or a tool did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FlowsError {
    /// The parameters of a tool do not fit its schema.
    #[error(transparent)]
    Parameters(#[from] ParameterError),
    /// What was given cannot be used; the text says why.
    #[error("{0}")]
    Invalid(String),
    /// There is no such thing; the text names it, and where to look.
    #[error("there is no {0}")]
    NotFound(String),
    /// The belt has no such tool; the text names it, and those that it has.
    #[error("there is no tool {0}")]
    UnknownTool(String),
    /// The tool needs this level, which the belt does not have.
    #[error("this tool needs the level `{0}`; ask a person to do it, or to raise the level")]
    Forbidden(Level),
    /// An agent has tried what only a person may; the text says what.
    #[error("only a person may {0}; ask one")]
    NeedsPerson(String),
    /// The draft with this id has an agent's work, and would save what the person has not reviewed.
    #[error(
        "draft `{0}` has an agent's work, and you have not reviewed what it would save now; \
         review it, and then accept it"
    )]
    NotReviewed(Text),
    /// The run with this id failed, or was cancelled, before it answered its caller. Only the log
    /// and the run's history say why, since the caller is a stranger.
    #[error("the flow failed before it answered; its operator finds the reason in the log")]
    RunFailed(Text),
    /// An agent has asked again for a start with a key, which has made the run with this id.
    #[error("a start with this key has been confirmed already; its run is `{0}`")]
    AlreadyStarted(Text),
    /// The graph has errors, which are among these findings.
    #[error("the flow has errors, so nothing was saved or run; mend them: {}", errors(.0))]
    Faults(Vec<Diagnostic>),
    /// A batch of ops was refused, and nothing was changed.
    #[error(transparent)]
    Ops(#[from] OpError),
    /// A draft does not merge with its flow, which has moved on.
    #[error(
        "flow `{}` has moved on to version {}, and the draft does not merge with it; {}",
        .flow.id, .flow.version, way_to_merge(.conflicts)
    )]
    #[non_exhaustive]
    Conflicts {
        /// The flow as it is now.
        flow: Box<SavedFlow>,
        /// What clashes. There are none if the version that the draft began with is no longer kept.
        conflicts: Vec<Conflict>,
        /// The version of the draft that has these conflicts.
        draft_version: u64,
    },
    /// A run needs these connections, which the host does not have.
    #[error("a person must first connect {}", listing(.0.iter().map(Connection::name)))]
    MissingConnections(Vec<Connection>),
    /// A run needs a toolkit that is down; the text says which, and why.
    #[error("{0}")]
    Outage(String),
    /// These flows run the one that was to be deleted.
    #[error("it is a sub-flow of {}; change or delete those first", listing(.0))]
    InUse(Vec<String>),
    /// A limit on work under way is reached; the text says which.
    #[error("{0}")]
    Busy(String),
    /// A delivery's token or signature is missing, wrong or too old.
    #[error("the delivery does not have the token or signature that the trigger's `auth` asks for")]
    Unauthorized,
    /// A delivery's body is neither JSON nor a form.
    #[error("the body must be JSON or a URL-encoded form")]
    UnsupportedBody,
    /// An enabled flow cannot start on this host. The log says why, since its caller is a stranger.
    #[error("the flow cannot start on this host; its operator finds the reason in the log")]
    Unavailable,
    /// A real read or a model failed.
    #[error("the call failed with {0}")]
    Call(Failure),
    /// The task that drove the run was dropped.
    #[error("the run was interrupted; resume it")]
    Interrupted,
    /// A run could not start.
    #[error(transparent)]
    Start(StartError),
    /// A stored run could not be read, resumed or forked.
    #[error(transparent)]
    Run(StoredRunError),
    /// An answer was not taken.
    #[error(transparent)]
    Answer(#[from] AnswerError),
    /// The store refused or failed.
    #[error(transparent)]
    Store(StoreError),
}

fn way_to_merge(conflicts: &[Conflict]) -> &'static str {
    match conflicts {
        [] => "make the edit again on that version",
        _ => {
            "rebase the draft onto that version, with `ours` (the draft) or `theirs` for each conflict"
        }
    }
}

/// The first few errors, and how many more there are.
fn errors(all: &[Diagnostic]) -> String {
    let mut errors = all.iter().filter(|finding| finding.is_error());
    let mut shown: Vec<_> = errors.by_ref().take(3).map(Diagnostic::to_string).collect();
    let more = errors.count();
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    shown.join(". ")
}

impl FlowsError {
    /// What the sender of a delivery is told when there is nothing to deliver to.
    pub fn no_webhook() -> Self {
        Self::NotFound("enabled flow with this id and a trigger `on: webhook`".into())
    }

    /// A stable code, such as `version_conflict`.
    pub fn code(&self) -> &str {
        match self {
            Self::Parameters(_) | Self::Invalid(_) => "invalid_parameters",
            Self::NotFound(_) => "not_found",
            Self::UnknownTool(_) => "unknown_tool",
            Self::Forbidden(_) | Self::NeedsPerson(_) => "forbidden",
            Self::NotReviewed(_) => "not_reviewed",
            Self::RunFailed(_) => "run_failed",
            Self::Faults(_) => "invalid_graph",
            Self::Ops(_) => "invalid_ops",
            Self::Conflicts { .. } => "merge_conflict",
            Self::MissingConnections(_) => "missing_connection",
            Self::Outage(_) => "toolkit_unavailable",
            Self::InUse(_) => "in_use",
            Self::Busy(_) => "busy",
            Self::Unauthorized => "unauthorized",
            Self::UnsupportedBody => "unsupported_body",
            Self::Unavailable => "unavailable",
            Self::Call(_) => "call_failed",
            Self::Interrupted => "interrupted",
            Self::Start(error) => error.code(),
            Self::Run(error) => error.code(),
            Self::Answer(error) => error.code(),
            Self::Store(StoreError::Unavailable(_)) => "unavailable",
            Self::Store(StoreError::NewerFormat { .. }) => "newer_format",
            Self::Store(StoreError::FlowConflict(_) | StoreError::DraftConflict(_)) => {
                "version_conflict"
            }
            Self::Store(StoreError::OtherScope { .. }) => "forbidden",
            Self::Store(StoreError::Unsupported(_)) => "unsupported",
            Self::AlreadyStarted(_) | Self::Store(StoreError::Exists(_)) => "exists",
            Self::Store(StoreError::Leased) => "run_taken",
            Self::Store(_) => "store_failed",
        }
    }

    /// Whether the store has failed in a way that can pass, so that the same may be tried again.
    pub fn is_store_outage(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_outage())
    }

    /// Whether the fault is in what was asked, and not in the host.
    pub fn is_client_error(&self) -> bool {
        !matches!(
            self.code(),
            "store_failed"
                | "damaged_journal"
                | "newer_format"
                | "missing_plugin"
                | "plugin_version"
                | "interrupted"
                | "unavailable"
                | "toolkit_unavailable"
                | "run_failed"
        )
    }

    /// `{code, message}`, with the `parameters`, `findings`, `conflicts`, `connections`, `run_id`,
    /// present `version` or standing `answer` that it has. It never holds a graph.
    pub fn to_value(&self) -> Value {
        let details = match self {
            Self::Parameters(error) => value!({"parameters": error.to_list()}),
            Self::Faults(all) => value!({"findings": findings(all)}),
            Self::Conflicts { flow, conflicts, draft_version } => {
                value!({"version": flow.version, "draft_version": draft_version, "conflicts": conflicts})
            }
            Self::RunFailed(run) | Self::AlreadyStarted(run) => value!({"run_id": run}),
            Self::MissingConnections(all) => value!({"connections": all}),
            Self::Answer(AnswerError::Answered(stood)) => value!({"answer": stood}),
            Self::Store(StoreError::FlowConflict(flow)) => value!({"version": flow.version}),
            Self::Store(StoreError::DraftConflict(draft)) => value!({"version": draft.version}),
            _ => Value::Null,
        };
        let mut all = Object::new().with("code", self.code()).with("message", self.to_string());
        all.extend(details.members());
        all.into()
    }
}

impl From<StoreError> for FlowsError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound(what) => Self::NotFound(what),
            StoreError::Invalid(why) => Self::Invalid(why),
            other => Self::Store(other),
        }
    }
}

impl From<InvalidGraph> for FlowsError {
    fn from(graph: InvalidGraph) -> Self {
        Self::Faults(graph.diagnostics().into())
    }
}

impl From<StartError> for FlowsError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::InvalidGraph(graph) => graph.into(),
            other => Self::Start(other),
        }
    }
}

impl From<StoredRunError> for FlowsError {
    fn from(error: StoredRunError) -> Self {
        match error {
            StoredRunError::Store(error) => error.into(),
            StoredRunError::Start(error) => error.into(),
            other => Self::Run(other),
        }
    }
}

impl std::str::FromStr for Level {
    type Err = FlowsError;

    fn from_str(word: &str) -> Result<Self, FlowsError> {
        match word {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            "execute" => Ok(Self::Execute),
            _ => Err(FlowsError::Invalid("the levels are read, write and execute".into())),
        }
    }
}
