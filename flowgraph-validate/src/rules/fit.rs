//! Whether a binding fits the JSON Schema of what it is passed to: a tool or a sub-flow.

use super::conversion::{advice, converted};
use super::fit_values::{self, Precision};
use super::{maybe_null, rewrite};
use crate::context::{did_you_mean, suggest};
use crate::findings::Finding;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{
    Path, Record, Rest, Segment, Shape, admits_null, is_clear_typo, listing, nearest, resolve,
    with_article,
};
use flowgraph::{Diagnostic, Object, Severity, Value};

/// How deep `anyOf` and `oneOf` are followed. A `$ref` can make them endless.
const FORM_DEPTH: usize = 3;

pub(super) struct Fit<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) node: &'a NodeModel,
    pub(super) root: &'a Value,
    /// The tool whose arguments these are; `None` for the inputs of a sub-flow.
    pub(super) tool: Option<&'a str>,
    pub(super) findings: &'a mut Findings,
}

fn forms(schema: &Value) -> &[Value] {
    schema.get("anyOf").unwrap_or(&schema["oneOf"]).elements()
}

/// The types that a schema allows; `None` if it names none.
fn types<'a>(root: &'a Value, schema: &'a Value, depth: usize) -> Option<Vec<&'a str>> {
    let schema = resolve(root, schema);
    let mut all: Vec<_> = schema["type"]
        .elements()
        .iter()
        .chain([&schema["type"]])
        .filter_map(Value::as_str)
        .collect();
    if all.is_empty() && depth < FORM_DEPTH {
        for form in forms(schema) {
            all.extend(types(root, form, depth + 1)?);
        }
        all.sort_unstable_by_key(|name| (*name == "null", *name));
        all.dedup();
    }
    (!all.is_empty()).then_some(all)
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].elements().iter().filter_map(Value::as_str)
}

fn is_closed(schema: &Value) -> bool {
    schema.get("patternProperties").is_none()
        && schema.get("allOf").is_none()
        && schema["additionalProperties"] == false
}

/// What follows `config.args`, `config.inputs` or `config.tools[n].args`.
fn parameter(path: &Path) -> Path {
    path.skip(if path.0.get(1) == Some(&"tools".into()) { 4 } else { 2 })
}

impl<'a> Fit<'a> {
    /// Checks the arguments that a grant fixes. The model gives the others.
    pub(super) fn fixed_arguments(&mut self, fixed: &Object, path: &Path) {
        let schema = resolve(self.root, self.root);
        for (key, value) in fixed.iter() {
            let path_of_key = path.join(key);
            match schema["properties"].get(key) {
                Some(_) if value.is_null() && required(schema).any(|name| *key == name) => {
                    self.findings.node(self.node, &path_of_key, self.missing(&path_of_key));
                }
                Some(_) if value.is_null() => {}
                Some(property) => self.value(value, property, &path_of_key),
                None => {
                    let taken = |name: &str| fixed.contains_key(name);
                    let Some((finding, near)) = self.stranger(key, schema, path, taken) else {
                        continue;
                    };
                    let clear = near.filter(|near| is_clear_typo(key, near));
                    self.findings.node(self.node, &path_of_key, finding).rename(clear);
                }
            }
        }
    }

    /// Checks the name of an argument that a grant of the node's profile fixes or tests.
    pub(super) fn argument_of_profile(&mut self, key: &str, profile: &str) {
        let schema = resolve(self.root, self.root);
        let names = || schema["properties"].members().map(|(name, _)| name.as_str());
        if names().chain(required(schema)).any(|name| name == key) {
            return;
        }
        let (near, help) =
            suggest(key, names(), || format!("the arguments are {}", listing(names())));
        let is_certain = is_closed(schema) || near.is_some_and(|near| is_clear_typo(key, near));
        if is_certain || near.is_some() {
            let tool = self.tool.unwrap_or_default();
            let message = format!("the profile `{profile}` names `{key}`, which `{tool}` lacks");
            let finding = Diagnostic::error("unknown_property", message)
                .with_severity(if is_certain { Severity::Error } else { Severity::Warning });
            let path = Path::of("config").join("profile");
            self.findings.node(self.node, &path, finding.with_help(help));
        }
    }

