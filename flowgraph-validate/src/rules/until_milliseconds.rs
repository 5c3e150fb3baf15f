use super::Codes;
use super::conversion::operand_of;
use super::misread_value::wrong_unit;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Shape, Unit, Wait};

pub(super) const CODES: Codes =
    &[("invalid_field", "error", "A `wait` is `until` a time in milliseconds")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in &context.model.nodes {
        if node.config::<Wait>().is_some_and(Wait::is_until_milliseconds) {
            let finding = Diagnostic::error(
                "invalid_field",
                "`config.until` counts seconds since 1970, but is a time in milliseconds",
            )
            .with_help("divide it by 1000, or write a time such as `2027-03-14T09:00:00Z`");
            findings.node(node, &Path::of("config").join("until"), finding);
        } else if node.config::<Wait>().is_some() {
            let path = Path::of("config").join("until");
            let unit = context.shapes.at(node, &path).and_then(Shape::unit);
            let Some(unit) = unit.filter(|unit| *unit != Unit::Seconds) else { continue };
            let time = path.find(&node.value).as_str().and_then(operand_of);
            let fix = time.filter(|_| unit == Unit::Milliseconds).map(|it| format!("={it} / 1000"));
            findings.node(node, &path, wrong_unit("`config.until`", unit, Unit::Seconds)).set(fix);
        }
    }
}
