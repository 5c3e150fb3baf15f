//! A reference must never depend on timing, and `.item` needs a line of descent.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Model, Read};
use crate::{Context, Findings};
use flowgraph::node::Path;
use flowgraph::{Diagnostic, Edge};
use std::cell::LazyCell;
use std::collections::HashSet;

pub(super) const CODES: Codes = &[
    ("not_upstream", "error", "A node is read that may not have ended yet"),
    ("no_lineage", "error", "`.item` is read of a node that no item here descends from"),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (model, mut reported) = (context.model, HashSet::new());
    let sure = LazyCell::new(|| model.sure_to_run());
    for read in context.reads {
        let Read { reader, source, expression, reach, .. } = read;
        let (id, ordered) =
            (&source.id, if read.one_item() { reach.ordered } else { reach.finished });
        if ordered && (reach.descends || !read.one_item())
            || !reported.insert((reader.index, source.index, &expression.path))
        {
            continue;
        }
        let mut report = |finding: Diagnostic, text, edit| {
            findings
                .node(reader, &expression.path, finding.with_span(read.span.clone()))
                .set(text)
                .edit(edit);
        };
        if ordered {
            let message = format!("no item of `{}` descends from one of `{id}`", reader.id);
            let finding = Diagnostic::error("no_lineage", message)
                .with_help(format!("read `nodes.{id}.items[0]`"));
            report(finding, first_items(read), None);
        } else {
            let help = match reach.ordered && reach.descends {
                true => format!("`nodes.{id}.item` can be read here"),
                false => format!(
                    "add an edge from `{id}`, to the port `after` if its items are not input"
                ),
            };
            let finding = Diagnostic::error(
                "not_upstream",
                format!("`{id}` may not have ended when `{}` runs", reader.id),
            );
            report(
                finding.with_help(help),
                None,
                after_edge(model, read, &sure).filter(|_| !reach.ordered),
            );
        }
    }
}

/// The expression with each `.item` of the source as `.items[0]`.
fn first_items(read: &Read<'_>) -> Option<String> {
    let mut text = read.expression.source.to_string();
    let same = read.expression.references().filter(|(_, other)| other.name == read.reference.name);
    for (offset, reference) in same.collect::<Vec<_>>().into_iter().rev() {
        let id_end = offset + reference.span.end;
        let at = id_end + text.get(id_end..)?.find(".item")?;
        text.insert_str(at + ".item".len(), "s[0]");
    }
    Some(text)
}

/// An edge from a source that may be skipped would skip the reader too.
fn after_edge(model: &Model, read: &Read<'_>, sure: &[bool]) -> Option<Edit> {
    let (topology, source) = (&model.topology, read.source);
    let gated = topology.lift(read.reader.index, topology.region[source.index])?;
    let edge = Edge::new(&source.id, &model.nodes[gated].id).with_target_port("after");
    let edge = match source.steady_port().filter(|_| sure[source.index])? {
        "main" => edge,
        port => edge.with_source_port(port),
    };
    Some(Edit::Append(Path::of("edges"), edge.into()))
}
