//! Which loop each node belongs to. A region is what a loop's `body` port dominates.

use super::{Link, NodeModel};
use flowgraph::internal::Trigger;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

/// Marks what `start` reaches over the links that `follow` accepts.
pub(super) fn flood(
    start: usize,
    links: &[Link],
    outgoing: &[Vec<usize>],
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
pub(super) fn find(
    nodes: &[NodeModel],
    links: &[Link],
    outgoing: &[Vec<usize>],
    live: &[bool],
) -> (Vec<Option<usize>>, Vec<usize>) {
    let count = nodes.len();
    let (mut region, mut depth) = (vec![None; 2 * count + 1], vec![0; count]);
    if !nodes.iter().any(NodeModel::is_loop) {
        return (vec![None; count], depth);
    }
    // Vertex `count + n` is the body port of node `n`.
    let root = 2 * count;
    let ports =
        nodes.iter().filter(|node| node.is_loop()).map(|node| (node.index, count + node.index));
    let kept = links.iter().filter(|link| live[link.from] || !live[link.to]);
    let arcs = kept.map(|link| (if link.body { count + link.from } else { link.from }, link.to));
    let starts = starts(nodes, links, outgoing, live).into_iter().map(|start| (root, start));
    let arcs = starts.chain(ports).chain(arcs).map(|(from, to)| (from as u32, to as u32));
    let graph = DiGraph::<(), ()>::from_edges(arcs);
    let dominators = simple_fast(&graph, NodeIndex::new(root));
    let order: Vec<_> = DfsPostOrder::new(&graph, NodeIndex::new(root)).iter(&graph).collect();
    for vertex in order.into_iter().rev() {
        let Some(above) = dominators.immediate_dominator(vertex).map(NodeIndex::index) else {
            continue;
        };
        let inside =
            if (count..root).contains(&above) { Some(above - count) } else { region[above] };
        region[vertex.index()] = inside;
        if let Some(own) = (vertex.index() < count).then(|| vertex.index()) {
            depth[own] = inside.map_or(0, |outer| depth[outer] + 1);
        }
    }
    region.truncate(count);
    (region, depth)
}

/// The triggers, and a start for each part that none reaches, so that its loops are understood too.
fn starts(
    nodes: &[NodeModel],
    links: &[Link],
    outgoing: &[Vec<usize>],
    live: &[bool],
) -> Vec<usize> {
    let mut starts: Vec<_> = nodes.iter().filter(|n| n.is::<Trigger>()).map(|n| n.index).collect();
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
