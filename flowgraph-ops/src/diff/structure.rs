//! Ops for the nodes and edges that come, go or move.

use super::order::staying;
use super::summary::{Detail, Entry};
use super::{Script, fields};
use crate::draft::{Of, Write, path_in, set_field};
use crate::edge::Ends;
use crate::error::Outcome;
use flowgraph::{Op, Text, Value};
use foldhash::{HashMap, HashSet};

/// `None` unless each node has an id of its own.
fn ids(nodes: &[Value]) -> Option<Vec<Text>> {
    let mut seen = HashSet::default();
    nodes.iter().map(|node| node["id"].as_text().filter(|id| seen.insert(*id)).cloned()).collect()
}

fn can_add(script: &mut Script, of: Of) -> bool {
    script.draft.list(of).is_some()
        || script.draft.get(&[of.name().into()]).unwrap_or_default().is_null()
}

fn placed(op: Op, at: usize, length: usize) -> Op {
    if at < length { op.with("index", at) } else { op }
}

/// Leaves lists in which an id does not name one node to the comparison by place.
pub(super) fn nodes(script: &mut Script, target: &Value, splice: bool) -> Outcome {
    let wanted = target["nodes"].elements();
    let usable = can_add(script, Of::Nodes) && target["nodes"].as_array().is_some();
    let (Some(old), Some(new), true) = (ids(script.draft.items(Of::Nodes)), ids(wanted), usable)
    else {
        return Ok(());
    };
    let (in_old, in_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let mut edges = HashMap::<_, Vec<_>>::default();
    for ends in target["edges"].elements().iter().filter_map(Ends::of) {
        [ends.from, ends.to].into_iter().for_each(|id| edges.entry(id).or_default().push(ends));
    }
    let edges_of = |id: &str| edges.get(id).map_or(&[][..], Vec::as_slice);

    for id in old.iter().filter(|id| !in_new.contains(id)) {
        let had = script.draft.edges_of(id);
        let had: Vec<_> = had.iter().filter_map(|(_, edge)| Ends::of(edge)).collect();
        let mut bridges = |source: &Ends<'_>| {
            let reaches = |edge: &&Ends<'_>| {
                had.iter().any(|out| out.from == &**id && source.joined(*out) == **edge)
            };
            edges_of(source.from)
                .iter()
                .filter(reaches)
                .any(|edge| script.draft.find_edge(*edge).is_none())
        };
        let op = Op::new("remove_node").with("id", id.clone());
        let (op, how) = if !edges_of(id).is_empty() {
            (op.with("keep_edges", true), ", but not its edges")
        } else if splice && had.iter().any(&mut bridges) {
            (op.with("reconnect", true), ", joining its neighbours")
        } else {
            (op, "")
        };
        remove(script, id, op, how)?;
    }

    let kept = |ids: &[Text], other: &HashSet<&Text>| -> Vec<Text> {
        ids.iter().filter(|id| other.contains(id)).cloned().collect()
    };
    reorder(script, &kept(&old, &in_new), &kept(&new, &in_old))?;

    for (at, (id, node)) in new.iter().zip(wanted).enumerate() {
        if in_old.contains(id) {
            let current = script.draft.get(&path_in(Of::Nodes, at, &[]))?;
            fields::update(script, Some(id), &current, node)?;
            continue;
        }
        let mut line = format!("+ node {id} ({})", kind(node));
        let gap = match *edges_of(id) {
            [into, out] | [out, into] if splice && into.to == &**id && out.from == &**id => {
                Some(into.joined(out))
            }
            _ => None,
        };
        let op = match gap.filter(|gap| script.draft.find_edge(*gap).is_some()) {
            Some(gap) => {
                line += &format!(" in {gap}");
                Op::new("insert_node").with("node", node).with("edge", gap.to_value())
            }
            None => Op::new("add_node").with("node", node),
        };
        let op = placed(op, at, script.draft.items(Of::Nodes).len());
        script.emit_with(op, line, Detail::Values(None, content(node)))?;
    }
    Ok(())
}

fn kind(node: &Value) -> &str {
    node["kind"].as_str().unwrap_or("no kind")
}

/// What the line of an added or removed node does not say.
fn content(node: &Value) -> Option<Value> {
    let mut rest = node.as_object()?.clone();
    rest.retain(|key, value| !matches!((key.as_str(), value), ("id" | "kind", Value::String(_))));
    (!rest.is_empty()).then(|| rest.into())
}

/// Removes a node, and lists the edges that go and come with it.
fn remove(script: &mut Script, id: &str, op: Op, how: &str) -> Outcome {
    let at = script.draft.node(id)?;
    let node = script.draft.get(&path_in(Of::Nodes, at, &[]))?;
    let known = script.draft.undo.len();
    let line = format!("- node {id} ({}){how}", kind(&node));
    script.emit_with(op, line, Detail::Values(content(&node), None))?;
    for undo in script.draft.undo[known..].iter().rev() {
        if let Some(ends) = Ends::of(&undo.as_object()["edge"]) {
            let sign = if undo.name() == "add_edge" { '-' } else { '+' };
            let line = format!("{sign} edge {ends}");
            script.diff.entries.push(Entry { line, detail: Detail::None });
        }
    }
    Ok(())
}

/// Moves each node that is out of order to just after the one that should precede it.
fn reorder(script: &mut Script, old: &[Text], new: &[Text]) -> Outcome {
    let mut previous = None::<&Text>;
    for (id, stays) in new.iter().zip(staying(old, new)) {
        if stays.is_none() {
            let (from, after) =
                (script.draft.node(id)?, previous.and_then(|id| script.draft.find_node(id)));
            let to = after.map_or(0, |after| after + usize::from(after < from));
            let op = Op::new("move_field")
                .with("from", format!("/nodes/{from}"))
                .with("to", format!("/nodes/{to}"));
            let place = previous.map_or_else(|| "to the top".into(), |id| format!("after {id}"));
            script.emit(op, format!("~ node {id}: moved {place}"))?;
        }
        previous = Some(id);
    }
    Ok(())
}

pub(super) fn edges(script: &mut Script, target: &Value) -> Outcome {
    let (Some(new), true) = (target["edges"].as_array(), can_add(script, Of::Edges)) else {
        return Ok(());
    };
    let old = script.draft.items(Of::Edges).to_vec();
    let sources = staying(&old, new);
    let stays: HashSet<_> = sources.iter().flatten().collect();
    let name =
        |edge: &Value| Ends::of(edge).map_or_else(|| edge.to_string(), |ends| ends.to_string());
    for (at, edge) in old.iter().enumerate().rev().filter(|(at, _)| !stays.contains(at)) {
        let op = match Ends::of(edge).filter(|ends| script.draft.find_edge(*ends) == Some(at)) {
            Some(ends) => Op::new("remove_edge").with("edge", ends.to_value()),
            None => set_field(None, &path_in(Of::Edges, at, &[]), Write::Remove),
        };
        script.emit(op, format!("- edge {}", name(edge)))?;
    }
    for (at, edge) in new.iter().enumerate().filter(|(at, _)| sources[*at].is_none()) {
        let op = match Ends::of(edge) {
            Some(_) => Op::new("add_edge").with("edge", edge),
            None => set_field(None, &["edges".into(), "-".into()], Write::set(edge)),
        };
        let op = placed(op, at, script.draft.items(Of::Edges).len());
        script.emit(op, format!("+ edge {}", name(edge)))?;
    }
    Ok(())
}
