//! Two flows side by side, and any mix of them.
//!
//! What differs between them falls into *regions*: nodes that are joined by differing edges,
//! references or ids. A mix takes each region whole from one of the two, so no edge is left without
//! its node.

use super::names::{self, Names, Settled};
use super::table::Table;
use super::{OURS, THEIRS};
use crate::draft::Of;
use crate::references::{References, relabel_flow};
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};

/// Stands among the ids for the flow's own fields, and for what has no id.
const FLOW: &str = "";

/// The ids of its nodes, as our flow has them.
pub(super) type Region = HashSet<Text>;

/// What a mix takes from their flow. All else is ours.
#[derive(Default)]
pub(super) struct Taken<'a> {
    /// The ids in regions: whether such a node is there, what it is called, and its edges.
    pub(super) regions: HashSet<&'a str>,
    /// Of the nodes that both flows have, those whose fields are theirs.
    pub(super) fields: HashSet<&'a str>,
    /// Whether the nodes, and whether the edges, are in their order.
    pub(super) orders: [bool; 2],
}

pub(super) struct Pair<'a> {
    vocabulary: &'a Vocabulary,
    settled: Settled,
}

impl<'a> Pair<'a> {
    /// A node that has been renamed counts as one that went and one that came.
    pub(super) fn by_ids(vocabulary: &'a Vocabulary, ours: &Object, theirs: &Object) -> Self {
        let documents = [theirs, ours, theirs].map(Object::clone);
        let (old_ids, set_aside) = Default::default();
        Self { vocabulary, settled: Settled { documents, old_ids, set_aside } }
    }

    /// It follows renames.
    pub(super) fn new(vocabulary: &'a Vocabulary, ours: &Object, theirs: &Object) -> Self {
        // As the base, theirs gets our ids.
        Self {
            vocabulary,
            settled: names::settle(vocabulary, [theirs, ours, theirs], &mut Vec::new()),
        }
    }

    /// Both flows, with our ids.
    pub(super) fn documents_mut(&mut self) -> &mut [Object] {
        &mut self.settled.documents[OURS..]
    }

    fn renames(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.settled.old_ids.iter().chain(&self.settled.set_aside)
    }

    /// The nodes that both flows have, with different fields.
    pub(super) fn changed_nodes(&self) -> Vec<Text> {
        let nodes = Table::new(Of::Nodes, &self.settled.documents);
        let changed = nodes.rows.iter().filter(|row| {
            row.sides[OURS].zip(row.sides[THEIRS]).is_some_and(|(ours, theirs)| ours != theirs)
        });
        changed.filter_map(|row| row.key.as_text().cloned()).collect()
    }

    /// In a stable order.
    pub(super) fn regions(&self) -> Vec<Region> {
        let (mut links, documents) = (Links::default(), &self.settled.documents);
        let tables = Of::BOTH.map(|of| Table::new(of, documents));
        let [nodes, _] = &tables;
        let on_one_side = nodes
            .rows
            .iter()
            .filter(|row| row.sides[OURS].is_some() != row.sides[THEIRS].is_some());
        let on_one_side: HashSet<_> = on_one_side.filter_map(|row| row.key.as_text()).collect();
        for side in [OURS, THEIRS] {
            let references = References::new(self.vocabulary, &documents[side]["settings"]);
            for (of, table) in Of::BOTH.into_iter().zip(&tables) {
                let differing =
                    table.rows.iter().filter(|row| row.sides[OURS] != row.sides[THEIRS]);
                for item in differing.filter_map(|row| row.sides[side]) {
                    let [one, other] = ends(of, item);
                    links.join(one, other);
                    for mention in references.mentions(item) {
                        let read = mention.ids().filter(|id| on_one_side.contains(id));
                        read.for_each(|id| links.join(one, id));
                    }
                }
            }
        }
        for (id, their_id) in self.renames() {
            links.join(id, their_id);
        }
        if own_fields(&documents[OURS]) != own_fields(&documents[THEIRS]) {
            links.join(FLOW, FLOW);
        }
        links.into_regions()
    }

    pub(super) fn mix(&self, taken: &Taken<'_>) -> Object {
        let documents = &self.settled.documents;
        let side_in = |ids: &HashSet<&str>, id: &str| if ids.contains(id) { THEIRS } else { OURS };
        let mut document = documents[side_in(&taken.regions, FLOW)].clone();
        for of in Of::BOTH {
            let mut table = Table::new(of, documents);
            for row in &mut table.rows {
                let Some(item) = row.sides[OURS].or(row.sides[THEIRS]) else { continue };
                let is_shared_node =
                    of == Of::Nodes && row.sides[OURS].and(row.sides[THEIRS]).is_some();
                let ids = if is_shared_node { &taken.fields } else { &taken.regions };
                row.merged = row.sides[side_in(ids, ends(of, item)[0])].cloned();
            }
            let mut list = table.to_list(&mut Vec::new());
            if taken.orders[of as usize] {
                list = sorted_as(list, of, &documents[THEIRS]);
            }
            if !list.is_empty() || document[of.name()].as_array().is_some() {
                document.insert(of.name(), list);
            }
        }
        let their_ids = self.renames().filter(|(id, _)| taken.regions.contains(id.as_str()));
        let their_ids: Names = their_ids.map(|(id, theirs)| (id.clone(), theirs.clone())).collect();
        relabel_flow(self.vocabulary, &document, &their_ids)
    }
}

/// The nodes that a node or an edge belongs to.
fn ends(of: Of, item: &Value) -> [&str; 2] {
    let keys = if of == Of::Nodes { ["id", "id"] } else { ["from", "to"] };
    keys.map(|key| item[key].as_str().unwrap_or(FLOW))
}

fn own_fields(document: &Object) -> Object {
    document.iter().filter(|(key, _)| !matches!(key.as_str(), "nodes" | "edges")).collect()
}

/// A list in the order that a document has. What that lacks stays behind what it follows.
fn sorted_as(list: Vec<Value>, of: Of, document: &Object) -> Vec<Value> {
    let key = |item: &Value| ends(of, item).map(String::from);
    let places: HashMap<_, _> =
        document[of.name()].elements().iter().map(key).zip(0_usize..).collect();
    let (mut last, mut placed) = (0, Vec::new());
    for item in list {
        last = places.get(&key(&item)).copied().unwrap_or(last);
        placed.push((last, item));
    }
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, item)| item).collect()
}

/// By node, those that are in its region directly.
#[derive(Default)]
struct Links(HashMap<Text, Vec<Text>>);

impl Links {
    fn join(&mut self, one: &str, other: &str) {
        self.0.entry(one.into()).or_default().push(other.into());
        self.0.entry(other.into()).or_default().push(one.into());
    }

    fn into_regions(mut self) -> Vec<Region> {
        let mut starts: Vec<_> = self.0.keys().cloned().collect();
        starts.sort();
        let mut regions = Vec::new();
        for start in starts {
            if !self.0.contains_key(&start) {
                continue;
            }
            let (mut region, mut due) = (Region::default(), vec![start]);
            while let Some(id) = due.pop() {
                due.extend(self.0.remove(&id).into_iter().flatten());
                region.insert(id);
            }
            regions.push(region);
        }
        regions
    }
}
