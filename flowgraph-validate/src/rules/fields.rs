//! What the typed configs found while they were read.

use super::{Codes, rewrite};
use crate::context::did_you_mean;
use crate::edit::Edit;
use crate::findings::Finding;
use crate::habits::Scope;
use crate::model::{Flaw, Mend, NodeModel};
use crate::{Context, Findings};
use flowgraph::node::{Path, Problem, SyntaxError, SyntaxFault, listing, with_article};
use flowgraph::{Diagnostic, Value};

pub(super) const CODES: Codes = &[
    ("unknown_field", "error", "A key is misspelt, or stands on the wrong side of `config`"),
    ("missing_field", "error", "A required key is absent"),
    ("invalid_field", "error", "A value is not one that its key can have"),
    (
        "expression_syntax",
        "error or warning",
        "A binding is not jq, or uses a name that does not exist. A warning for another language's placeholder or habit that does not keep it from running",
    ),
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
    let edits = match flaw.mend.clone() {
        None => Vec::new(),
        Some(Mend::Move(to)) => vec![Edit::Move(path, to)],
        Some(Mend::Set(value)) => vec![Edit::Set(path, value)],
        Some(Mend::Convert(to, value)) => vec![Edit::Move(path, to.clone()), Edit::Set(to, value)],
    };
    finding.edit(edits.into_iter().map(|edit| edit.within(owner)));
}

/// Adds what is known of the string that a faulty binding was meant to be.
fn binding(
    context: &Context<'_>,
    node: &NodeModel,
    flaw: &Flaw,
    finding: Diagnostic,
) -> (Diagnostic, Option<Value>) {
    let Some(source) = flaw.fault.path.find(&node.value).as_str() else { return (finding, None) };
    let scope = Scope::at(context, node, &flaw.fault.path);
    match &flaw.fault.problem {
        Problem::Mismatch(_) => (finding, rewrite::retyped_in(source, &scope)),
        Problem::Syntax(error) => {
            // In JSON that was sent as a string, the quotes inside a part have backslashes.
            if let Some(json) = source.parse::<Value>().ok().filter(|it| it.as_object().is_some()) {
                return (finding.with_help("write it as an object, not as a string"), Some(json));
            }
            let Some(mended) = rewrite::mended(source, &scope) else {
                let help = rewrite::help_without_mend(source);
                return (help.into_iter().fold(finding, Diagnostic::with_help), None);
            };
            let habits = mended.habits.iter();
            let finding = match habits.min_by_key(|it| it.span.start.abs_diff(error.span.start)) {
                Some(habit) => {
                    Diagnostic::error(finding.code(), format!("`{}` is not jq", habit.foreign))
                        .with_span(habit.span.clone())
                }
                None => finding,
            };
            (finding.with_help(mended.help), mended.text.map(Into::into))
        }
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
        Some(Mend::Move(to) | Mend::Convert(to, _)) => {
            finding.with_help(did_you_mean(&to.to_string()))
        }
        Some(Mend::Set(value)) => finding.with_help(value.as_str().map_or_else(
            || format!("write it as {}", with_article(value.type_name())),
            did_you_mean,
        )),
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
