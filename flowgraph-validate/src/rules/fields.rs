//! What the typed configs found while they were read.

use crate::context::{Context, Findings, did_you_mean};
use crate::model::{Flaw, Mend};
use flowgraph::Diagnostic;
use flowgraph::internal::{Problem, SyntaxError, SyntaxFault, listing};

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for flaw in &model.flaws {
        findings.graph(flaw.fault.path.clone(), describe(flaw, "the flow"));
    }
    for node in &model.nodes {
        for flaw in &node.flaws {
            findings.node(node, &flaw.fault.path, describe(flaw, "a node"));
        }
    }
    for edge in &model.edges {
        for flaw in &edge.flaws {
            findings.edge(edge, &flaw.fault.path, describe(flaw, "an edge"));
        }
    }
}

fn describe(Flaw { fault, mend }: &Flaw, whole: &str) -> Diagnostic {
    let field = if fault.path.0.is_empty() { whole.into() } else { format!("`{}`", fault.path) };
    let finding = match &fault.problem {
        Problem::Unknown { known } => {
            Diagnostic::error("unknown_field", format!("{whole} has no field {field}"))
                .with_help(format!("the fields here are {}", listing(*known)))
        }
        Problem::Missing => Diagnostic::error("missing_field", format!("{field} is required")),
        Problem::MissingOne { keys } => {
            Diagnostic::error("missing_field", format!("{field} needs one of {}", listing(*keys)))
        }
        Problem::Choice { choices } => {
            Diagnostic::error("invalid_field", format!("{field} must be one of {}", listing(*choices)))
        }
        Problem::Invalid(fault) => Diagnostic::error("invalid_field", format!("{field} {fault}")),
        Problem::Mismatch(fault) => Diagnostic::error("type_mismatch", format!("{field} {fault}"))
            .with_help("a jq program starts with `=`; a template with `{{ }}` always gives a string"),
        Problem::Syntax(error) => syntax(error).with_span(error.span.clone()),
    };
    match mend {
        Some(Mend::Move(to)) => finding.with_help(did_you_mean(&to.to_string())),
        Some(Mend::Set(word)) => finding.with_help(did_you_mean(word.as_str().unwrap_or_default())),
        None => finding,
    }
}

fn syntax(error: &SyntaxError) -> Diagnostic {
    let code = match error.fault {
        SyntaxFault::DynamicReference => "dynamic_reference",
        SyntaxFault::NodeMember { .. } => "unknown_property",
        _ => "expression_syntax",
    };
    Diagnostic::error(code, &error.message)
}
