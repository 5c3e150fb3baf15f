//! Routes that both sides changed, in different ways. Taking both would restore a route that one
//! side removed, or let items bypass a node that it put in their way.

use super::rewiring::Rewirings;
use super::table::Table;
use super::{BASE, Conflict, OURS, THEIRS};
use crate::edge::Ends;
use flowgraph::Value;
use flowgraph::node::Path;
use foldhash::{HashMap, HashSet};

pub(super) fn refuse_clashes<'a>(
    nodes: &Table<'a>,
    edges: &Table<'a>,
    theirs: &mut Rewirings<'a>,
    conflicts: &mut Vec<Conflict>,
) {
    refuse_shared_ids(nodes, edges, theirs, conflicts);

    let ours = Rewirings::by(OURS, nodes, edges);
    let [fed_by_us, fed_by_them] = [OURS, THEIRS].map(|side| newly_fed(side, edges));
    let [our_edges, their_edges] = [&ours, &*theirs].map(|side| added_edges(side, edges));
    let mut compared = HashSet::default();
    for row in &edges.rows {
        let Some(base) = row.sides[BASE] else { continue };
        let Some(ends) = Ends::of(base) else { continue };
        let target = (ends.to, ends.to_port);
        let is_disputed = match row.sides {
            [_, None, None] => true,
            // One side cut the route, and the other may have laid a second one beside it.
            [_, None, Some(_)] => !fed_by_us.contains(&target),
            [_, Some(_), None] => !fed_by_them.contains(&target),
            [_, Some(_), Some(_)] => false,
        };
        let (true, Some(our), Some(their)) =
            (is_disputed, ours.spanning(ends), theirs.spanning(ends))
        else {
            continue;
        };
        let is_open = !theirs.all[their].is_refused && compared.insert((our, their));
        if is_open && ours.all[our].added != theirs.all[their].added {
            let values = [Some(base), our_edges[our].as_ref(), their_edges[their].as_ref()];
            conflicts.push(Conflict::new(base["from"].as_text(), &Path::of("edges"), values));
            theirs.all[their].is_refused = true;
        }
    }
}

/// The input ports to which `side` added an edge.
fn newly_fed<'a>(side: usize, edges: &Table<'a>) -> HashSet<(&'a str, &'a str)> {
    let added = edges.rows.iter().filter(|row| row.sides[BASE].is_none());
    added.filter_map(|row| Ends::of(row.sides[side]?)).map(|ends| (ends.to, ends.to_port)).collect()
}

/// The edges that each rewiring adds, if it adds any.
fn added_edges(rewirings: &Rewirings<'_>, edges: &Table<'_>) -> Vec<Option<Value>> {
    let list = |rows: &[usize]| rows.iter().map(|at| &edges.rows[*at].key).collect();
    let all = rewirings.all.iter();
    all.map(|rewiring| (!rewiring.added.is_empty()).then(|| list(&rewiring.added))).collect()
}

/// Both sides added a node with one id, but not the same node in the same place.
fn refuse_shared_ids(
    nodes: &Table<'_>,
    edges: &Table<'_>,
    theirs: &mut Rewirings<'_>,
    conflicts: &mut Vec<Conflict>,
) {
    // The edges of each node that only we have, and those that only they have.
    let mut own_edges = HashMap::<_, [Vec<_>; 2]>::default();
    for row in &edges.rows {
        let (side, edge) = match row.sides {
            [None, Some(edge), None] => (0, edge),
            [None, None, Some(edge)] => (1, edge),
            _ => continue,
        };
        for id in ["from", "to"].into_iter().filter_map(|end| edge[end].as_str()) {
            own_edges.entry(id).or_default()[side].push(edge);
        }
    }
    for row in &nodes.rows {
        let ([None, Some(our_node), Some(their_node)], Some(id)) = (row.sides, row.key.as_text())
        else {
            continue;
        };
        if our_node != their_node {
            // That conflict is known.
            theirs.refuse_at(id);
        } else if let Some(lists) = own_edges.remove(id.as_str())
            && lists.iter().all(|list| !list.is_empty())
        {
            let [our_edges, their_edges] = lists.map(Value::from);
            let values = [None, Some(&our_edges), Some(&their_edges)];
            conflicts.push(Conflict::new(Some(id), &Path::of("edges"), values));
            theirs.refuse_at(id);
        }
    }
}
