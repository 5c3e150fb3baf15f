//! A reviewer can edit the subject of an approval, so a write behind it must read that subject.

use super::Codes;
use crate::model::{Model, NodeModel, plain_span};
use crate::{Context, Findings};
use flowgraph::node::{Expression, Form, ItemFlow, Reference, Segment, Transform};
use flowgraph::{Diagnostic, Text};
use std::collections::BTreeSet;

pub(super) const CODES: Codes = &[(
    "ignored_edit",
    "warning",
    "A write behind an approval reads a value from before it, which the reviewer may have edited",
)];

/// A value that the reviewer sees.
struct Shown {
    /// The node whose item has it.
    maker: usize,
    /// Where it is in that item.
    keys: Vec<Text>,
    /// How to read it behind `subject`, such as `.reply`.
    place: String,
    /// Whether it is shown as text, which it may not have been.
    is_in_template: bool,
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let asks = |node: &NodeModel| node.item_flow() == Some(ItemFlow::Reviewed);
    if !model.topology.is_sound() || !model.nodes.iter().any(asks) {
        return;
    }
    for reader in model.nodes.iter().filter(|node| feeds_a_write(context, node)) {
        let approved = model.edges_before(reader.index).into_iter().filter(|link| {
            asks(&model.nodes[link.from]) && link.port == model.nodes[link.from].port("approved")
        });
        for approval in approved.map(|link| link.from).collect::<BTreeSet<_>>() {
            check_reads(context, reader, &model.nodes[approval], findings);
        }
    }
}

fn feeds_a_write(context: &Context<'_>, node: &NodeModel) -> bool {
    let model = context.model;
    let mut next = model.topology.items_out_of(node.index).map(|link| &model.nodes[link.to]);
    context.is_write(node)
        || node.config::<Transform>().is_some() && next.any(|it| context.is_write(it))
}

fn check_reads(
    context: &Context<'_>,
    reader: &NodeModel,
    approval: &NodeModel,
    findings: &mut Findings,
) {
    let model = context.model;
    let shown = shown_by(model, approval);
    let mut since_approval =
        model.line_into(reader.index).take_while(|link| link.from != approval.index);
    let follows_a_write = since_approval.any(|link| context.is_write(&model.nodes[link.from]));
    let is_only_way = model.line_into(reader.index).any(|link| link.from == approval.index);
    // It then means the original, as in a record of what was asked for and what was granted.
    let reads_edit_too = |original: &Reference| {
        let mut reads = reader.expressions.iter().flat_map(|it| it.references());
        let last = |read: &Reference| read.keys.last().map(|(key, _)| key.clone());
        reads.any(|(_, read)| {
            model.maker_of(&read.name, reader.index) == Some(approval.index)
                && last(read) == last(original)
        })
    };
    for expression in reader.expressions.iter().filter(|it| !it.is_of_undo()) {
        for (offset, read) in expression.references() {
            let maker = model.maker_of(&read.name, reader.index);
            let keys = || read.keys.iter().map(|(key, _)| key);
            let is_read = |value: &&Shown| {
                Some(value.maker) == maker && keys().take(value.keys.len()).eq(&value.keys)
            };
            let Some(value) = shown.iter().find(is_read).filter(|_| !reads_edit_too(read)) else {
                continue;
            };
            let edited = format!("nodes.{}.item.subject{}", approval.id, value.place);
            let message = format!(
                "this reads the value from before `{}`, so an edit there is lost",
                approval.id
            );
            let span = plain_span(expression, offset, read, value.keys.len());
            // A report on what has been done may well tell what was asked for.
            let is_report = follows_a_write && matches!(expression.form, Form::Template(_));
            let finding = Diagnostic::warning("ignored_edit", message)
                .with_help(match is_only_way {
                    true => format!("read it from `{edited}`"),
                    false => format!("read it from `item`, and have a `transform` behind `{}` emit `item.subject`", approval.id),
                })
                .with_span(
                    span.clone().unwrap_or(offset + read.span.start..offset + read.span.end),
                );
            findings.node(reader, &expression.path, finding).splice(
                &expression.source,
                span.filter(|_| is_only_way && !value.is_in_template && !is_report)
                    .map(|span| (span, edited.as_str())),
            );
        }
    }
}

fn shown_by(model: &Model, approval: &NodeModel) -> Vec<Shown> {
    if approval.value["config"]["subject"].is_null() {
        let maker = model.line_into(approval.index).next().map(|link| model.maker(link.from));
        return Vec::from_iter(maker.map(|maker| Shown {
            maker,
            keys: Vec::new(),
            place: String::new(),
            is_in_template: false,
        }));
    }
    approval.expressions.iter().filter_map(|it| shown_value(model, approval, it)).collect()
}

/// What a part of the subject shows, if that is one value as it stands.
fn shown_value(model: &Model, approval: &NodeModel, expression: &Expression) -> Option<Shown> {
    let [_config, subject, steps @ ..] = &expression.path.0[..] else { return None };
    let (offset, read) = expression.references().next()?;
    let span = plain_span(expression, offset, read, read.keys.len())?;
    let rest = [expression.source.get(..span.start)?, expression.source.get(span.end..)?];
    let is_whole = match expression.form {
        Form::Program(_) => rest.map(str::trim) == ["=", ""],
        Form::Template(_) => rest.map(str::trim) == ["{{", "}}"],
    };
    let step = |step: &Segment| match step {
        Segment::Key(key) => flowgraph::node::is_id(key).then(|| format!(".{key}")),
        Segment::Index(index) => Some(format!("[{index}]")),
    };
    (is_whole && *subject == "subject".into()).then_some(Shown {
        maker: model.maker_of(&read.name, approval.index)?,
        keys: read.keys.iter().map(|(key, _)| key.clone()).collect(),
        is_in_template: matches!(expression.form, Form::Template(_)),
        place: steps.iter().map(step).collect::<Option<_>>()?,
    })
}