    /// Checks what is written at `path` of the node.
    pub(super) fn value(&mut self, value: &Value, schema: &'a Value, path: &Path) {
        let node = self.node;
        if node.flaws.iter().any(|flaw| flaw.mend.is_none() && flaw.fault.path == *path) {
            return;
        }
        let computed = self.context.shapes.at(node, path);
        let shape = computed.map_or_else(|| Shape::of_type(value.type_name()), Shape::usual);
        let is_fraction = value.as_f64().is_some_and(|number| number.fract() != 0.0);
        if let Some(finding) = self.mismatch(&shape, is_fraction, schema, path) {
            // Only a program's type follows from shapes.
            let inferred = value.as_str().is_some_and(|text| text.starts_with('='));
            let severity = match computed {
                Some(shape) if shape.is_editable() => Severity::Warning,
                _ if inferred => self.context.shapes.severity(node, path),
                _ => Severity::Error,
            };
            let fix = value.as_str().and_then(|text| match inferred {
                true => converted(text, &shape, &self.wanted(schema, path)).map(Value::from),
                false => rewrite::retyped(text, self.context.model),
            });
            self.findings.node(node, path, finding.with_severity(severity)).set(fix);
            return;
        }
        let schema = self.form(&shape, schema);
        match (value, computed) {
            (_, Some(whole)) => {
                self.values(whole, value.as_str(), schema, path, path);
                self.parts(&shape, schema, path, path);
            }
            (Value::Number(_), _) => self.values(&Shape::constant(value), None, schema, path, path),
            (Value::Object(members), _) => self.object(members, schema, path),
            (Value::Array(elements), _) if schema.get("prefixItems").is_none() => {
                elements.iter().enumerate().for_each(|(at, element)| {
                    self.value(element, &schema["items"], &path.join(at))
                });
            }
            (Value::String(text), _)
                if !text.starts_with('=')
                    && !text.contains("{{")
                    && !node.lookalikes.contains(path) =>
            {
                self.choice(text, schema, path);
            }
            _ => {}
        }
    }

    /// Checks the part `inner` of what the program at `path` gives.
    pub(super) fn computed(&mut self, shape: &Shape, schema: &'a Value, path: &Path, inner: &Path) {
        let usual = shape.usual();
        match self.mismatch(&usual, false, schema, inner) {
            Some(finding) if shape.is_editable() => {
                self.inferred(path, finding.with_severity(Severity::Warning));
            }
            Some(finding) => _ = self.inferred(path, finding),
            None => {
                let schema = self.form(&usual, schema);
                self.values(shape, None, schema, path, inner);
                self.parts(&usual, schema, path, inner);
            }
        }
    }

    /// What the schema of the parameter at `path` allows.
    fn wanted(&self, schema: &Value, path: &Path) -> Shape {
        let wanted = Shape::of_schema(resolve(self.root, schema));
        if let Some(Segment::Key(key)) = path.0.last() { wanted.named(key) } else { wanted }
    }

    /// Checks the strings and numbers of the part `inner`. `source` is its binding, if it has one.
    fn values(
        &mut self,
        shape: &Shape,
        source: Option<&str>,
        schema: &Value,
        path: &Path,
        inner: &Path,
    ) {
        let usual = shape.usual();
        if !usual.is("string") && !usual.is("number") {
            return;
        }
        let precision = Precision::of(schema, &types(self.root, schema, 0).unwrap_or_default());
        let wanted = self.wanted(schema, inner);
        let name = format!("`{}`", inner.skip(1));
        if let Some((finding, fix)) = fit_values::check(&name, source, &usual, &wanted, precision) {
            let is_doubtful = shape.is_editable();
            let finding =
                if is_doubtful { finding.with_severity(Severity::Warning) } else { finding };
            self.inferred(path, finding).set(fix);
        }
    }

