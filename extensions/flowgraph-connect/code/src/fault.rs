//! Everything that can go wrong with a call, with its code and whether it may be retried.

use super::log::clip;
use flowgraph::capability::CallContext;
use flowgraph::{Failure, value};
use std::time::Duration;

/// How deep a result may nest: as deep as the engine lets any value.
pub(super) const MAX_DEPTH: u32 = 100;

#[derive(Debug)]
pub(super) enum Fault {
    Language(String),
    Syntax(Thrown),
    Thrown(Thrown),
    Timeout(Duration),
    Cancelled,
    TooLarge(usize),
    TooDeep,
    NotJson(String),
    Unavailable(String),
    #[cfg(feature = "javascript")]
    Memory(usize),
    #[cfg(feature = "javascript")]
    Stack,
    #[cfg(feature = "process")]
    Exit(std::process::ExitStatus, String),
    #[cfg(feature = "process")]
    NoRuntime,
}

/// An exception, and its line in the node's source.
#[derive(Debug)]
pub(super) struct Thrown {
    pub(super) message: String,
    pub(super) line: Option<u64>,
}

impl Thrown {
    fn into_failure(self, code: &str) -> Failure {
        let place = self.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        Failure::new(code, format!("{place}{}", clip(&self.message)))
            .with_details(value!({"line": self.line}))
    }
}

impl Fault {
    /// `has_effects` says whether the code, once started, can change the world.
    pub(super) fn into_failure(self, has_effects: bool, context: &CallContext) -> Failure {
        let doubtful = |code: &str, text: String| Failure::new(code, text).doubtful(has_effects);
        match self {
            Self::Language(name) => Failure::new(
                "unknown_language",
                format!("this host does not run `{name}`: use a language that it has turned on"),
            ),
            Self::Syntax(thrown) => thrown.into_failure("code_syntax"),
            Self::Thrown(thrown) => thrown.into_failure("code_error"),
            Self::Timeout(limit) => doubtful(
                "timeout",
                format!("the code ran longer than the code runner's `timeout` of {limit:?}"),
            )
            .retryable(!has_effects || context.is_repeatable()),
            Self::Cancelled => doubtful("cancelled", "the call was cancelled".into()),
            Self::TooLarge(limit) => doubtful(
                "result_too_large",
                format!(
                    "the result is larger than {limit} bytes: return less, or raise \
                     `max_result_size`"
                ),
            ),
            Self::TooDeep => doubtful(
                "invalid_result",
                format!("the result nests more than {MAX_DEPTH} deep: return a flatter value"),
            ),
            Self::NotJson(why) => {
                doubtful("invalid_result", format!("the result is not JSON: {}", clip(&why)))
            }
            Self::Unavailable(why) => Failure::new("code_unavailable", why).retryable(true),
            #[cfg(feature = "javascript")]
            Self::Memory(limit) => Failure::new(
                "memory_limit",
                format!(
                    "the code and its input need more than {limit} bytes: hold less at once, or \
                     raise `max_memory`"
                ),
            ),
            #[cfg(feature = "javascript")]
            Self::Stack => {
                Failure::new("stack_limit", "the code nests too deeply: look for endless recursion")
            }
            #[cfg(feature = "process")]
            Self::Exit(status, tail) => {
                let colon = if tail.is_empty() { "" } else { ": " };
                Failure::new("code_exit", format!("the code ended with {status}{colon}{tail}"))
                    .with_details(value!({"status": status.code(), "stderr": tail}))
                    .doubtful(status.code().is_none())
            }
            #[cfg(feature = "process")]
            Self::NoRuntime => Failure::new(
                "no_runtime",
                "Python and shell code needs a Tokio runtime: run the flow inside one",
            ),
        }
    }
}
