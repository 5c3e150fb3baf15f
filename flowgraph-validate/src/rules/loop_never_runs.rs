//! Evaluates a loop's `while` where all that it reads on entry is known.

use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{
    Binding, Evaluator, Loop, Name, Path, Reference, Rest, Scope, Transform, is_id,
};
use flowgraph::{Diagnostic, Failure, Object, Text, Value};

pub(super) const CODES: Codes =
    &[("loop_never_runs", "warning", "A loop's `while` is false before its first pass")];

/// Enough for any test that a person writes, and little enough to spend on each loop.
const STEPS: u64 = 1000;

struct Entry(Value);

impl Scope for Entry {
    fn item(&self) -> &Value {
        &self.0
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        Ok(if *name == Name::Pass { 0.into() } else { Value::Null })
    }
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let limits = &context.validator.limits.clone().with_expression_steps(STEPS);
    for node in context.model.nodes.iter().filter(|_| context.model.topology.is_sound()) {
        let Some(test) = node.config::<Loop>().map(|config| &config.r#while.binding) else {
            continue;
        };
        let Some(item) = entry(context, node, test) else { continue };
        let verdict =
            test.eval(&mut Evaluator { scope: &Entry(item), limits, on_value: &mut |_, _| {} });
        if matches!(verdict, Ok(Value::Null | Value::Bool(false))) {
            let finding = Diagnostic::warning(
                "loop_never_runs",
                "`while` is false on entry, so the body never runs",
            )
            .with_help("it is checked before each pass; start it with `pass == 0 or`");
            let program =
                node.value["config"]["while"].as_str().and_then(|it| it.strip_prefix('='));
            // Only a cursor's test is surely meant to come after the pass. Another may be inverted.
            let tests_cursor = |program: &&str| {
                let path = program
                    .trim()
                    .strip_suffix("null")
                    .and_then(|it| it.trim_end().strip_suffix("!="));
                path.is_some_and(|path| path.trim().split('.').all(is_id))
            };
            findings.node(node, &Path::of("config").join("while"), finding).set(
                program.filter(tests_cursor).map(|program| format!("=pass == 0 or ({program})")),
            );
        }
    }
}

/// An item that stands for the one that enters, if the test reads nothing that is unknown.
fn entry(context: &Context<'_>, node: &NodeModel, test: &Binding) -> Option<Value> {
    let Binding::Expression(test) = test else { return Some(Value::Null) };
    let model = context.model;
    let source = match model.topology.forward_into(node.index).collect::<Vec<_>>()[..] {
        [only] => Some(&model.nodes[only.from])
            .filter(|source| !source.is_disabled() && only.port == source.port("main")),
        _ => None,
    };
    let transform = source.and_then(NodeModel::config::<Transform>);
    let constant = transform.and_then(|transform| transform.value.as_ref()?.as_literal());
    let set = transform.iter().flat_map(|transform| &transform.set.0);
    let set: Object = set.filter_map(|(key, binding)| Some((key, binding.as_literal()?))).collect();
    let record = context.shapes.nodes[node.index]
        .entry
        .record()
        .filter(|record| record.rest == Rest::Closed);
    let known_key = |key: &Text| {
        set.contains_key(key) || record.is_some_and(|record| !record.fields.contains_key(key))
    };
    let known = |reference: &Reference| match (&reference.name, reference.keys.first()) {
        (Name::Pass, _) => true,
        (Name::Item, _) if constant.is_some() => true,
        (Name::Item, Some((key, _))) => known_key(key),
        (Name::NodeItem(id), _) => {
            model.find(id).is_some_and(|source| model.topology.encloses(node.index, source))
        }
        _ => false,
    };
    let mut references = test.references().map(|(_, reference)| reference).peekable();
    let dot_keys = test
        .programs()
        .map(|(_, program)| program.keys_of_dot())
        .collect::<Option<Vec<_>>>()
        .map(|keys| keys.concat());
    let reads =
        references.peek().is_some() || dot_keys.as_ref().is_none_or(|keys| !keys.is_empty());
    let dot_known = constant.is_some() || dot_keys.is_some_and(|keys| keys.iter().all(known_key));
    (reads && dot_known && references.all(known))
        .then(|| constant.cloned().unwrap_or_else(|| set.into()))
}
