//! Which loop each node belongs to. A region is what a loop's `body` port dominates.

use super::{Few, Link, NodeModel};
use flowgraph::node::Role;
use petgraph::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef, Walker};

/// Marks what `start` reaches over the links that `follow` accepts.
pub(super) fn flood(
    start: usize,
    links: &[Link],
    outgoing: &[Few],
    reached: &mut [bool],
    follow: impl Fn(&Link) -> bool,
) {
    let mut open = vec![start];
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            open.extend(
                outgoing[node].iter().map(|i| &links[*i]).filter(|l| follow(l)).map(|l| l.to),
            );
        }
    }
}

/// The innermost loop around each node, and how many loops are around it.
///
/// A node is in the innermost region that all its edges come from. Visiting in reverse post-order
/// settles that in a round or two. It gives up once a node is more than `most` loops deep.
pub(super) fn find(
    nodes: &[NodeModel],
    links: &[Link],
    outgoing: &[Few],
    live: &[bool],
    most: usize,
) -> (Vec<Option<usize>>, Vec<usize>) {
    let count = nodes.len();
    let (mut region, mut depth) = (vec![None; count], vec![0; count]);
    if !nodes.iter().any(NodeModel::is_loop) {
        return (region, depth);
    }
    let kept = links
        .iter()
        .filter(|link| live[link.from] || !live[link.to])
        .map(|link| (link.from, link.to, link.body));
    let starts =
        starts(nodes, links, outgoing, live).into_iter().map(|start| (count, start, false));
    let graph = DiGraph::<(), bool>::from_edges(
        starts.chain(kept).map(|(from, to, body)| (from as u32, to as u32, body)),
    );
    let order: Vec<_> = DfsPostOrder::new(&graph, NodeIndex::new(count)).iter(&graph).collect();
    let (mut placed, mut changed) = (vec![false; count], true);
    while std::mem::take(&mut changed) {
        for vertex in order.iter().rev().skip(1) {
            let level = |head: Option<usize>| head.map_or(0, |head| depth[head] + 1);
            let shared = |mut a: Option<usize>, mut b: Option<usize>| {
                while a != b {
                    let deeper = if level(a) >= level(b) { &mut a } else { &mut b };
                    *deeper = deeper.and_then(|head| region[head]);
                }
                a
            };
            let sources = graph.edges_directed(*vertex, Incoming).filter_map(|edge| {
                match edge.source().index() {
                    root if root == count => Some(None),
                    from => {
                        placed[from].then(|| if *edge.weight() { Some(from) } else { region[from] })
                    }
                }
            });
            let (node, inside) = (vertex.index(), sources.reduce(shared).flatten());
            let found = (true, inside, level(inside));
            changed |= found != (placed[node], region[node], depth[node]);
            (placed[node], region[node], depth[node]) = found;
            if depth[node] > most {
                return (region, depth);
            }
        }
    }
    (region, depth)
}

/// The triggers, and a start for each part that none reaches, so that its loops are understood too.
fn starts(nodes: &[NodeModel], links: &[Link], outgoing: &[Few], live: &[bool]) -> Vec<usize> {
    let mut starts: Vec<_> =
        nodes.iter().filter(|node| node.has_role(Role::Start)).map(|node| node.index).collect();
    let (mut reached, mut entered) = (live.to_vec(), vec![false; nodes.len()]);
    links.iter().for_each(|link| entered[link.to] = true);
    let mut rest: Vec<_> = nodes.iter().filter(|node| !live[node.index]).collect();
    rest.sort_by_key(|node| (entered[node.index], !node.is_loop()));
    for node in rest {
        if !reached[node.index] {
            starts.push(node.index);
            flood(node.index, links, outgoing, &mut reached, |_| true);
        }
    }
    starts
}
