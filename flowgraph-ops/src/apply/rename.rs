//! Renaming a node.

use super::nodes::refuse_used;
use super::text;
use crate::draft::{Draft, Of, Write, path_in};
use crate::error::{OpError, OpErrorKind, Outcome};
use crate::node::keeps_keys_by_id;
use crate::pointer;
use crate::references::{PLANNER, References, may_mention};
use flowgraph::node::is_id;
use flowgraph::{Object, Op, Text};

pub(crate) fn rename(draft: &mut Draft, op: &Object) -> Outcome {
    let (old, new) = (text(op, "id"), text(op, "new_id"));
    let (at, mark) = (draft.node(old)?, draft.undo.len());
    if old == new {
        return Ok(());
    }
    refuse_used(draft, new)?;
    if draft.items(Of::Nodes).get(at).is_some_and(keeps_keys_by_id) {
        let message = format!(
            "a `dedup` with `scope: flow` keeps its keys under the id `{old}`, so items that it has seen would pass again"
        );
        return Err(OpError::new(OpErrorKind::ChangesResults, message)
            .help("set the node's `name` instead, or remove it and add another to start afresh"));
    }
    let references = References::new(&draft.get(&["settings".into()]).unwrap_or_default());
    // Whether renaming back is an exact undo. It is not if anything already names the new id.
    let mut reversible = is_id(old) && draft.edges_of(new).is_empty();
    let nodes = draft.items(Of::Nodes).iter().enumerate();
    let readers = nodes.filter(|(_, node)| may_mention(&node["config"], &[old, new]));
    for (reader, node) in readers.map(|(at, node)| (at, node.clone())).collect::<Vec<_>>() {
        for mention in references.mentions(&node) {
            if let Some(source) = mention.rewrite(|id| (id == old).then_some(new)) {
                let path = path_in(Of::Nodes, reader, &pointer::steps(&mention.path));
                draft.write(&path, Write::set(source))?;
            }
        }
        let rewritten = draft.get(&path_in(Of::Nodes, reader, &[]))?;
        reversible &= references.relabel(&rewritten, |id| (id == new).then_some(old)) == node;
    }
    for (place, edge) in draft.edges_of(old) {
        for end in ["from", "to"].into_iter().filter(|end| edge[*end] == old) {
            draft.write(&path_in(Of::Edges, place, &[end.into()]), Write::set(new))?;
        }
    }
    let planner = PLANNER.map(Text::from);
    let named = draft.get(&planner).unwrap_or_default();
    reversible &= named != new;
    if named == old {
        draft.write(&planner, Write::set(new))?;
    }
    draft.write(&path_in(Of::Nodes, at, &["id".into()]), Write::set(new))?;
    if reversible && draft.find_node(old).is_none() {
        draft.undo.truncate(mark);
        draft.undo.push(Op::new("rename_node").with("id", new).with("new_id", old));
    }
    Ok(())
}
