//! The arguments of a `tool_call` or an `undo`, and those that a grant fixes, against the tool's input schema.

use super::Codes;
use super::fit::Fit;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Path, Role, Shape};
use flowgraph::{Diagnostic, Object, Value};

pub(super) const CODES: Codes = &[(
    "missing_argument",
    "error",
    "A required argument of a tool, or input of a sub-flow, is absent",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        if node.has_role(Role::Agent) {
            check_grants(context, node, findings);
            check_profile_grants(context, node, findings);
        }
        check_split(context, node, findings);
        for (key, tool) in node.tools() {
            let Some(root) = context.contract(tool).and_then(|contract| contract.input_schema())
            else {
                continue;
            };
            let args = match &node.value[key]["args"] {
                Value::Null => Object::new().into(),
                args => args.clone(),
            };
            let mut fit = Fit { context, node, root, tool: Some(tool), findings };
            fit.value(&args, root, &Path::of(key).join("args"));
        }
    }
}

fn check_split(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    let splits = node.value["config"]["split"] == true;
    let schema = context.contract_of(node).filter(|_| splits).and_then(|it| it.output_schema());
    if let Some(result) = schema.map(Shape::of_schema).filter(|it| it.rules_out(["array"])) {
        let message = format!("`split` needs an array, but the tool gives {}", result.describe());
        let finding = Diagnostic::warning("type_mismatch", message).with_help(
            "to emit a list that is inside the result, put a `split_out` behind the node",
        );
        findings.node(node, &Path::of("config").join("split"), finding);
    }
}

fn check_grants(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    for (index, grant) in node.value["config"]["tools"].elements().iter().enumerate() {
        let tool = grant["tool"].as_str();
        let root = tool.and_then(|tool| context.contract(tool)?.input_schema());
        if let Some((root, fixed)) = root.zip(grant["args"].as_object()) {
            let path = Path::of("config").join("tools").join(index).join("args");
            Fit { context, node, root, tool, findings }.fixed_arguments(fixed, &path);
        }
    }
}

/// A misspelt name leaves the real argument to the model, or lets its call through unasked.
fn check_profile_grants(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    let Some((setup, name)) = node.setup.as_ref().zip(node.value["config"]["profile"].as_str())
    else {
        return;
    };
    for (tool, terms) in &setup.terms {
        let Some(root) = context.contract(tool).and_then(|it| it.input_schema()) else { continue };
        let mut fit = Fit { context, node, root, tool: Some(tool), findings };
        for key in &terms.named_by_profile {
            fit.argument_of_profile(key, name);
        }
    }
}
