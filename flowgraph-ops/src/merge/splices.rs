//! Edges that both sides replaced, in different ways. Taking both would let items bypass a node,
//! such as an approval, that one side put in their way.

use super::table::Table;
use super::{Conflict, OURS, THEIRS};
use crate::edge::Ends;
use crate::references::mentions;
use flowgraph::Value;
use flowgraph::internal::Path;
use foldhash::{HashMap, HashSet};

/// The edges that one side added, with their rows, by the node that they leave and reach.
#[derive(Default)]
struct Added<'a> {
    leaving: HashMap<&'a str, Vec<(usize, Ends<'a>)>>,
    reaching: HashMap<&'a str, Vec<(usize, Ends<'a>)>>,
}

impl<'a> Added<'a> {
    fn by(side: usize, edges: &Table<'a>) -> Self {
        let mut added = Self::default();
        for (at, row) in edges.rows.iter().enumerate().filter(|(_, row)| row.sides[0].is_none()) {
            let Some(ends) = row.sides[side].and_then(Ends::of) else { continue };
            added.leaving.entry(ends.from).or_default().push((at, ends));
            added.reaching.entry(ends.to).or_default().push((at, ends));
        }
        added
    }

    /// The rows of the new edges that lead from the start of `edge` to its end, in order.
    fn detour(&self, edge: Ends<'a>) -> Vec<usize> {
        let forward = follow(
            &self.leaving,
            edge.from,
            edge.to,
            |ends| ends.from_port == edge.from_port,
            |ends| ends.to,
        );
        let backward = follow(
            &self.reaching,
            edge.to,
            edge.from,
            |ends| ends.to_port == edge.to_port,
            |ends| ends.from,
        );
        let mut rows: Vec<_> = forward.intersection(&backward).copied().collect();
        rows.sort_unstable();
        rows
    }
}

/// The rows that can be reached from `start`, by a step that `first` allows, without passing `end`.
fn follow<'a>(
    steps: &HashMap<&'a str, Vec<(usize, Ends<'a>)>>,
    start: &'a str,
    end: &'a str,
    first: impl Fn(Ends<'a>) -> bool,
    next: impl Fn(Ends<'a>) -> &'a str,
) -> HashSet<usize> {
    let (mut rows, mut seen, mut open) =
        (HashSet::default(), HashSet::from_iter([start, end]), vec![start]);
    while let Some(node) = open.pop() {
        for &(row, ends) in steps.get(node).into_iter().flatten() {
            if node != start || first(ends) {
                rows.insert(row);
                open.extend(seen.insert(next(ends)).then_some(next(ends)));
            }
        }
    }
    rows
}

/// Reports each such edge, and keeps our replacement.
pub(super) fn settle(nodes: &mut Table<'_>, edges: &mut Table<'_>, conflicts: &mut Vec<Conflict>) {
    let lasting = nodes.rows.iter().filter(|row| row.sides.iter().all(Option::is_some));
    let lasting: HashSet<_> = lasting.filter_map(|row| row.key.as_str()).collect();
    let (added, mut refused) = ([OURS, THEIRS].map(|side| Added::by(side, edges)), Vec::new());
    for row in &edges.rows {
        let [Some(base), None, None] = row.sides else { continue };
        // The removal of a node is a conflict of its own.
        let stays = |ends: &Ends<'_>| lasting.contains(ends.from) && lasting.contains(ends.to);
        let Some(ends) = Ends::of(base).filter(stays) else { continue };
        let [ours, theirs] = added.each_ref().map(|added| added.detour(ends));
        if ours != theirs {
            let [our_edges, their_edges] = [&ours, &theirs].map(|rows| {
                (!rows.is_empty())
                    .then(|| rows.iter().map(|at| &edges.rows[*at].key).collect::<Value>())
            });
            let values = [Some(base), our_edges.as_ref(), their_edges.as_ref()];
            conflicts.push(Conflict::new(base["from"].as_text(), &Path::of("edges"), values));
            refused.extend(theirs);
        }
    }
    if !refused.is_empty() {
        refuse(&refused, nodes, edges);
    }
}

/// Leaves out their edges, and their new nodes on them that nothing else uses.
fn refuse(refused: &[usize], nodes: &mut Table<'_>, edges: &mut Table<'_>) {
    let mut unused = HashSet::default();
    for at in refused {
        let row = &mut edges.rows[*at];
        row.merged = row.sides[OURS].cloned();
        unused.extend(row.key["to"].as_text().cloned());
    }
    for edge in edges.rows.iter().filter_map(|row| row.merged.as_ref()) {
        ["from", "to"]
            .iter()
            .filter_map(|end| edge[*end].as_text())
            .for_each(|id| _ = unused.remove(id));
    }
    for mention in nodes.rows.iter().filter_map(|row| row.merged.as_ref()).flat_map(mentions) {
        mention.ids().for_each(|id| _ = unused.remove(id));
    }
    for row in nodes.rows.iter_mut().filter(|row| matches!(row.sides, [None, None, _])) {
        if row.key.as_text().is_some_and(|id| unused.contains(id)) {
            row.merged = None;
        }
    }
}
