//! A loop goes on, and has items for `done`, only if an edge leads back to it.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::node::{DONE, Name, Path, Reference, Role, Shape};
use flowgraph::{Diagnostic, Edge};

pub(super) const CODES: Codes = &[(
    "no_way_back",
    "warning",
    "No edge leads back to a `loop`, or to a `for_each` whose `done` is used",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (model, topology) = (context.model, &context.model.topology);
    if !topology.is_sound() || model.edges.iter().any(|edge| edge.from.zip(edge.to).is_none()) {
        return;
    }
    let mut dead_ends = None;
    for node in model.nodes.iter().filter(|node| node.is_loop() && topology.fed[node.index]) {
        let leaving = || topology.items_out_of(node.index);
        let is_fed_back =
            topology.incoming[node.index].iter().any(|at| topology.links[*at].feedback);
        if is_fed_back || !leaving().any(|link| link.body) {
            continue;
        }
        let effect = match node.has_role(Role::Repeat) {
            true => "its body runs only once, and then nothing leaves by `done`",
            false if leaving().any(|link| link.port == Some(DONE)) => "`done` has no items",
            false => continue,
        };
        let message = format!("no edge leads back to `{}`, so {effect}", node.id);
        let help = format!("add an edge from the last node of its body to `{}`", node.id);
        let last = match &dead_ends.get_or_insert_with(|| dead_ends_by_loop(model))[node.index][..]
        {
            [last] if last.port("main").is_some() && ends_by_itself(context, node, last) => {
                Some(*last)
            }
            _ => None,
        };
        let way_back = last.map(|last| Edge::new(&last.id, &node.id));
        findings
            .node(
                node,
                &Path::default(),
                Diagnostic::warning("no_way_back", message).with_help(help),
            )
            .edit(way_back.map(|edge| Edit::Append(Path::of("edges"), edge.into())));
    }
}

/// A loop whose test cannot see a change would repeat its writes up to `max_passes`, once it has a
/// way back.
fn ends_by_itself(context: &Context<'_>, head: &NodeModel, last: &NodeModel) -> bool {
    let fed_back =
        last.port("main").and_then(|port| context.shapes.nodes[last.index].leaving_by(port));
    let maker = &context.model.nodes[context.model.maker(last.index)];
    let is_made_anew = |key: &str| {
        let config = &maker.value["config"];
        !maker.needs.is_empty() || config["set"].get(key).or(config["value"].get(key)).is_some()
    };
    let is_fed_back = |read: &Reference| {
        let record = fed_back.and_then(Shape::record);
        record
            .zip(read.keys.first())
            .is_some_and(|(it, (key, _))| it.fields.contains_key(key) && is_made_anew(key))
    };
    let mut reads = head.expressions.iter().flat_map(|test| test.references());
    head.has_role(Role::Iterate)
        || reads.any(|(_, read)| {
            read.name == Name::Pass || read.name == Name::Item && is_fed_back(read)
        })
}

fn dead_ends_by_loop(model: &Model) -> Vec<Vec<&NodeModel>> {
    let mut dead_ends = vec![Vec::new(); model.nodes.len()];
    for node in model.nodes.iter().filter(|node| !node.has_role(Role::End)) {
        let leads_on = |at: &usize| model.topology.links[*at].port != node.port("error");
        if let Some(around) = model.topology.region[node.index]
            && !model.topology.outgoing[node.index].iter().any(leads_on)
        {
            dead_ends[around].push(node);
        }
    }
    dead_ends
}
