//! The functions that a host gives to all its flows.

use crate::SyntaxError;
use flowgraph_value::{Text, Value};
use std::sync::Arc;

/// The most arguments of a function that is written in Rust.
const MOST_ARGUMENTS: usize = 3;

/// A function that every binding on a host can call.
///
/// ```
/// use flowgraph_jq::JqFunction;
///
/// let cents = JqFunction::jq("def cents: . * 100 | round;");
/// let initials = JqFunction::rust("initials", |input, []| {
///     let name = input.as_str().ok_or("`initials` needs a string")?;
///     Ok(name.split_whitespace().filter_map(|word| word.chars().next()).collect::<String>().into())
/// });
/// ```
#[derive(Clone, Debug)]
pub struct JqFunction(pub(crate) Form);

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Jq(Text),
    Rust(Native),
}

type Compute = dyn Fn(&Value, &[Value]) -> Result<Value, String> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Native {
    pub(crate) name: Text,
    pub(crate) arity: usize,
    version: u32,
    pub(crate) compute: Arc<Compute>,
}

/// Why a host cannot have a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FunctionError {
    /// Its source does not compile, or its name is none that jq allows.
    #[error("the function is not valid jq: {0}")]
    Syntax(#[from] SyntaxError),
    /// jq or the host has a function with this name and number of arguments.
    #[error("there is a function `{0}` already; give the new one another name")]
    Duplicate(String),
}

impl JqFunction {
    /// One `def`, which can call itself and the functions that the host has added before it.
    /// A run keeps the source that it started with.
    pub fn jq(definition: impl Into<Text>) -> Self {
        Self(Form::Jq(definition.into()))
    }

    /// A function of its input and of up to three arguments. An `Err` is a jq error with that message.
    ///
    /// It must be quick, and give the same result for the same values: a resumed run calls it again.
    pub fn rust<const ARITY: usize>(
        name: impl Into<Text>,
        function: impl Fn(&Value, &[Value; ARITY]) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        const { assert!(ARITY <= MOST_ARGUMENTS, "pass further arguments in one object") };
        let compute = Arc::new(move |input: &Value, arguments: &[Value]| {
            function(input, arguments.try_into().map_err(|_| "wrong number of arguments")?)
        });
        Self(Form::Rust(Native { name: name.into(), arity: ARITY, version: 1, compute }))
    }

    /// Sets the version of a function in Rust, which is 1 by default. Raise it whenever a result
    /// changes. A run goes on only with the version that it started with.
    #[must_use]
    pub fn with_version(self, version: u32) -> Self {
        match self.0 {
            Form::Rust(native) => Self(Form::Rust(Native { version, ..native })),
            Form::Jq(_) => self,
        }
    }

    /// The source of a function in jq.
    pub fn source(&self) -> Option<&Text> {
        if let Form::Jq(source) = &self.0 { Some(source) } else { None }
    }

    /// The version of a function in Rust.
    pub fn version(&self) -> Option<u32> {
        if let Form::Rust(native) = &self.0 { Some(native.version) } else { None }
    }
}

impl std::fmt::Debug for Native {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.name, self.arity)
    }
}
