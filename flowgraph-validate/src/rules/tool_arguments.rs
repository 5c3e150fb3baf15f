//! The arguments of a `tool_call`, against its tool's input schema.

use super::Codes;
use super::fit::Fit;
use crate::{Context, Findings};
use flowgraph::node::Path;
use flowgraph::{Object, Value};

pub(super) const CODES: Codes = &[(
    "missing_argument",
    "error",
    "A required argument of a tool, or input of a sub-flow, is absent",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let Some(root) = context.contract_of(node).and_then(|contract| contract.input_schema())
        else {
            continue;
        };
        let args = match &node.value["config"]["args"] {
            Value::Null => Object::new().into(),
            args => args.clone(),
        };
        Fit { context, node, root, findings }.value(&args, root, &Path::of("config").join("args"));
    }
}
