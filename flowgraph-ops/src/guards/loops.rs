//! A loop's `approval` holds for the nodes of its body.

use crate::edge::Ends;
use crate::node::{asks, kind};
use flowgraph::{Object, Vocabulary};
use std::collections::{HashMap, HashSet};

/// The ids of the nodes in the body of a loop that asks.
pub(super) fn in_asking_loops<'a>(vocabulary: &Vocabulary, graph: &'a Object) -> HashSet<&'a str> {
    let nodes = graph["nodes"].elements().iter();
    let asking = nodes.filter(|node| {
        asks(&node["approval"]) && kind(vocabulary, node).is_some_and(|it| it.is_loop())
    });
    let mut heads = asking.filter_map(|node| node["id"].as_str()).peekable();
    let mut leaving = HashMap::<&str, Vec<Ends<'_>>>::new();
    if heads.peek().is_some() {
        for edge in graph["edges"].elements().iter().filter_map(Ends::of) {
            leaving.entry(edge.from).or_default().push(edge);
        }
    }
    let edges_of = |node: &str| leaving.get(node).into_iter().flatten();
    let behind = |head: &str, is_body: bool| {
        let first = edges_of(head).filter(|edge| (edge.from_port == "body") == is_body);
        let mut next: Vec<_> = first.map(|edge| edge.to).collect();
        let mut found = HashSet::new();
        while let Some(node) = next.pop() {
            if node != head && found.insert(node) {
                next.extend(edges_of(node).map(|edge| edge.to));
            }
        }
        found
    };
    heads.flat_map(|head| &behind(head, true) - &behind(head, false)).collect()
}
