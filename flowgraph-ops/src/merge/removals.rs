//! Nodes that one side removed and the other still needs.

use super::table::Table;
use super::{Conflict, OURS, THEIRS};
use crate::draft::{Write, write};
use crate::edge::Ends;
use crate::pointer;
use crate::references::mentions;
use flowgraph::internal::Path;
use flowgraph::{Text, Value};
use foldhash::HashSet;

/// The ids of the nodes that `side` alone removed.
fn removed_by(side: usize, nodes: &Table<'_>) -> HashSet<Text> {
    let remain: HashSet<_> =
        nodes.rows.iter().filter(|row| row.sides[side].is_some()).map(|row| &row.key).collect();
    let rows =
        nodes.rows.iter().filter(|row| row.sides[0].and(row.sides[OURS + THEIRS - side]).is_some());
    rows.filter(|row| !remain.contains(&row.key))
        .filter_map(|row| row.key.as_text().cloned())
        .collect()
}

/// Reports each new edge or reference to a node that the other side removed, and keeps ours.
pub(super) fn settle(nodes: &mut Table<'_>, edges: &mut Table<'_>, conflicts: &mut Vec<Conflict>) {
    let (by_us, by_them) = (removed_by(OURS, nodes), removed_by(THEIRS, nodes));
    let mut needed = HashSet::default();
    for (side, removed) in [(OURS, &by_them), (THEIRS, &by_us)] {
        if !removed.is_empty() {
            let used = [
                new_edges(side, removed, edges, conflicts),
                new_references(side, removed, nodes, conflicts),
            ];
            needed.extend(used.into_iter().flatten().filter(|_| side == OURS));
        }
    }
    let mut kept = HashSet::default();
    for row in nodes.rows.iter_mut().filter(|row| row.sides[0].is_some()) {
        let Some(id) = row.key.as_text().filter(|id| by_them.contains(*id)) else { continue };
        if row.merged.is_some() || needed.contains(id) {
            row.merged = row.sides[OURS].cloned();
            kept.insert(id.as_str());
        }
    }
    keep_edges(&kept, &by_them, edges);
}

fn new_edges(
    side: usize,
    removed: &HashSet<Text>,
    edges: &mut Table<'_>,
    conflicts: &mut Vec<Conflict>,
) -> Vec<Text> {
    let mut used = Vec::new();
    for row in &mut edges.rows {
        let (None, Some(edge), None) =
            (row.sides[0], row.sides[side], row.sides[OURS + THEIRS - side])
        else {
            continue;
        };
        let ends = ["from", "to"].into_iter().filter_map(|end| removed.get(edge[end].as_str()?));
        for id in ends {
            conflicts.push(Conflict::new(Some(id), &Path::of("edges"), row.sides).used());
            row.merged = row.sides[OURS].cloned();
            used.push(id.clone());
        }
    }
    used
}

fn new_references(
    side: usize,
    removed: &HashSet<Text>,
    nodes: &mut Table<'_>,
    conflicts: &mut Vec<Conflict>,
) -> Vec<Text> {
    let mut used = Vec::new();
    for row in nodes.rows.iter_mut().filter(|row| row.sides[side] != row.sides[0]) {
        let (Some(node), Some(merged)) = (row.sides[side], &mut row.merged) else { continue };
        let before = [0, OURS + THEIRS - side]
            .map(|other| row.sides[other].map(mentions).unwrap_or_default());
        for mention in mentions(node) {
            let known = before.iter().flatten().filter(|old| old.path == mention.path);
            let is_new = |id: &&Text| !known.clone().any(|old| old.ids().any(|known| known == *id));
            let ids: Vec<_> =
                mention.ids().filter(|id| removed.contains(*id)).filter(is_new).cloned().collect();
            if ids.is_empty() {
                continue;
            }
            used.extend(ids);
            let values = row
                .sides
                .map(|node| Some(mention.path.find(node?)).filter(|value| !value.is_null()));
            conflicts.push(Conflict::new(row.key.as_text(), &mention.path, values).used());
            let from_them = side == THEIRS && mention.path.find(merged) == mention.path.find(node);
            if let Some(ours) = row.sides[OURS].filter(|_| from_them) {
                restore(merged, ours, &mention.path);
            }
        }
    }
    used
}

/// Gives `merged` our value at `path`, or at the array on the way there, whose places may differ.
fn restore(merged: &mut Value, ours: &Value, path: &Path) {
    let (mut steps, mut value) = (Vec::new(), Some(ours));
    for step in pointer::steps(path) {
        let Some(Value::Object(members)) = value else { break };
        value = members.get(&step);
        steps.push(step);
    }
    // It fails only where an earlier call has already removed the place.
    let _ = write(merged, &steps, value.map_or(Write::Remove, Write::set));
}

/// A node that stays against their removal keeps our edges, and is not bypassed by new ones.
fn keep_edges(kept: &HashSet<&str>, removed: &HashSet<Text>, edges: &mut Table<'_>) {
    let (mut sources, mut targets) = (HashSet::default(), HashSet::default());
    for row in &mut edges.rows {
        let Some(ends) = row.sides[OURS].and_then(Ends::of) else { continue };
        let stays = |id| kept.contains(id) || !removed.contains(id);
        if (kept.contains(ends.from) || kept.contains(ends.to))
            && stays(ends.from)
            && stays(ends.to)
        {
            row.merged = row.sides[OURS].cloned();
            sources.extend(kept.contains(ends.to).then_some((ends.from, ends.from_port)));
            targets.extend(kept.contains(ends.from).then_some((ends.to, ends.to_port)));
        }
    }
    let bypasses = |ends: Ends<'_>| {
        sources.contains(&(ends.from, ends.from_port)) && targets.contains(&(ends.to, ends.to_port))
    };
    for row in &mut edges.rows {
        if matches!(row.sides, [None, None, Some(edge)] if Ends::of(edge).is_some_and(bypasses)) {
            row.merged = None;
        }
    }
}
