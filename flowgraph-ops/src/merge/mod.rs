//! Combining two edits of one graph.

mod conflict;
mod names;
mod removals;
mod splices;
mod table;
mod values;

pub use conflict::{Conflict, ConflictKind};

use crate::draft::Of;
use flowgraph::internal::Path;
use flowgraph::{Graph, Object, Text, Value};
use table::Table;

/// The base, ours and theirs.
type Three<T> = [T; 3];
const OURS: usize = 1;
const THEIRS: usize = 2;

/// The result of [`merge`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Merged {
    graph: Graph,
    conflicts: Vec<Conflict>,
}

impl Merged {
    /// The edits of both sides, and ours wherever they conflict.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The edits that could not both hold.
    pub fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }

    /// The merged graph.
    pub fn into_graph(self) -> Graph {
        self.graph
    }
}

/// Combines two graphs that were both edited from `base`. A clean merge can still have faults.
pub fn merge(base: &Graph, ours: &Graph, theirs: &Graph) -> Merged {
    let mut conflicts = Vec::new();
    if let Some(graph) = values::agreed([base, ours, theirs]) {
        return Merged { graph: graph.clone(), conflicts };
    }
    let (documents, old_ids) = names::settle([base, ours, theirs], &mut conflicts);
    let [mut nodes, mut edges] = Of::BOTH.map(|of| Table::new(of, &documents));
    merge_nodes(&mut nodes, &old_ids, &mut conflicts);
    merge_edges(&mut edges, &mut conflicts);
    removals::settle(&mut nodes, &mut edges, &mut conflicts);
    splices::settle(&mut nodes, &mut edges, &mut conflicts);
    let lists = [nodes, edges].map(|table| table.into_list(&mut conflicts));

    let [_, ours, theirs] = &documents;
    let member = |key: &Text| {
        let members = documents.each_ref().map(|document| document.get(key));
        let is_list = |value: &&Value| matches!(value, Value::Null | Value::Array(_));
        let list = Of::BOTH.into_iter().find(|of| key == of.name()).map(|of| &lists[of as usize]);
        let value = match list.filter(|_| members[OURS..].iter().flatten().all(is_list)) {
            Some(list) if list.is_empty() => {
                // No list stays no list.
                let absent =
                    values::agreed(members).filter(|value| value.is_none_or(Value::is_null));
                absent.map_or(Some(list.clone().into()), Option::<&Value>::cloned)
            }
            Some(list) => Some(list.clone().into()),
            None => values::merge(None, &Path::of(key), members, &mut conflicts),
        };
        Some((key.clone(), value?))
    };
    let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(key)));
    Merged { graph: keys.filter_map(member).collect::<Object>().into(), conflicts }
}

fn merge_nodes(nodes: &mut Table<'_>, old_ids: &names::Names, conflicts: &mut Vec<Conflict>) {
    let whole = Path::default();
    for row in &mut nodes.rows {
        let id = row.key.as_text();
        row.merged = match (row.sides, id.and_then(|id| old_ids.get(id))) {
            ([None, Some(ours), Some(theirs)], _) if ours != theirs => {
                conflicts.push(Conflict::new(id, &whole, row.sides));
                Some(ours.clone())
            }
            // Our rename is a change, though the base has the new id by now.
            ([Some(Value::Object(base)), Some(ours), None], Some(old_id)) => {
                let base = base.clone().with("id", old_id.clone()).into();
                conflicts.push(Conflict::new(id, &whole, [Some(&base), Some(ours), None]));
                Some(ours.clone())
            }
            _ => values::merge(id, &whole, row.sides, conflicts),
        };
    }
}

fn merge_edges(edges: &mut Table<'_>, conflicts: &mut Vec<Conflict>) {
    // These keys are the same on all sides, however they are spelled.
    let extras = |edge: &Value| -> Object {
        let is_end = |key: &str| matches!(key, "from" | "from_port" | "to" | "to_port");
        edge.members().filter(|(key, _)| !is_end(key)).collect()
    };
    for row in &mut edges.rows {
        let by_meaning = || values::agreed(row.sides.map(|edge| edge.map(extras)));
        row.merged = match values::agreed(row.sides) {
            Some(edge) => edge.cloned(),
            None if by_meaning() == Some(None) => None,
            None if by_meaning() == Some(row.sides[OURS].map(extras)) => row.sides[OURS].cloned(),
            None => {
                values::merge(row.key["from"].as_text(), &Path::of("edges"), row.sides, conflicts)
            }
        };
    }
}
