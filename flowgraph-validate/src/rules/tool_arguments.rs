//! The arguments of a `tool_call`, against its tool's input schema.

use super::{Codes, rewrite};
use crate::context::{did_you_mean, suggest};
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::internal::{Path, Record, Rest, Shape, admits_null, listing, nearest, resolve, with_article};
use flowgraph::{Diagnostic, Object, Severity, Value};

pub(super) const CODES: Codes = &[("missing_argument", "error", "A required argument of a tool, or input of a sub-flow, is absent")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let Some(root) = context.contract_of(node).and_then(|contract| contract.input_schema()) else { continue };
        let args = match &node.value["config"]["args"] {
            Value::Null => Object::new().into(),
            args => args.clone(),
        };
        Arguments { context, node, root, findings }.value(&args, root, &Path::of("config").join("args"));
    }
}

struct Arguments<'a> {
    context: &'a Context<'a>,
    node: &'a NodeModel,
    root: &'a Value,
    findings: &'a mut Findings,
}

fn types(schema: &Value) -> Vec<&str> {
    schema["type"].elements().iter().chain([&schema["type"]]).filter_map(Value::as_str).collect()
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].elements().iter().filter_map(Value::as_str)
}

impl Arguments<'_> {
    fn value(&mut self, value: &Value, schema: &Value, path: &Path) {
        let (schema, node) = (resolve(self.root, schema), self.node);
        if node.flaws.iter().any(|flaw| flaw.mend.is_none() && flaw.fault.path == *path) {
            return;
        }
        let computed = self.context.shapes.at(node, path);
        let (shape, wanted) = (computed.cloned().unwrap_or_else(|| Shape::of_type(value.type_name())), types(schema));
        if !wanted.is_empty() && shape.rules_out(wanted.iter().copied()) {
            let wanted: Vec<_> = wanted.iter().map(|name| with_article(name)).collect();
            let message = format!("`{}` must be {}, but gives {}", path.skip(1), wanted.join(" or "), shape.describe());
            let help = "convert it, as with `tostring` or `tonumber`; a template always gives a string";
            let better = value.as_str().and_then(rewrite::retyped);
            self.findings.node(node, path, Diagnostic::error("type_mismatch", message).with_help(help)).set(better);
            return;
        }
        match (value, computed) {
            (_, Some(shape)) => self.computed(shape, schema, path),
            (Value::Object(members), _) => self.object(members, schema, path),
            (Value::Array(elements), _) if schema.get("prefixItems").is_none() => {
                elements.iter().enumerate().for_each(|(at, element)| self.value(element, &schema["items"], &path.join(at)));
            }
            (Value::String(text), _) if !text.starts_with('=') && !text.contains("{{") && !node.lookalikes.contains(path) => {
                self.choice(text, schema, path);
            }
            _ => {}
        }
    }

    fn choice(&mut self, text: &str, schema: &Value, path: &Path) {
        let Some(choices) = schema["enum"].as_array().filter(|all| !all.iter().any(|one| *one == text)) else { return };
        let names = || choices.iter().filter_map(Value::as_str);
        let finding = Diagnostic::error("type_mismatch", format!("`{}` must be one of {}", path.skip(1), listing(names())));
        let near = nearest(text, names());
        self.findings.node(self.node, path, near.map(did_you_mean).into_iter().fold(finding, Diagnostic::with_help)).set(near);
    }

    /// An object that a program makes has only the keys of its shape, if that is closed.
    fn computed(&mut self, shape: &Shape, schema: &Value, path: &Path) {
        if let Some(Record { fields, rest: Rest::Closed }) = shape.record() {
            for key in required(schema).filter(|key| !fields.contains_key(*key)) {
                self.findings.node(self.node, path, self.missing(&path.join(key)));
            }
        }
    }

    fn missing(&self, path: &Path) -> Diagnostic {
        let tool = self.node.tool().unwrap_or_default();
        Diagnostic::error("missing_argument", format!("`{tool}` requires the argument `{}`", path.skip(2)))
    }

    fn object(&mut self, members: &Object, schema: &Value, path: &Path) {
        let (properties, mut misspelt) = (&schema["properties"], Vec::new());
        let names = || properties.members().map(|(name, _)| name.as_str());
        let listed = schema.get("patternProperties").is_none() && schema.get("allOf").is_none();
        let closed = listed && schema["additionalProperties"] == false;
        for (key, value) in members.iter() {
            if let Some(property) = properties.get(key) {
                self.value(value, property, &path.join(key));
                continue;
            }
            let free = names().filter(|name| !members.contains_key(name) && !misspelt.contains(name));
            let (near, help) = suggest(key, free, || format!("the arguments here are {}", listing(names())));
            let finding = match near {
                _ if required(schema).any(|name| *key == name) => continue,
                Some(near) if !closed && required(schema).any(|name| name == near) => self.missing(&path.join(near)),
                None if !closed => continue,
                _ => Diagnostic::error("unknown_property", format!("the tool has no argument `{}`", path.join(key).skip(2)))
                    .with_severity(if closed { Severity::Error } else { Severity::Warning }),
            };
            self.findings.node(self.node, &path.join(key), finding.with_help(help)).rename(near);
            misspelt.extend(near);
        }
        for key in required(schema).filter(|key| !misspelt.contains(key)) {
            if members.get(key).is_none_or(|value| value.is_null() && !admits_null(resolve(self.root, &properties[key]))) {
                self.findings.node(self.node, &path.join(key), self.missing(&path.join(key)));
            }
        }
    }
}
