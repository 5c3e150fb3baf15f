use crate::config::Path;
use crate::{Op, Text};
use serde::Serialize;
use std::ops::Range;

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Certain to go wrong. The flow does not run.
    Error,
    /// Likely to go wrong.
    Warning,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

/// One finding about a graph: the place, the fault and the way out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    severity: Severity,
    code: Text,
    node: Option<Text>,
    field: Option<String>,
    message: String,
    help: Option<String>,
    fix: Option<Vec<Op>>,
    #[serde(skip)]
    place: Path,
    #[serde(skip)]
    span: Option<Range<usize>>,
}

impl Diagnostic {
    /// Something that is certain to go wrong. The message names keys, never values.
    pub fn error(code: impl Into<Text>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code: code.into(),
            node: None,
            field: None,
            message: message.into(),
            help: None,
            fix: None,
            place: Path::default(),
            span: None,
        }
    }

    /// Something that is likely to go wrong.
    pub fn warning(code: impl Into<Text>, message: impl Into<String>) -> Self {
        Self::error(code, message).with_severity(Severity::Warning)
    }

    /// Changes the severity.
    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Names the node that has the fault.
    #[must_use]
    pub fn with_node(self, node: impl Into<Text>) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// Names the field, such as `config.args.to`.
    #[must_use]
    pub fn with_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Says what to do.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Gives the ops that mend the fault.
    #[must_use]
    pub fn with_fix(self, ops: impl IntoIterator<Item = Op>) -> Self {
        Self { fix: Some(Vec::from_iter(ops)).filter(|ops| !ops.is_empty()), ..self }
    }

    /// The ops that mend the fault; none if the mend is not clear.
    pub fn fix(&self) -> &[Op] {
        self.fix.as_deref().unwrap_or_default()
    }

    /// How sure the finding is.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether the finding keeps the flow from running.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The stable code, such as `unknown_node`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The node that has the fault. For a fault inside an inline sub-flow, the `sub_workflow` node.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// The field: of the node, such as `config.args.to`, or else of the graph, such as `edges[2].to`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// The fault.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// A JSON Pointer to the place in the graph's document.
    pub fn pointer(&self) -> String {
        self.place.pointer()
    }

    /// The bytes at fault inside the string that [`Self::pointer`] names.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }

    #[doc(hidden)]
    pub fn place(&self) -> &Path {
        &self.place
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_place(self, place: Path) -> Self {
        Self { place, ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_span(self, span: Range<usize>) -> Self {
        Self { span: Some(span), ..self }
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}]", self.severity, self.code)?;
        match (&self.node, &self.field) {
            (Some(node), Some(field)) => write!(f, " at {node}.{field}")?,
            (Some(node), None) => write!(f, " at {node}")?,
            (None, Some(field)) => write!(f, " at {field}")?,
            (None, None) => {}
        }
        write!(f, ": {}", self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}
