use super::Codes;
use crate::context::suggest;
use crate::{Context, Findings};
use flowgraph::node::{Name, listing};
use flowgraph::{Diagnostic, Severity};

pub(super) const CODES: Codes = &[(
    "unknown_input",
    "error or warning",
    "An input is read or passed that is not declared. A warning where the read is guarded",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let inputs = &context.model.document["inputs"];
    if !inputs.is_null() && inputs.as_object().is_none() {
        return;
    }
    let names = || inputs.members().map(|(name, _)| name.as_str());
    let shared =
        context.model.fields.as_ref().and_then(|fields| fields.settings.as_ref()?.context.as_ref());
    let shared = shared.into_iter().flat_map(|shared| shared.binding.expressions());
    let of_nodes = context.model.expressions().map(|(node, expression)| (Some(node), expression));
    for (node, expression) in shared.map(|expression| (None, expression)).chain(of_nodes) {
        for (offset, reference) in expression.references().filter(|(_, r)| r.name == Name::Inputs) {
            let unknown = reference.keys.first().filter(|(name, _)| inputs.get(name).is_none());
            let Some((name, span)) = unknown else { continue };
            let declared = || format!("declare it in `inputs`, which has {}", listing(names()));
            let (near, help) = suggest(name, names(), declared);
            let span = offset + span.start..offset + span.end;
            let finding =
                Diagnostic::error("unknown_input", format!("the flow has no input `{name}`"))
                    .with_severity(if reference.guarded {
                        Severity::Warning
                    } else {
                        Severity::Error
                    })
                    .with_help(help)
                    .with_span(span.clone());
            let finding = match node {
                Some(node) => findings.node(node, &expression.path, finding),
                None => findings.graph(expression.path.clone(), finding),
            };
            finding.respell(&expression.source, span, near);
        }
    }
}
