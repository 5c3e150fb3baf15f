//! Whom a run belongs to.

use crate::Failure;
use flowgraph_value::{Text, Value};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const LONGEST: usize = 200;
/// What [`Scope::qualify`] puts before an id.
const QUALIFIED: &str = "flowgraph-scope/";

/// One tenant's part of a store. The default scope has the empty name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Text", into = "Text")]
pub struct Scope(Text);

/// A text cannot name a scope.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a scope's name has 1 to {LONGEST} bytes, and no `/` or control character")]
#[non_exhaustive]
pub struct InvalidScope;

impl Scope {
    /// The scope with this name. An empty one is refused, so that a missing tenant never gets the
    /// default scope.
    pub fn new(name: impl Into<Text>) -> Result<Self, InvalidScope> {
        let name = name.into();
        if name.is_empty() { Err(InvalidScope) } else { name.try_into() }
    }

    /// Its name.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is the scope of all that names none.
    #[inline]
    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    /// An id of this scope, in a form that no id of another has. For the default scope that is
    /// the id itself, unless it looks like such a form.
    pub fn qualify(&self, id: &Text) -> Text {
        if self.is_default() && !id.starts_with(QUALIFIED) {
            return id.clone();
        }
        format!("{QUALIFIED}{}/{id}", self.0).into()
    }

    /// The scope and the id that [`Self::qualify`] has joined. It also tells the scope of a call's
    /// idempotency key.
    pub fn unqualify(qualified: &str) -> Option<(Self, &str)> {
        let Some(rest) = qualified.strip_prefix(QUALIFIED) else {
            return Some((Self::default(), qualified));
        };
        let (name, id) = rest.split_once('/')?;
        Some((Text::from(name).try_into().ok()?, id))
    }

    /// What a capability that knows no scopes answers: nothing in the default one, and else a failure.
    pub(crate) fn default_only<T>(&self, capability: &str) -> Result<Option<T>, Failure> {
        if self.is_default() {
            return Ok(None);
        }
        let message = format!(
            "the host's {capability} cannot keep scopes apart; use one of flowgraph-store in {self}"
        );
        Err(Failure::new("unsupported", message))
    }
}

/// Reads what [`Scope::as_str`] gave, and so takes the empty name too.
impl TryFrom<Text> for Scope {
    type Error = InvalidScope;

    fn try_from(name: Text) -> Result<Self, InvalidScope> {
        let is_name = name.len() <= LONGEST && !name.contains(|c: char| c == '/' || c.is_control());
        if is_name { Ok(Self(name)) } else { Err(InvalidScope) }
    }
}

impl From<Scope> for Text {
    fn from(scope: Scope) -> Self {
        scope.0
    }
}

impl std::str::FromStr for Scope {
    type Err = InvalidScope;

    fn from_str(name: &str) -> Result<Self, InvalidScope> {
        Self::new(name)
    }
}

/// As a message has it: "the scope `acme`", or "the default scope".
impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_default() {
            f.write_str("the default scope")
        } else {
            write!(f, "the scope `{}`", self.0)
        }
    }
}

/// What the host has said of a run. It clones in O(1), and the flow cannot read it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RunContext(Option<Arc<Facts>>);

#[derive(Default, PartialEq, Eq)]
struct Facts {
    scope: Scope,
    started_by: Option<Text>,
    metadata: Value,
}

impl RunContext {
    /// The context of a run in `scope`.
    pub fn new(scope: Scope, started_by: Option<Text>, metadata: Value) -> Self {
        let facts = Facts { scope, started_by, metadata };
        Self((facts != Facts::default()).then(|| Arc::new(facts)))
    }

    fn facts(&self) -> &Facts {
        static NONE: std::sync::LazyLock<Facts> = std::sync::LazyLock::new(Facts::default);
        self.0.as_deref().unwrap_or_else(|| &NONE)
    }

    /// The scope that the run belongs to.
    pub fn scope(&self) -> &Scope {
        &self.facts().scope
    }

    /// Who started the run, if the host has said.
    pub fn started_by(&self) -> Option<&str> {
        self.facts().started_by.as_deref()
    }

    /// What the host has stored with the run, or null.
    pub fn metadata(&self) -> &Value {
        &self.facts().metadata
    }
}

impl From<Scope> for RunContext {
    fn from(scope: Scope) -> Self {
        Self::new(scope, None, Value::Null)
    }
}

/// The metadata is left out, since it may hold anything.
impl std::fmt::Debug for RunContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunContext").field("scope", self.scope()).finish_non_exhaustive()
    }
}
