//! A node before a loop keeps its item. Only what is fed back changes from pass to pass.

use super::Codes;
use crate::model::{Model, NodeModel, may_read_dot, plain_span};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Expression, Name, Reference, Role};

pub(super) const CODES: Codes = &[(
    "same_each_pass",
    "warning",
    "A loop's `while`, or its body, reads the value from before the loop in place of the latest",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (model, topology) = (context.model, &context.model.topology);
    if !topology.is_sound() || !model.nodes.iter().any(|node| node.has_role(Role::Repeat)) {
        return;
    }
    for (reader, expression) in model.expressions() {
        if reader.has_role(Role::Repeat) {
            check_test(model, reader, expression, findings);
        } else if let Some(around) = topology.region[reader.index] {
            check_body(model, &model.nodes[around], reader, expression, findings);
        }
    }
}

/// Whether it reads the item that first entered the loop.
fn reads_entry(model: &Model, head: &NodeModel, read: &Reference) -> bool {
    let entry = model.maker_of(&Name::Item, head.index);
    read.name != Name::Item && entry.is_some() && model.maker_of(&read.name, head.index) == entry
}

fn check_test(model: &Model, head: &NodeModel, test: &Expression, findings: &mut Findings) {
    let is_fixed = |read: &Reference| match &read.name {
        Name::Inputs | Name::Trigger | Name::Run => true,
        name => name.node().and_then(|id| model.find(id)).is_some_and(|source| {
            source != head.index && !model.topology.encloses(head.index, source)
        }),
    };
    let counts_passes = head.value["config"]["on_limit"] == "done";
    if may_read_dot(test) || !test.references().all(|(_, read)| is_fixed(read)) {
        return;
    }
    let mut stale = test.references().filter(|(_, read)| reads_entry(model, head, read)).peekable();
    if stale.peek().is_none() && (counts_passes || test.references().next().is_none()) {
        return;
    }
    let finding =
        Diagnostic::warning("same_each_pass", "`while` reads nothing that a pass can change")
            .with_help("read `item`, which is what the last pass fed back");
    let span = stale.next().and_then(|(offset, read)| plain_span(test, offset, read, 0));
    let change = span.filter(|_| stale.next().is_none()).map(|span| (span, "item"));
    findings.node(head, &test.path, finding).splice(&test.source, change);
}

/// The keys that `while` reads of its item are the loop's state, such as a cursor.
fn check_body(
    model: &Model,
    head: &NodeModel,
    reader: &NodeModel,
    expression: &Expression,
    findings: &mut Findings,
) {
    let is_state = |read: &Reference| {
        let mut tested = head.expressions.iter().flat_map(|test| test.references());
        let key = read.keys.first().map(|(key, _)| key);
        key.is_some()
            && tested
                .any(|(_, it)| it.name == Name::Item && it.keys.first().map(|(key, _)| key) == key)
    };
    for (offset, read) in expression.references() {
        if is_state(read) && reads_entry(model, head, read) {
            let latest = format!("nodes.{}.item", head.id);
            let message = format!(
                "this reads the value from before `{}`, which is the same in each pass",
                head.id
            );
            let finding = Diagnostic::warning("same_each_pass", message)
                .with_help(format!("`{latest}` is what the last pass fed back"))
                .with_span(offset + read.span.start..offset + read.span.end);
            let span = plain_span(expression, offset, read, 0);
            findings
                .node(reader, &expression.path, finding)
                .splice(&expression.source, span.map(|span| (span, latest.as_str())));
        }
    }
}
