use super::Codes;
use crate::edit::Edit;
use crate::model::{Input, Link, Model};
use crate::{Context, Findings};
use flowgraph::node::{Path, listing};
use flowgraph::{Diagnostic, Edge, Node};

pub(super) const CODES: Codes = &[
    ("cycle", "error", "A cycle does not close on a loop node"),
    ("loop_side_entry", "error", "A cycle is entered other than through its loop node"),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (nodes, topology) = (&context.model.nodes, &context.model.topology);
    for cycle in &topology.cycles {
        // A node of an unknown kind may be meant as the loop.
        if cycle.iter().any(|node| nodes[*node].info.is_none()) {
            continue;
        }
        let inside = |node: usize| cycle.binary_search(&node).is_ok();
        let arriving =
            || cycle.iter().flat_map(|n| &topology.incoming[*n]).map(|l| &topology.links[*l]);
        let side_entry = |head: usize| {
            let from_outside =
                |link: &&Link| !inside(link.from) && !link.feedback && link.to != head;
            Some((head, arriving().find(from_outside)?))
        };
        let heads = arriving().filter(|link| link.body && inside(link.from)).map(|link| link.from);
        if let Some((head, entry)) =
            heads.min_by_key(|head| topology.depth[*head]).and_then(side_entry)
        {
            let (head, from, to) = (&nodes[head], &nodes[entry.from].id, &nodes[entry.to].id);
            let message = format!("`{from}` enters the cycle of `{}` at `{to}`", head.id);
            let help =
                format!("lead the edge to `{}`, or read `{from}` through `nodes.{from}`", head.id);
            findings.node(
                head,
                &Path::default(),
                Diagnostic::error("loop_side_entry", message).with_help(help),
            );
        } else {
            let names = listing(cycle.iter().map(|node| &nodes[*node].id));
            let finding = Diagnostic::error(
                "cycle",
                format!("the cycle through {names} does not close on a loop"),
            )
            .with_help(
                "put a `loop` node first, start the cycle at its `body` and lead it back there",
            );
            findings
                .node(&nodes[cycle[0]], &Path::default(), finding)
                .edit(put_loop_first(context.model, cycle).into_iter().flatten());
        }
    }
}

/// Puts a `loop` in front of the one node at which items enter the cycle.
fn put_loop_first(model: &Model, cycle: &[usize]) -> Option<Vec<Edit>> {
    let data =
        |node: usize| model.topology.forward_into(node).filter(|link| link.input == Input::Main);
    let entered = |node: &&usize| data(**node).any(|link| cycle.binary_search(&link.from).is_err());
    let [&first] = cycle.iter().filter(entered).collect::<Vec<_>>()[..] else { return None };
    let (entry, id) = (&model.nodes[first], format!("{}_loop", model.nodes[first].id));
    let redirect =
        |link: &Link| Edit::Set(model.edges[link.edge].place().join("to"), id.as_str().into());
    let head = Edit::Append(Path::of("nodes"), Node::new(&id, "loop").into());
    let body =
        Edit::Append(Path::of("edges"), Edge::new(&id, &entry.id).with_source_port("body").into());
    (!entry.is_loop())
        .then(|| [head].into_iter().chain(data(first).map(redirect)).chain([body]).collect())
}
