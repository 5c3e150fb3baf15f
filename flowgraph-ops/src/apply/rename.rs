//! Renaming a node.

use super::nodes::refuse_used;
use super::text;
use crate::draft::{Draft, Of, Write, path_in};
use crate::error::Outcome;
use crate::node::{keeps_keys_by_id, keys_name_path, stated_keys_name};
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
    let has_kept_keys = keep_keys(draft, at, old)?;
    let settings = draft.get(&["settings".into()]).unwrap_or_default();
    let references = References::new(&draft.vocabulary, &settings);
    // Whether renaming back is an exact undo. It is not if anything already names the new id.
    let mut reversible = !has_kept_keys && is_id(old) && draft.edges_of(new).is_empty();
    let nodes = draft.items(Of::Nodes).iter().enumerate();
    let readers = nodes.filter(|(_, node)| {
        ["config", "undo"].iter().any(|key| may_mention(&node[*key], &[old, new]))
    });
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

/// Writes down the id that the node's dedup keys are stored under, and tells whether it had to.
fn keep_keys(draft: &mut Draft, at: usize, id: &str) -> Outcome<bool> {
    let node = draft.get(&path_in(Of::Nodes, at, &[]))?;
    if !keeps_keys_by_id(&node) || stated_keys_name(&node).is_some() {
        return Ok(false);
    }
    let steps: Vec<Text> = keys_name_path(&node).iter().map(|step| Text::from(*step)).collect();
    draft.write(&path_in(Of::Nodes, at, &steps), Write::set(id))?;
    Ok(true)
}
