//! One side's added and removed nodes and edges, in groups that hold or fail together.
//!
//! A *rewiring* is such a group: its edges meet at a port, or at a node that the side added or
//! removed. Splicing a node in is one rewiring, and so is removing one and joining its neighbours.

use super::BASE;
use super::table::Table;
use crate::edge::Ends;
use foldhash::{HashMap, HashSet};

/// Where edges meet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point<'a> {
    Node(&'a str),
    Output(&'a str, &'a str),
    Input(&'a str, &'a str),
}

#[derive(Default)]
pub(super) struct Rewiring {
    node_rows: Vec<usize>,
    /// Rows of edges, rising.
    pub(super) added: Vec<usize>,
    removed: Vec<usize>,
    pub(super) is_refused: bool,
}

pub(super) struct Rewirings<'a> {
    added_nodes: HashSet<&'a str>,
    removed_nodes: HashSet<&'a str>,
    by_point: HashMap<Point<'a>, usize>,
    by_edge_row: HashMap<usize, usize>,
    pub(super) all: Vec<Rewiring>,
}

impl<'a> Rewirings<'a> {
    pub(super) fn by(side: usize, nodes: &Table<'a>, edges: &Table<'a>) -> Self {
        let mut this = Self {
            added_nodes: HashSet::default(),
            removed_nodes: HashSet::default(),
            by_point: HashMap::default(),
            by_edge_row: HashMap::default(),
            all: Vec::new(),
        };
        let mut neighbours = HashMap::<_, Vec<_>>::default();
        let mut node_rows = Vec::new();
        for (at, row) in nodes.rows.iter().enumerate().filter(|(_, row)| row.came_or_went(side)) {
            let node = row.sides[side].or(row.sides[BASE]);
            let Some(id) = node.and_then(|node| node["id"].as_str()) else { continue };
            let ids = if row.sides[side].is_some() {
                &mut this.added_nodes
            } else {
                &mut this.removed_nodes
            };
            ids.insert(id);
            node_rows.push((at, Point::Node(id)));
        }
        let mut edge_rows = Vec::new();
        for (at, row) in edges.rows.iter().enumerate().filter(|(_, row)| row.came_or_went(side)) {
            let Some(ends) = row.sides[side].or(row.sides[BASE]).and_then(Ends::of) else {
                continue;
            };
            let [from, to] = this.points(ends);
            neighbours.entry(from).or_default().push(to);
            neighbours.entry(to).or_default().push(from);
            edge_rows.push((at, from));
        }
        for (at, point) in node_rows {
            let group = this.group(point, &neighbours);
            this.all[group].node_rows.push(at);
        }
        for (at, point) in edge_rows {
            let group = this.group(point, &neighbours);
            this.by_edge_row.insert(at, group);
            match edges.rows[at].sides[side] {
                Some(_) => this.all[group].added.push(at),
                None => this.all[group].removed.push(at),
            }
        }
        this
    }

    fn points(&self, ends: Ends<'a>) -> [Point<'a>; 2] {
        let point = |id, port| {
            let is_whole = self.added_nodes.contains(id) || self.removed_nodes.contains(id);
            if is_whole { Point::Node(id) } else { port }
        };
        [
            point(ends.from, Point::Output(ends.from, ends.from_port)),
            point(ends.to, Point::Input(ends.to, ends.to_port)),
        ]
    }

    /// The rewiring that has `start`. If there is none yet, it is made of all that `start` leads to.
    fn group(
        &mut self,
        start: Point<'a>,
        neighbours: &HashMap<Point<'a>, Vec<Point<'a>>>,
    ) -> usize {
        if let Some(group) = self.by_point.get(&start) {
            return *group;
        }
        let group = self.all.len();
        self.all.push(Rewiring::default());
        let mut open = vec![start];
        while let Some(point) = open.pop() {
            if self.by_point.insert(point, group).is_none() {
                open.extend(neighbours.get(&point).into_iter().flatten());
            }
        }
        group
    }

    pub(super) fn adds_node(&self, id: &str) -> bool {
        self.added_nodes.contains(id)
    }

    /// The rewiring that has both ends of an edge, whether or not it has the edge.
    pub(super) fn spanning(&self, ends: Ends<'a>) -> Option<usize> {
        let [from, to] = self.points(ends).map(|point| self.by_point.get(&point).copied());
        from.filter(|_| from == to)
    }

    /// Refuses the rewiring that adds or removes this node, if there is one.
    pub(super) fn refuse_at(&mut self, id: &str) {
        let id = self.added_nodes.get(id).or(self.removed_nodes.get(id));
        if let Some(group) = id.and_then(|id| self.by_point.get(&Point::Node(id))) {
            self.all[*group].is_refused = true;
        }
    }

    /// Refuses the rewiring that adds or removes the edge in this row, if there is one.
    pub(super) fn refuse_edge(&mut self, row: usize) {
        if let Some(group) = self.by_edge_row.get(&row) {
            self.all[*group].is_refused = true;
        }
    }

    pub(super) fn refuse_all(&mut self) {
        for rewiring in &mut self.all {
            rewiring.is_refused = true;
        }
    }

    /// Gives the merge our nodes and edges in place of each refused rewiring.
    pub(super) fn undo_refused(&self, nodes: &mut Table<'_>, edges: &mut Table<'_>) {
        for rewiring in self.all.iter().filter(|rewiring| rewiring.is_refused) {
            for at in &rewiring.node_rows {
                nodes.rows[*at].keep_ours();
            }
            for at in rewiring.added.iter().chain(&rewiring.removed) {
                edges.rows[*at].keep_ours();
            }
        }
    }
}
