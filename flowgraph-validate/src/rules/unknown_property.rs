use super::{Codes, relocation};
use crate::context::{did_you_mean, suggest};
use crate::edit::Edit;
use crate::model::{Input, Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::node::{Expression, Miss, Name, Rest, is_clear_typo, listing};
use flowgraph::{Diagnostic, Severity};
use std::collections::HashSet;
use std::ops::Range;

pub(super) const CODES: Codes = &[(
    "unknown_property",
    "error or warning",
    "A key is read or passed that the shape does not have. An error only where the shape is closed and the read is not guarded",
)];

const NAMES: [&str; 8] = ["item", "items", "inputs", "nodes", "trigger", "index", "pass", "run"];

/// The keys under which other engines, or other kinds, have an item's data.
const WRAPPERS: [&str; 11] = [
    "json", "item", "output", "data", "body", "payload", "result", "response", "subject", "left",
    "right",
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in &context.model.nodes {
        for (expression, inferred) in
            node.expressions.iter().zip(&context.shapes.nodes[node.index].expressions)
        {
            let mut seen = HashSet::new();
            for miss in inferred
                .misses
                .iter()
                .filter(|miss| miss.follows != Some(Name::Inputs) && seen.insert(miss.span.start))
            {
                report(context, node, expression, miss, findings);
            }
        }
    }
}

fn report(
    context: &Context<'_>,
    node: &NodeModel,
    expression: &Expression,
    miss: &Miss,
    findings: &mut Findings,
) {
    let model = context.model;
    let (key, source, record) = (&miss.key, &*expression.source, miss.target.record());
    let keys =
        || record.into_iter().flat_map(|record| record.fields.keys()).map(|key| key.as_str());
    let rest = if miss.target.may_be("object") {
        record.map_or(Rest::Unknown, |record| record.rest)
    } else {
        Rest::Closed
    };
    let (near, help) = suggest(key, keys(), || match record {
        Some(_) => format!("the properties are {}", listing(keys())),
        None if miss.target.may_be("array") => "pick an element first, as with `[0]`".into(),
        None => "only an object has properties".into(),
    });
    let wrapper = wrapper(source, miss)
        .filter(|_| near.is_none() || miss.key == "item" || miss.key == "json");
    let is_typo = near.is_some_and(|near| is_clear_typo(key, near));
    let is_foreign =
        wrapper.is_some() && (miss.from_dot && NAMES.contains(&key.as_str()) || *key == "json");
    let moved =
        (!is_typo && !is_foreign).then(|| relocation::find(context, node, expression, miss));
    let moved = moved.flatten().filter(|_| !miss.guarded || rest == Rest::Closed);
    if wrapper.is_none() && moved.is_none() && miss.guarded && near.is_none() {
        return;
    }
    let message = match (owner(model, node, miss), miss.target.rules_out(["object"])) {
        (_, true) => format!("`{key}` is read from {}", miss.target.describe()),
        (Some(id), _) => format!("`{id}` emits no property `{key}`"),
        _ => format!("there is no property `{key}` here"),
    };
    let certain = rest == Rest::Closed
        && !miss.guarded
        && !node.is_disabled()
        && context.shapes.severity(node, &expression.path) == Severity::Error;
    let finding = Diagnostic::error("unknown_property", message)
        .with_severity(if certain { Severity::Error } else { Severity::Warning })
        .with_span(miss.span.clone());
    let is_mapped = moved.as_ref().is_some_and(|(_, fix)| fix.is_some());
    if let Some(call) = relocation::unsplit_call(context, node, miss).filter(|_| !is_mapped) {
        let help = format!("to get each element as an item, set `split: true` on `{}`", call.id);
        let split = Edit::Set(call.place().join("config").join("split"), true.into());
        findings.node(node, &expression.path, finding.with_help(help)).edit([split]);
        return;
    }
    match (moved, wrapper) {
        (Some((help, fix)), _) => {
            let fix = fix.as_ref().filter(|_| rest == Rest::Closed);
            let change = fix.map(|(span, text)| (span.clone(), text.as_str()));
            findings.node(node, &expression.path, finding.with_help(help)).splice(source, change)
        }
        (None, Some((span, help))) => {
            let change = (certain || leads_on(model, miss)).then_some((span, ""));
            findings.node(node, &expression.path, finding.with_help(help)).splice(source, change)
        }
        (None, None) => {
            let spelt = source.get(miss.span.clone()) == Some(key.as_str());
            let near = near.filter(|near| spelt && (certain || is_clear_typo(key, near)));
            findings.node(node, &expression.path, finding.with_help(help)).respell(
                source,
                miss.span.clone(),
                near,
            )
        }
    };
}

/// What to delete where a name has a dot in front, or where an item is read through a wrapper that
/// other engines have.
fn wrapper(source: &str, miss: &Miss) -> Option<(Range<usize>, String)> {
    let (key, dot) = (miss.key.as_str(), miss.span.start.checked_sub(1)?);
    if source.get(dot..miss.span.end)? != format!(".{key}") {
        return None;
    }
    if miss.from_dot && NAMES.contains(&key) {
        Some((dot..miss.span.start, did_you_mean(key)))
    } else if next_is_listed(miss) && WRAPPERS.contains(&key) {
        Some((dot..miss.span.end, format!("an item has no wrapper; leave `.{key}` out")))
    } else {
        None
    }
}

fn next_is_listed(miss: &Miss) -> bool {
    miss.next
        .as_ref()
        .zip(miss.target.record())
        .is_some_and(|(next, record)| record.fields.contains_key(next))
}

/// Whether the next key exists once the wrapper is gone. If not, the item may have such a key itself.
fn leads_on(model: &Model, miss: &Miss) -> bool {
    miss.next.as_ref().is_some_and(|next| match miss.key.as_str() {
        "nodes" => model.find(next).is_some(),
        "inputs" => model.document["inputs"].get(next).is_some(),
        "json" | "item" => next_is_listed(miss),
        _ => false,
    })
}

/// The node whose item is read, if that is one node.
fn owner<'a>(model: &'a Model, node: &NodeModel, miss: &'a Miss) -> Option<&'a str> {
    let links = model.topology.incoming[node.index].iter().map(|link| &model.topology.links[*link]);
    let sources: Vec<_> = links.filter(|link| link.input != Input::After).take(2).collect();
    match (miss.follows.as_ref()?, &sources[..]) {
        (Name::NodeItem(id), _) => Some(id),
        (Name::Item, [only]) => Some(&model.nodes[only.from].id),
        _ => None,
    }
}
