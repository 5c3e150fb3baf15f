//! What a picture shows of a graph, with nodes as indices.

use crate::geometry::Point;
use flowgraph::node::{ItemFlow, Kinds, Role};
use flowgraph::{Edge, Graph, Node, Value};
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub(crate) struct Diagram {
    pub(crate) nodes: Vec<Node>,
    /// For each node.
    pub(crate) figures: Vec<Figure>,
    pub(crate) links: Vec<Link>,
    /// Every node, each before those that it leads to, feedback aside.
    pub(crate) sorted: Vec<usize>,
    /// For each node, the links that leave it.
    pub(crate) outgoing: Vec<Vec<usize>>,
    ids: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) edge: Edge,
    /// Closes a cycle.
    pub(crate) feedback: bool,
}

impl Link {
    pub(crate) fn is_error(&self) -> bool {
        self.edge.source_port() == "error"
    }

    pub(crate) fn is_gate(&self) -> bool {
        self.edge.target_port() == "after"
    }

    pub(crate) fn label(&self) -> Option<String> {
        match (self.edge.source_port(), self.edge.target_port()) {
            ("main", "main") => None,
            (port, "main") | ("main", port) => Some(port.into()),
            (from, to) => Some(format!("{from} → {to}")),
        }
    }
}

impl Diagram {
    pub(crate) fn new(graph: &Graph) -> Self {
        let nodes: Vec<_> = graph.nodes().collect();
        let mut ids = HashMap::new();
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| !node.id().is_empty()) {
            ids.entry(node.id().to_owned()).or_insert(index);
        }
        let link = |edge: Edge| {
            let (from, to) = (*ids.get(edge.source())?, *ids.get(edge.target())?);
            Some(Link { from, to, edge, feedback: false })
        };
        let links: Vec<_> = graph.edges().filter_map(link).collect();
        let mut outgoing = vec![Vec::new(); nodes.len()];
        for (index, link) in links.iter().enumerate() {
            outgoing[link.from].push(index);
        }
        let mut diagram =
            Self { nodes, figures: Vec::new(), links, sorted: Vec::new(), outgoing, ids };
        // Only a built-in kind can be a loop, so the order holds for any kinds.
        diagram.set_figures(&Kinds::builtin());
        diagram.sort();
        diagram
    }

    pub(crate) fn set_figures(&mut self, kinds: &Kinds) {
        self.figures = self.nodes.iter().map(|node| figure(kinds, node)).collect();
    }

    pub(crate) fn find(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    /// Searches depth first from where a run would enter, so that a cycle breaks at its loop node.
    fn sort(&mut self) {
        let count = self.nodes.len();
        let mut entered = vec![false; count];
        self.links.iter().for_each(|link| entered[link.to] = true);
        let mut roots: Vec<_> = (0..count).collect();
        roots.sort_by_key(|&node| (entered[node], self.figures[node] != Figure::Loop));

        let (mut seen, mut open) = (vec![false; count], vec![false; count]);
        for root in roots {
            let mut stack = if seen[root] { Vec::new() } else { vec![(root, 0)] };
            while let Some((node, next)) = stack.pop() {
                (seen[node], open[node]) = (true, true);
                let Some(&link) = self.outgoing[node].get(next) else {
                    open[node] = false;
                    self.sorted.push(node);
                    continue;
                };
                stack.push((node, next + 1));
                let link = &mut self.links[link];
                link.feedback = open[link.to];
                if !seen[link.to] {
                    stack.push((link.to, 0));
                }
            }
        }
        self.sorted.reverse();
    }
}

/// What a node is drawn as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Figure {
    Start,
    Loop,
    Test,
    Review,
    Plain,
}

fn figure(kinds: &Kinds, node: &Node) -> Figure {
    let Some(kind) = kinds.get(node.kind()) else { return Figure::Plain };
    match (kind.role, (kind.item_flow)(node.config())) {
        (Role::Start, _) => Figure::Start,
        (Role::Repeat | Role::Iterate, _) => Figure::Loop,
        (_, ItemFlow::Routed) => Figure::Test,
        (_, ItemFlow::Reviewed) => Figure::Review,
        _ => Figure::Plain,
    }
}

pub(crate) fn title(node: &Node) -> &str {
    let name = node.as_object().get("name").and_then(Value::as_str);
    [name.unwrap_or_default(), node.id()]
        .into_iter()
        .find(|text| !text.trim().is_empty())
        .unwrap_or("(no id)")
}

pub(crate) fn has_position(node: &Node) -> bool {
    node.as_object().get("position").is_some_and(|position| !position.is_null())
}

/// The centre of a node whose `position`, its top left corner, is `{x, y}` within reason.
pub(crate) fn centre(node: &Node) -> Option<Point> {
    let position = node.as_object().get("position")?;
    let axis = |name: &str| position[name].as_f64().filter(|value| value.abs() < 1e9);
    Some(Point::new(axis("x")?, axis("y")?) + Point::HALF_NODE)
}
