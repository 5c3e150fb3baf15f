//! Cutting a range of nodes from a graph, for a partial run.
//!
//! The excerpt is a graph of its own. Pinned nodes from outside the range become a chain in front of
//! it, in topological order, so that references to them and their lineage work as in the whole.

use crate::StartError;
use crate::options::Pins;
use flowgraph::internal::Trigger;
use flowgraph::{Array, Edge, Graph, Node, Text, Value};
use flowgraph_validate::internal::{Input, Link, Model};

pub(crate) struct Range<'a> {
    pub(crate) from: Option<&'a Text>,
    pub(crate) to: Option<&'a Text>,
}

/// The excerpt. It adds to `pins` what the excerpt needs besides the host's.
pub(crate) fn cut(
    model: &Model,
    range: &Range<'_>,
    input: &Array,
    pins: &mut Pins,
) -> Result<Graph, StartError> {
    let find = |id: &Text| model.find(id).ok_or_else(|| StartError::UnknownNode(id.to_string()));
    let (from, to) = (range.from.map(find).transpose()?, range.to.map(find).transpose()?);
    let (chosen, whole) = choose(model, from, to);
    if !chosen.contains(&true) {
        return Err(StartError::EmptyRange);
    }
    let (nodes, topology) = (&model.nodes, &model.topology);
    let mut inner = Vec::new();
    let mut entering = Vec::new();
    for link in topology.links.iter().filter(|link| chosen[link.to]) {
        if chosen[link.from] && (!link.feedback || whole[link.to]) {
            inner.push(link);
        } else if !link.feedback && pins.contains_key(&nodes[link.from].id) {
            entering.push(link);
        }
    }
    let head = from.filter(|from| !nodes[*from].is::<Trigger>());
    let outside =
        topology.order.iter().filter(|n| !chosen[**n] && pins.contains_key(&nodes[**n].id));
    let mut chain: Vec<Text> = outside.map(|node| nodes[*node].id.clone()).collect();
    chain.extend(unpinned_reads(model, &chosen, pins)?);
    let fresh =
        |stem: &str| (0..).map(|n| format!("{stem}{n}")).find(|id| model.find(id).is_none());
    let mut edges = Array::new();
    if let Some(head) = head {
        chain.insert(0, fresh("_start").unwrap_or_default().into());
        let trigger =
            nodes.iter().filter(|node| node.is::<Trigger>()).find_map(|node| pins.get(&node.id));
        pins.insert(chain[0].clone(), trigger.unwrap_or(input).clone());
        let fed = entering.iter().any(|link| link.to == head && link.input != Input::After);
        let last = Text::from(fresh("_input").unwrap_or_default());
        pins.insert(last.clone(), input.clone());
        let port = if fed {
            "after"
        } else {
            nodes[head].inputs().and_then(|p| p.first()).unwrap_or(&"main")
        };
        edges.push(Edge::new(&last, &nodes[head].id).with_to_port(port));
        chain.push(last);
    } else {
        chain.clear();
        entering.clear();
    }
    edges.extend(chain.windows(2).map(|pair| Edge::new(&pair[0], &pair[1])));
    inner.extend(entering);
    inner.sort_by_key(|link| link.edge);
    edges.extend(inner.into_iter().map(|link| edge_of(model, link, chosen[link.from])));
    let stand_in =
        |(at, id): (usize, &Text)| Node::new(id, if at == 0 { "trigger" } else { "transform" });
    let mut all: Array = chain.iter().enumerate().map(stand_in).collect();
    all.extend(nodes.iter().filter(|node| chosen[node.index]).map(|node| &node.value));
    Ok(model.graph.as_object().clone().with("nodes", all).with("edges", edges).into())
}

fn edge_of(model: &Model, link: &Link, keeps_port: bool) -> Value {
    let edge = model.edges[link.edge].edge.clone();
    if keeps_port { edge } else { edge.with_from_port("main") }.into()
}

/// By node: whether it is in the range, and whether it is a loop with its whole region.
fn choose(model: &Model, from: Option<usize>, to: Option<usize>) -> (Vec<bool>, Vec<bool>) {
    let (count, topology) = (model.nodes.len(), &model.topology);
    let forward = |links: &[usize]| {
        links
            .iter()
            .map(|link| &topology.links[*link])
            .filter(|link| !link.feedback)
            .collect::<Vec<_>>()
    };
    let (mut after, mut before) = (vec![from.is_none(); count], vec![to.is_none(); count]);
    for &node in &topology.order {
        after[node] |=
            Some(node) == from || forward(&topology.incoming[node]).iter().any(|l| after[l.from]);
    }
    for &node in topology.order.iter().rev() {
        before[node] |=
            Some(node) == to || forward(&topology.outgoing[node]).iter().any(|l| before[l.to]);
    }
    let (mut chosen, mut whole) = (vec![false; count], vec![false; count]);
    for &node in &topology.order {
        chosen[node] =
            after[node] && before[node] || topology.region[node].is_some_and(|head| whole[head]);
        whole[node] = chosen[node] && !to.is_some_and(|to| topology.encloses(node, to));
    }
    (chosen, whole)
}

/// The nodes outside the range that it reads and that have no pin. One that comes later in a loop
/// has emitted nothing yet, and is pinned so; any other is an error.
fn unpinned_reads(
    model: &Model,
    chosen: &[bool],
    pins: &mut Pins,
) -> Result<Vec<Text>, StartError> {
    let mut position = vec![0; chosen.len()];
    model.topology.order.iter().enumerate().for_each(|(at, node)| position[*node] = at);
    let mut later = Vec::new();
    for (reader, expression) in model.expressions().filter(|(node, _)| chosen[node.index]) {
        for id in expression.references().filter_map(|(_, reference)| reference.name.node()) {
            let Some(source) = model.find(id).filter(|n| !chosen[*n] && !pins.contains_key(id))
            else {
                continue;
            };
            if position[source] < position[reader.index] {
                return Err(StartError::MissingPin {
                    node: id.to_string(),
                    reader: reader.id.to_string(),
                });
            }
            pins.insert(id.clone(), Array::new());
            later.push(id.clone());
        }
    }
    Ok(later)
}
