//! What a whole binding gives, against what its field needs.

use super::Codes;
use super::conversion::{advice, as_duration, as_test, converted, operand_of};
use super::maybe_null;
use crate::{Context, Findings};
use flowgraph::node::{Expect, Expected, Form, Path, Shape, Unit};
use flowgraph::{Diagnostic, Severity};
use std::time::Duration;

pub(super) const CODES: Codes = &[(
    "type_mismatch",
    "error or warning",
    "A binding, or a part of one, cannot work on the types that it gets or give the one that is needed. A warning if only some items get there, or behind a test with `has` or `type`",
)];

fn is_duration(expect: &Expect) -> bool {
    expect.what == Duration::EXPECT.what
}

/// Whether a binding gives a point in time, and not the time between two.
fn is_moment(source: &str, shape: &Shape) -> bool {
    let words = source.split(|letter: char| !letter.is_alphabetic() && letter != '_');
    let moments = words.filter(|word| matches!(*word, "now" | "fromdate" | "mktime")).count();
    shape.is_date()
        || shape.unit() == Some(Unit::Seconds) && moments == 1 && !source.contains("- now")
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        for (expression, inferred) in
            node.expressions.iter().zip(&context.shapes.nodes[node.index].expressions)
        {
            // A template is always a string, which its field has reported already.
            let Some(expect) =
                expression.expect.filter(|_| matches!(expression.form, Form::Program(_)))
            else {
                continue;
            };
            let (path, source, shape) =
                (&expression.path, &*expression.source, inferred.shape.usual());
            let refuses_null = !expect.types.contains(&"null");
            let is_ruled_out = shape.rules_out(expect.types.iter().copied());
            let (found, help, fix) = if is_ruled_out && expect.code == "not_boolean" {
                let help = "compare it with something, as with `!= null` or `> 0`";
                (shape.describe(), help, as_test(source, &shape))
            } else if is_ruled_out && is_duration(expect) {
                (
                    shape.describe(),
                    "add its unit, as in `{{ item.delay }}s`; to wait for a moment, use `until`",
                    as_duration(source, &shape),
                )
            } else if is_ruled_out {
                let wanted: Shape = expect.types.iter().map(|name| Shape::of_type(name)).collect();
                // Each element of a list is hardly meant to be a list of one.
                let fix = converted(source, &shape, &wanted)
                    .filter(|_| !wanted.is("array") || source.contains("[]") || shape.is("object"));
                (shape.describe(), advice(&shape, &wanted), fix)
            } else if is_duration(expect) && (shape.is_date() || shape.spells_numbers()) {
                let help = "a duration has a unit; to wait for a moment, use `until`";
                (super::remarks::types_of(&shape), help, None)
            } else if refuses_null && shape.is_null() {
                ("null".into(), "read another property", None)
            } else {
                if let Some(gap) = shape.gap().filter(|_| refuses_null) {
                    let finding =
                        maybe_null::of_binding(source, gap, &format!("`{path}` needs a value"));
                    let fix = operand_of(source).filter(|_| shape.is("array"));
                    findings
                        .node(node, path, finding)
                        .set(fix.map(|list| format!("={list} // []")));
                }
                continue;
            };
            let message = format!("`{path}` must be {}, but gives {found}", expect.what);
            let is_certain = !inferred.shape.is_editable() && (is_ruled_out || shape.is_null());
            let severity =
                if is_certain { context.shapes.severity(node, path) } else { Severity::Warning };
            let finding = Diagnostic::error("type_mismatch", message).with_help(help);
            let is_moment = is_duration(expect)
                && *path == Path::of("config").join("for")
                && is_moment(source, &shape);
            findings
                .node(node, path, finding.with_severity(severity))
                .set(fix)
                .rename(is_moment.then_some("until"));
        }
    }
}