    /// Checks that the required member `inner` has a value. `source` is its binding, if it has one.
    fn presence(&mut self, member: &Shape, source: Option<&str>, path: &Path, inner: &Path) {
        if let Some(gap) = member.gap() {
            let need = self.missing(inner);
            self.inferred(
                path,
                maybe_null::of_binding(source.unwrap_or_default(), gap, need.message()),
            );
        }
    }

    fn inferred(&mut self, path: &Path, finding: Diagnostic) -> &mut Finding {
        let severity = if finding.is_error() {
            self.context.shapes.severity(self.node, path)
        } else {
            Severity::Warning
        };
        self.findings.node(self.node, path, finding.with_severity(severity))
    }

    fn mismatch(
        &self,
        shape: &Shape,
        is_fraction: bool,
        schema: &Value,
        path: &Path,
    ) -> Option<Diagnostic> {
        let wanted = types(self.root, schema, 0)?;
        let (found, help) = if shape.rules_out(wanted.iter().copied()) {
            (shape.describe(), advice(shape, &self.wanted(schema, path)))
        } else if is_fraction && !wanted.contains(&"number") {
            ("a fraction".into(), "write a whole number")
        } else {
            return None;
        };
        let wanted: Vec<_> = wanted.iter().map(|name| with_article(name)).collect();
        let message =
            format!("`{}` must be {}, but gives {found}", path.skip(1), wanted.join(" or "));
        Some(Diagnostic::error("type_mismatch", message).with_help(help))
    }

