//! What the typed configs found while they were read.

use super::{Codes, rewrite};
use crate::context::did_you_mean;
use crate::edit::Edit;
use crate::findings::Finding;
use crate::model::{Flaw, Mend, NodeModel};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Problem, SyntaxError, SyntaxFault, listing};

pub(super) const CODES: Codes = &[
    ("unknown_field", "error", "A key is misspelt, or stands on the wrong side of `config`"),
    ("missing_field", "error", "A required key is absent"),
    ("invalid_field", "error", "A value is not one that its key can have"),
    ("expression_syntax", "error", "A binding is not jq, or uses a name that does not exist"),
    ("dynamic_reference", "error", "`nodes` is not followed by a literal id"),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for flaw in &model.flaws {
        mend(
            findings.graph(flaw.fault.path.clone(), describe(flaw, "the flow")),
            flaw,
            &Path::default(),
        );
    }
    for node in &model.nodes {
        for flaw in &node.flaws {
            let (finding, better) = binding(context, node, flaw, describe(flaw, "a node"));
            mend(findings.node(node, &flaw.fault.path, finding).set(better), flaw, &node.place());
        }
    }
    for edge in &model.edges {
        for flaw in &edge.flaws {
            mend(
                findings.edge(edge, &flaw.fault.path, describe(flaw, "an edge")),
                flaw,
                &edge.place(),
            );
        }
    }
}

fn mend(finding: &mut Finding, flaw: &Flaw, owner: &Path) {
    let path = flaw.fault.path.clone();
    let edit = flaw.mend.clone().map(|mend| match mend {
        Mend::Move(to) => Edit::Move(path, to),
        Mend::Set(value) => Edit::Set(path, value),
    });
    finding.edit(edit.map(|edit| edit.within(owner)));
}

/// Adds what is known of the string that a faulty binding was meant to be.
fn binding(
    context: &Context<'_>,
    node: &NodeModel,
    flaw: &Flaw,
    finding: Diagnostic,
) -> (Diagnostic, Option<flowgraph::Value>) {
    let Some(source) = flaw.fault.path.find(&node.value).as_str() else { return (finding, None) };
    match flaw.fault.problem {
        Problem::Mismatch(_) => (finding, rewrite::retyped(source, context.model)),
        Problem::Syntax(_) => match rewrite::mended(
            source,
            context.model,
            node,
            &context.shapes.nodes[node.index].input,
        ) {
            Some((better, help)) => (finding.with_help(help), Some(better.into())),
            None => {
                (rewrite::prose_help(source).into_iter().fold(finding, Diagnostic::with_help), None)
            }
        },
        _ => (finding, None),
    }
}

fn describe(Flaw { fault, mend }: &Flaw, whole: &str) -> Diagnostic {
    let field = if fault.path.0.is_empty() { whole.into() } else { format!("`{}`", fault.path) };
    let finding = match &fault.problem {
        Problem::Unknown { known } => {
            Diagnostic::error("unknown_field", format!("there is no field {field}"))
                .with_help(format!("the fields here are {}", listing(*known)))
        }
        Problem::Missing => Diagnostic::error("missing_field", format!("{field} is required")),
        Problem::MissingOne { keys } => {
            Diagnostic::error("missing_field", format!("{field} needs one of {}", listing(*keys)))
        }
        Problem::Choice { choices } => Diagnostic::error(
            "invalid_field",
            format!("{field} must be one of {}", listing(*choices)),
        ),
        Problem::Invalid(fault) => Diagnostic::error("invalid_field", format!("{field} {fault}")),
        Problem::Mismatch(fault) => Diagnostic::error("type_mismatch", format!("{field} {fault}"))
            .with_help(
                "a jq program starts with `=`; a template with `{{ }}` always gives a string",
            ),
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
