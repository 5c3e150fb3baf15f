//! A placeholder that nothing fills in is sent as it stands.

use super::Codes;
use crate::habits::placeholders::{self, BARE, Placeholder};
use crate::habits::{Scope, is_only, lists, programs, translate_binding};
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Path, Problem, Segment};
use flowgraph::{Diagnostic, Value};
use std::cell::LazyCell;
use std::collections::HashSet;

pub(super) const CODES: Codes = &[];

/// The keys of a config that hold another flow, a schema or source code.
const OPAQUE: &str = "graph schema output_schema source options";

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let with_fix = findings.all.iter().filter(|finding| !finding.edits.is_empty());
    let mended: HashSet<_> = with_fix.map(|finding| finding.diagnostic.place().clone()).collect();
    if let Some(source) = model.document["settings"]["context"].as_str() {
        let found = placeholders::find(source, &Scope::of_flow(model));
        if let Some(first) = found.first() {
            let path = Path::of("settings").join("context");
            findings
                .graph(path, unfilled(source, first))
                .set(placeholders::replaced(source, &found));
        }
    }
    for node in model.nodes.iter().filter(|node| !node.is_disabled()) {
        let bound = LazyCell::new(|| model.bound_fields(node, context.validator.kinds()));
        let mut visit = |path: &Path, source: &str| {
            let scope = Scope::at(context, node, path);
            let found = placeholders::find(source, &scope);
            let is_binding = node.expression_at(path).is_some();
            if found.is_empty() && (is_binding || !reads_a_name(source, &scope))
                || mended.contains(&node.place().concat(path))
                || node.flaws.iter().any(|flaw| {
                    flaw.fault.path == *path && matches!(flaw.fault.problem, Problem::Syntax(_))
                })
            {
                return;
            }
            if is_binding || bound.covers(path) {
                report(context, node, path, &scope, &found, findings);
            } else if node.flaws.is_empty()
                && node.kind.is_some()
                && node.info.is_some_and(|it| it.version.is_none())
            {
                let message = format!("`{path}` takes no binding, so it is used as it stands");
                let finding = Diagnostic::warning("expression_syntax", message);
                findings.node(
                    node,
                    path,
                    finding.with_help("write a literal; a `switch` can choose between nodes"),
                );
            }
        };
        for key in ["config", "undo"] {
            let mut path = Path::of(key);
            strings(&node.value[key], &mut path, &mut visit);
        }
    }
}

/// Calls `visit` with each string that has a sign which a placeholder needs.
fn strings(value: &Value, path: &mut Path, visit: &mut impl FnMut(&Path, &str)) {
    if let Some(text) =
        value.as_str().filter(|text| text.contains(['{', '$', '(', '<', '[', '.', ':']))
    {
        visit(path, text);
    }
    let is_config = path.0.len() == 1;
    let members = value.members().filter(|(key, _)| !is_config || !lists(OPAQUE, key));
    let members = members.map(|(key, member)| (Segment::from(key), member));
    let elements = value.elements().iter().enumerate().map(|(at, inner)| (at.into(), inner));
    for (step, inner) in members.chain(elements) {
        path.0.push(step);
        strings(inner, path, visit);
        path.0.pop();
    }
}

fn reads_a_name(source: &str, scope: &Scope<'_>) -> bool {
    let mut compiled =
        programs(source).into_iter().filter_map(|range| scope.compile(&source[range]));
    compiled.any(|program| !program.references().is_empty())
}

fn unfilled(source: &str, placeholder: &Placeholder) -> Diagnostic {
    let form = placeholder.form;
    let (place, help) = match form {
        _ if source.starts_with('=') => (" in a string of jq", "there, write `\\(x)`"),
        "${{ x }}" => ("", "leave the `$` out"),
        "{% x %}" => {
            ("", "a template has no blocks; a part is jq, as in `{{ if a then b else c end }}`")
        }
        _ => ("", "write `{{ x }}`"),
    };
    let fate = if form == "${{ x }}" {
        "keeps its `$`"
    } else {
        "is not filled in, and goes out as it stands"
    };
    Diagnostic::warning("expression_syntax", format!("`{form}`{place} {fate}"))
        .with_help(help)
        .with_span(placeholder.span.clone())
}

fn report(
    context: &Context<'_>,
    node: &NodeModel,
    path: &Path,
    scope: &Scope<'_>,
    found: &[Placeholder],
    findings: &mut Findings,
) {
    let (source, Some(first)) =
        (path.find(&node.value).as_str().unwrap_or_default(), found.first())
    else {
        return;
    };
    // The tool's schema has admitted a string. Anywhere else, a value that stands alone keeps its type.
    let takes_text = context.contract_of(node).is_some_and(|it| it.input_schema().is_some());
    let fix = if first.span == (0..source.len()) && !takes_text {
        first.jq.as_ref().map(|jq| format!("={jq}"))
    } else if found.iter().all(|placeholder| placeholder.form == BARE) {
        let program = format!("={}", source.trim_start().trim_start_matches('='));
        let program = translate_binding(&program, scope).map_or(program, |it| it.text);
        let is_prose = !source.contains(['"', '\'', '(', '|', '+']);
        let is_number =
            |it: &Placeholder| it.jq.as_ref().is_some_and(|jq| is_only(&scope.shape(jq), "number"));
        match scope.compile(&program[1..]) {
            Some(_) if !program.contains('#') && (!is_prose || found.iter().all(is_number)) => {
                Some(program)
            }
            _ => placeholders::replaced(source, found).filter(|_| is_prose),
        }
    } else {
        placeholders::replaced(source, found)
    };
    let finding = findings.node(node, path, unfilled(source, first));
    match placeholders::is_code(source, scope) {
        true => finding.help("pass the value as an argument of its own, so that it stays data"),
        false => finding.set(fix),
    };
}
