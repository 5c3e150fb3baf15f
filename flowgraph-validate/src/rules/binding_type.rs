use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Form;

pub(super) const CODES: Codes = &[(
    "type_mismatch",
    "error or warning",
    "A binding, such as a test or a tool's argument, cannot give the type that is needed. A warning behind a test with `has` or `type`",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        for (expression, (shape, _)) in
            node.expressions.iter().zip(&context.shapes.nodes[node.index].expressions)
        {
            let Some(expect) =
                expression.expect.filter(|e| shape.rules_out(e.types.iter().copied()))
            else {
                continue;
            };
            // A template is always a string, which its field has reported already.
            if matches!(expression.form, Form::Template(_)) {
                continue;
            }
            let message = format!(
                "`{}` must be {}, but gives {}",
                expression.path,
                expect.what,
                shape.describe()
            );
            let severity = context.shapes.severity(node, &expression.path);
            let help = match expect.code {
                "not_boolean" => "compare it with something, as with `!= null` or `> 0`",
                _ => "convert it, or read another property",
            };
            findings.node(
                node,
                &expression.path,
                Diagnostic::error("type_mismatch", message).with_help(help).with_severity(severity),
            );
        }
    }
}