    /// The one form of an `anyOf` or `oneOf` that the shape can have, or else the schema itself.
    fn form(&self, shape: &Shape, schema: &'a Value) -> &'a Value {
        let schema = resolve(self.root, schema);
        let fits =
            |form: &&Value| types(self.root, form, 1).is_none_or(|wanted| !shape.rules_out(wanted));
        let has_own =
            ["properties", "required", "items", "enum"].iter().any(|key| schema.get(key).is_some());
        match forms(schema).iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] if !has_own => resolve(self.root, only),
            _ => schema,
        }
    }

    fn choice(&mut self, text: &str, schema: &Value, path: &Path) {
        let Some(choices) =
            schema["enum"].as_array().filter(|all| !all.iter().any(|one| *one == text))
        else {
            return;
        };
        let names = || choices.iter().filter_map(Value::as_str);
        let finding = Diagnostic::error(
            "type_mismatch",
            format!("`{}` must be one of {}", path.skip(1), listing(names())),
        );
        let near = nearest(text, names());
        let finding = near.map(did_you_mean).into_iter().fold(finding, Diagnostic::with_help);
        self.findings
            .node(self.node, path, finding)
            .set(near.filter(|near| is_clear_typo(text, near)));
    }

    /// The elements and members of what a program gives. It ends because a shape has a depth.
    fn parts(&mut self, shape: &Shape, schema: &'a Value, path: &Path, inner: &Path) {
        let element = shape.element();
        if !shape.may_be("object")
            && element != Shape::unknown()
            && element != Shape::default()
            && schema.get("prefixItems").is_none()
        {
            self.computed(&element, &schema["items"], path, &inner.join(0));
        }
        let Some(Record { fields, rest }) = shape.record().filter(|_| !shape.may_be("array"))
        else {
            return;
        };
        let mut misspelt = Vec::new();
        for (key, member) in fields {
            if let Some(property) = schema["properties"].get(key) {
                self.computed(member, property, path, &inner.join(key));
            } else if let Some((finding, near)) = self.stranger(key, schema, inner, |name| {
                fields.contains_key(name) || misspelt.contains(&name)
            }) {
                // A member that may be null may be absent.
                let sure = finding.is_error()
                    && *rest == Rest::Closed
                    && near.is_some_and(|near| required(schema).any(|name| name == near));
                let lenient = !sure && (member.may_be("null") || !is_closed(schema));
                self.inferred(
                    path,
                    if lenient { finding.with_severity(Severity::Warning) } else { finding },
                );
                misspelt.extend(near);
            }
        }
        for key in required(schema).filter(|key| !misspelt.contains(key)) {
            let inner = inner.join(key);
            match fields.get(key) {
                None if *rest == Rest::Closed => _ = self.inferred(path, self.missing(&inner)),
                Some(member) if !self.takes_null(schema, key) => match member.is_null() {
                    true => _ = self.inferred(path, self.missing(&inner)),
                    false => self.presence(member, None, path, &inner),
                },
                _ => {}
            }
        }
    }

    fn takes_null(&self, schema: &Value, key: &str) -> bool {
        // Only a tool's call refuses null where the schema names no type.
        let property = resolve(self.root, &schema["properties"][key]);
        admits_null(property)
            || self.tool.is_none()
                && types(self.root, property, 0).is_none_or(|all| all.contains(&"null"))
    }

    fn missing(&self, path: &Path) -> Diagnostic {
        let message = match self.tool {
            Some(tool) => format!("`{tool}` requires the argument `{}`", parameter(path)),
            None => format!("the sub-flow requires the input `{}`", parameter(path)),
        };
        Diagnostic::error("missing_argument", message)
    }

    /// The finding for a key that the schema does not list, and the free name that it may misspell.
    fn stranger(
        &self,
        key: &str,
        schema: &'a Value,
        path: &Path,
        taken: impl Fn(&str) -> bool,
    ) -> Option<(Diagnostic, Option<&'a str>)> {
        let names = || schema["properties"].members().map(|(name, _)| name.as_str());
        let (owner, part) =
            if self.tool.is_some() { ("tool", "argument") } else { ("sub-flow", "input") };
        let (near, help) = suggest(key, names().filter(|name| !taken(name)), || {
            format!("the {part}s here are {}", listing(names()))
        });
        let closed = is_closed(schema);
        let finding = match near {
            _ if required(schema).any(|name| key == name) => return None,
            Some(near) if !closed && required(schema).any(|name| name == near) => {
                self.missing(&path.join(near))
            }
            None if !closed => return None,
            _ => Diagnostic::error(
                "unknown_property",
                format!("the {owner} has no {part} `{}`", parameter(&path.join(key))),
            )
            .with_severity(if closed { Severity::Error } else { Severity::Warning }),
        };
        Some((finding.with_help(help), near))
    }

    fn object(&mut self, members: &Object, schema: &'a Value, path: &Path) {
        let mut misspelt = Vec::new();
        for (key, value) in members.iter() {
            if let Some(property) = schema["properties"].get(key) {
                self.value(value, property, &path.join(key));
            } else if let Some((finding, near)) = self.stranger(key, schema, path, |name| {
                members.contains_key(name) || misspelt.contains(&name)
            }) {
                let clear = near.filter(|near| is_closed(schema) || is_clear_typo(key, near));
                self.findings.node(self.node, &path.join(key), finding).rename(clear);
                misspelt.extend(near);
            }
        }
        for key in required(schema).filter(|key| !misspelt.contains(key)) {
            let (path, refuses_null) = (path.join(key), !self.takes_null(schema, key));
            if members.get(key).is_none_or(|value| value.is_null() && refuses_null) {
                self.findings.node(self.node, &path, self.missing(&path));
            } else if let Some(shape) =
                self.context.shapes.at(self.node, &path).filter(|_| refuses_null)
            {
                if shape.is_null() {
                    self.inferred(&path, self.missing(&path).with_help("this always gives null"));
                } else {
                    self.presence(shape, members[key].as_str(), &path, &path);
                }
            }
        }
    }
}
