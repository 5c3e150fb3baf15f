//! Why a program does not compile, or gives no value.

use crate::Name;
use flowgraph_value::{Text, Value};
use std::ops::Range;

/// Why a program does not compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The kind of mistake.
    pub fault: SyntaxFault,
    /// The mistake in words.
    pub message: String,
    /// Bytes of the source.
    pub span: Range<usize>,
}

/// The kinds of [`SyntaxError`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyntaxFault {
    /// Not jq.
    Malformed,
    /// A function or variable that does not exist, and the nearest that does.
    Undefined {
        /// As written.
        name: Text,
        /// A known name that is spelled almost the same.
        nearest: Option<Text>,
    },
    /// `nodes` without a literal id.
    DynamicReference,
    /// `nodes.x.key`, where `key` is neither `item` nor `items`. The span is that of the key.
    NodeMember {
        /// The node's id.
        node: Text,
        /// The key that follows it.
        key: Text,
    },
    /// Too long or too deeply nested.
    TooLarge,
}

/// Why an evaluation gave no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// An error that the program did not catch.
    #[error("{message}")]
    Raised {
        /// What went wrong. It quotes no value, unless the program itself wrote it.
        message: Text,
        /// What the program gave to `error`, if that is no string; otherwise null.
        details: Value,
    },
    /// The program went past a bound, which the text names. `try` does not catch this.
    #[error("{0}")]
    Limit(String),
    /// The lookup had no value for a name. `try` does not catch this.
    #[error("the program reads a name that has no value here")]
    Unresolved(Name),
}
