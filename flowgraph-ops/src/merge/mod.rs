//! Combining two edits of one graph.
//!
//! `names` gives each node one id on all sides. Then nodes and edges merge one by one. `removals` and
//! `routes` find edits that clash although they touch different things, and `exposure` checks the
//! result as a whole.

mod choices;
mod conflict;
mod exposure;
mod names;
mod regions;
mod removals;
mod rewiring;
mod routes;
mod table;
mod values;

pub use choices::{ChoiceError, Side};
pub use conflict::{Conflict, ConflictKind};

use crate::Ops;
use crate::draft::Of;
use crate::node::{inline_graph, with_inline_graph};
use exposure::Remedy;
use flowgraph::node::Path;
use flowgraph::{Graph, Object, Text, Value, Vocabulary};
use names::{Names, Settled};
use rewiring::Rewirings;
use table::Table;

/// The base, ours and theirs.
type Three<T> = [T; 3];
const BASE: usize = 0;
const OURS: usize = 1;
const THEIRS: usize = 2;

fn other(side: usize) -> usize {
    OURS + THEIRS - side
}

/// The result of [`merge`].
#[derive(Clone, Debug, Eq, serde::Serialize)]
pub struct Merged {
    graph: Graph,
    conflicts: Vec<Conflict>,
    #[serde(skip)]
    sides: [Graph; 2],
}

impl PartialEq for Merged {
    fn eq(&self, other: &Self) -> bool {
        self.graph == other.graph && self.conflicts == other.conflicts
    }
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

    /// Ours and theirs, with the ids that their nodes have in the merged graph. Validate them to tell
    /// which findings the merge has brought about.
    pub fn sides(&self) -> &[Graph; 2] {
        &self.sides
    }

    /// The merged graph.
    pub fn into_graph(self) -> Graph {
        self.graph
    }
}

/// Combines two graphs that were both edited from `base`. A clean merge can still have faults, but
/// a call that waits for an approval on either side still does.
pub fn merge(base: &Graph, ours: &Graph, theirs: &Graph) -> Merged {
    Ops::default().merge(base, ours, theirs)
}

impl Ops {
    /// Does [`merge`] with its vocabulary.
    pub fn merge(&self, base: &Graph, ours: &Graph, theirs: &Graph) -> Merged {
        let mut conflicts = Vec::new();
        if let Some(graph) = values::agreed([base, ours, theirs]) {
            return Merged {
                graph: graph.clone(),
                conflicts,
                sides: [graph.clone(), graph.clone()],
            };
        }
        let settled = names::settle(
            &self.vocabulary,
            [base, ours, theirs].map(Graph::as_object),
            &mut conflicts,
        );
        let combined = combine(&self.vocabulary, &settled, &mut conflicts);
        for conflict in &mut conflicts {
            conflict.rename(&settled.set_aside);
        }
        match combined {
            Some(document) => {
                let [_, ours, theirs] = settled.documents.map(Graph::from);
                Merged { graph: document.into(), conflicts, sides: [ours, theirs] }
            }
            None => {
                conflicts.iter_mut().for_each(Conflict::note_further_losses);
                Merged { graph: ours.clone(), conflicts, sides: [ours.clone(), theirs.clone()] }
            }
        }
    }
}

/// `None` if there are conflicts that only our whole document settles.
fn combine(
    vocabulary: &Vocabulary,
    settled: &Settled,
    conflicts: &mut Vec<Conflict>,
) -> Option<Object> {
    let documents = &settled.documents;
    let [mut nodes, mut edges] = Of::BOTH.map(|of| Table::new(of, documents));
    merge_nodes(vocabulary, &mut nodes, &settled.old_ids, conflicts);
    merge_edges(&mut edges, conflicts);

    let mut theirs = Rewirings::by(THEIRS, &nodes, &edges);
    for id in settled.set_aside.keys().filter(|id| theirs.adds_node(id)).collect::<Vec<_>>() {
        theirs.refuse_at(id);
    }
    removals::refuse_clashes(vocabulary, documents, &nodes, &edges, &mut theirs, conflicts);
    routes::refuse_clashes(&nodes, &edges, &mut theirs, conflicts);
    theirs.undo_refused(&mut nodes, &mut edges);
    removals::undo_their_references(vocabulary, documents, &mut nodes, conflicts);
    let mut document = assemble(documents, [&nodes, &edges], conflicts);

    if exposure::check(vocabulary, documents, &document, conflicts) != Remedy::None {
        conflicts.iter_mut().for_each(Conflict::note_further_losses);
        // All that can be found from here on follows from the conflicts that are known.
        let known = &mut Vec::new();
        for row in &mut nodes.rows {
            if row.sides[OURS].and_then(inline_graph).is_some() {
                row.keep_ours();
            }
        }
        theirs.refuse_all();
        theirs.undo_refused(&mut nodes, &mut edges);
        removals::undo_their_references(vocabulary, documents, &mut nodes, known);
        document = assemble(documents, [&nodes, &edges], known);
        if exposure::check(vocabulary, documents, &document, known) == Remedy::OurGuard {
            return None;
        }
    }
    // A node that stays against their removal needs its id back, and they have used that.
    let mut ids = document["nodes"].elements().iter().filter_map(|node| node["id"].as_text());
    let lacks_its_id = ids.any(|id| settled.set_aside.contains_key(id));
    (!lacks_its_id).then_some(document)
}

/// The merged lists, and the merge of all else in the documents.
fn assemble(
    documents: &Three<Object>,
    tables: [&Table<'_>; 2],
    conflicts: &mut Vec<Conflict>,
) -> Object {
    let lists = tables.map(|table| table.to_list(conflicts));
    let [_, ours, theirs] = documents;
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
            None => values::merge(None, &Path::of(key), members, conflicts),
        };
        Some((key.clone(), value?))
    };
    let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(key)));
    keys.filter_map(member).collect()
}

fn merge_nodes(
    vocabulary: &Vocabulary,
    nodes: &mut Table<'_>,
    old_ids: &Names,
    conflicts: &mut Vec<Conflict>,
) {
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
            _ => {
                match id.and_then(|id| merge_inline_graphs(vocabulary, id, row.sides, conflicts)) {
                    Some(sides) => values::merge(id, &whole, sides.each_ref().map(Some), conflicts),
                    None => values::merge(id, &whole, row.sides, conflicts),
                }
            }
        };
    }
}

/// The three versions of a node, each with the merge of their inline sub-flows, if all have one.
fn merge_inline_graphs(
    vocabulary: &Vocabulary,
    id: &Text,
    sides: Three<Option<&Value>>,
    conflicts: &mut Vec<Conflict>,
) -> Option<Three<Value>> {
    let nodes = [sides[BASE]?, sides[OURS]?, sides[THEIRS]?];
    let [base, ours, theirs] = nodes.map(|node| inline_graph(node).cloned().map(Graph::from));
    let merged = Ops::new(vocabulary).merge(&base?, &ours?, &theirs?);
    conflicts.extend(merged.conflicts.into_iter().map(|conflict| conflict.inside(id)));
    Some(nodes.map(|node| with_inline_graph(node, merged.graph.as_object())))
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
