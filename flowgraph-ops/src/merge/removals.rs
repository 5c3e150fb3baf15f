//! Nodes that one side removed and the other still needs.

use super::rewiring::Rewirings;
use super::table::{Row, Table};
use super::{BASE, Conflict, OURS, THEIRS, Three, other};
use crate::draft::{Write, write};
use crate::pointer;
use crate::references::References;
use flowgraph::node::Path;
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::HashSet;

/// The ids of the nodes that `side` alone removed.
fn removed_by(side: usize, nodes: &Table<'_>) -> HashSet<Text> {
    let remain: HashSet<_> =
        nodes.rows.iter().filter(|row| row.sides[side].is_some()).map(|row| &row.key).collect();
    let rows =
        nodes.rows.iter().filter(|row| row.sides[BASE].and(row.sides[other(side)]).is_some());
    rows.filter(|row| !remain.contains(&row.key))
        .filter_map(|row| row.key.as_text().cloned())
        .collect()
}

/// Reports each new edge to a node that the other side removed, and each such reference of ours.
pub(super) fn refuse_clashes(
    vocabulary: &Vocabulary,
    documents: &Three<Object>,
    nodes: &Table<'_>,
    edges: &Table<'_>,
    theirs: &mut Rewirings<'_>,
    conflicts: &mut Vec<Conflict>,
) {
    let by_us = removed_by(OURS, nodes);
    let by_them = removed_by(THEIRS, nodes);
    for (at, row) in edges.rows.iter().enumerate() {
        let (edge, removed) = match row.sides {
            [None, Some(edge), None] => (edge, &by_them),
            [None, None, Some(edge)] => (edge, &by_us),
            _ => continue,
        };
        for id in ["from", "to"].into_iter().filter_map(|end| removed.get(edge[end].as_str()?)) {
            conflicts.push(Conflict::new(Some(id), &Path::of("edges"), row.sides).used());
            theirs.refuse_at(id);
            theirs.refuse_edge(at);
        }
    }
    if by_them.is_empty() {
        return;
    }
    let references = references(vocabulary, documents);
    for row in nodes.rows.iter().filter(|row| row.merged.is_some()) {
        // We changed it, and that conflict is known.
        if let ([Some(_), Some(_), None], Some(id)) = (row.sides, row.key.as_text())
            && by_them.contains(id)
        {
            theirs.refuse_at(id);
        }
        for (path, ids) in new_references(row, OURS, &by_them, &references) {
            conflicts.push(reference_conflict(row, &path));
            ids.iter().for_each(|id| theirs.refuse_at(id));
        }
    }
}

/// Reports each new reference of theirs to a node that is not in the merge, and keeps our value.
pub(super) fn undo_their_references(
    vocabulary: &Vocabulary,
    documents: &Three<Object>,
    nodes: &mut Table<'_>,
    conflicts: &mut Vec<Conflict>,
) {
    let mut absent = removed_by(OURS, nodes);
    let refused = nodes
        .rows
        .iter()
        .filter(|row| matches!(row.sides, [None, None, _]) && row.merged.is_none());
    absent.extend(refused.filter_map(|row| row.key.as_text().cloned()));
    if absent.is_empty() {
        return;
    }
    let references = references(vocabulary, documents);
    for row in nodes.rows.iter_mut().filter(|row| row.merged.is_some()) {
        for (path, _) in new_references(row, THEIRS, &absent, &references) {
            conflicts.push(reference_conflict(row, &path));
            if let ([_, Some(ours), Some(theirs)], Some(merged)) = (row.sides, &mut row.merged)
                && path.find(merged) == path.find(theirs)
            {
                restore(merged, ours, &path);
            }
        }
    }
}

fn references(vocabulary: &Vocabulary, documents: &Three<Object>) -> Three<References> {
    documents.each_ref().map(|document| References::new(vocabulary, &document["settings"]))
}

/// The places in a node at which only `side` reads some of `ids`, with those ids.
fn new_references(
    row: &Row<'_>,
    side: usize,
    ids: &HashSet<Text>,
    references: &Three<References>,
) -> Vec<(Path, Vec<Text>)> {
    if row.sides[side] == row.sides[BASE] {
        return Vec::new();
    }
    let mentions = |side: usize| match row.sides[side] {
        Some(node) => references[side].mentions(node),
        None => Vec::new(),
    };
    let elsewhere = [BASE, other(side)].map(mentions);
    let mut known = HashSet::default();
    for mention in elsewhere.iter().flatten() {
        known.extend(mention.ids().map(|id| (mention.path.pointer(), id)));
    }
    let mut found = Vec::new();
    for mention in mentions(side) {
        let is_new =
            |id: &&Text| ids.contains(*id) && !known.contains(&(mention.path.pointer(), *id));
        let new: Vec<_> = mention.ids().filter(is_new).cloned().collect();
        if !new.is_empty() {
            found.push((mention.path, new));
        }
    }
    found
}

fn reference_conflict(row: &Row<'_>, path: &Path) -> Conflict {
    let values = row.sides.map(|node| Some(path.find(node?)).filter(|value| !value.is_null()));
    Conflict::new(row.key.as_text(), path, values).used()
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
