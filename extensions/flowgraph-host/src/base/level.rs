/// How much an agent may do. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Look, make drafts, and try them with real reads.
    Read,
    /// Save flows that are not live, propose changes of those that are, and cancel its own runs.
    Write,
    /// Start, resume and fork runs, each when a person has confirmed it.
    Execute,
}

impl std::fmt::Display for Level {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
        })
    }
}
