//! The nodes or the edges of a document while a batch changes them.

use crate::edge::Ends;
use flowgraph::Value;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use std::hash::BuildHasher;

/// Hashes of a node's id, or of the two ids of an edge. Equal keys only suggest equal ids.
type Key = [u32; 2];

/// An index costs about as much as this many scans.
const SCANS_PER_INDEX: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Of {
    Nodes,
    Edges,
}

impl Of {
    pub(crate) const BOTH: [Self; 2] = [Self::Nodes, Self::Edges];

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Nodes { "nodes" } else { "edges" }
    }

    fn key(self, item: &Value) -> Key {
        // These keys come first, so walking the members is quicker than a lookup.
        let member = |field: &str| item.members().find(|(key, _)| *key == field);
        let of = |field| member(field).and_then(|(_, id)| id.as_str()).map_or(0, hash);
        if self == Self::Nodes { [of("id"), 0] } else { [of("from"), of("to")] }
    }
}

fn hash(id: &str) -> u32 {
    FixedState::default().hash_one(id) as u32
}

pub(crate) struct List {
    of: Of,
    items: Vec<Value>,
    /// The keys of the first items. It grows as far as a search goes.
    keys: Vec<Key>,
    /// Where a search for each key may start. It is there only while `keys` is complete.
    starts: Option<HashMap<Key, usize>>,
    scans: usize,
}

impl List {
    pub(super) fn new(of: Of, items: Vec<Value>) -> Self {
        Self { of, items, keys: Vec::new(), starts: None, scans: 0 }
    }

    pub(crate) fn items(&self) -> &[Value] {
        &self.items
    }

    pub(super) fn into_items(self) -> Vec<Value> {
        self.items
    }

    pub(crate) fn node(&mut self, id: &str) -> Option<usize> {
        self.find([hash(id), 0], |node| node["id"] == id)
    }

    pub(crate) fn edge(&mut self, ends: Ends<'_>) -> Option<usize> {
        self.find([hash(ends.from), hash(ends.to)], |edge| Ends::of(edge) == Some(ends))
    }

    /// The edges that name the node, with their places.
    pub(crate) fn touching(&mut self, id: &str) -> Vec<(usize, Value)> {
        self.complete();
        let wanted = hash(id);
        let all = self.keys.iter().zip(&self.items).enumerate();
        all.filter(|(_, (key, edge))| {
            (key[0] == wanted && edge["from"] == id) || (key[1] == wanted && edge["to"] == id)
        })
        .map(|(at, (_, edge))| (at, edge.clone()))
        .collect()
    }

    fn complete(&mut self) {
        let rest = self.items.iter().skip(self.keys.len());
        self.keys.extend(rest.map(|item| self.of.key(item)));
    }

    fn find(&mut self, key: Key, is_it: impl Fn(&Value) -> bool) -> Option<usize> {
        self.scans += 1;
        if self.starts.is_none() && self.scans > SCANS_PER_INDEX {
            self.complete();
            self.starts = Some(self.keys.iter().copied().zip(0..self.keys.len()).rev().collect());
        }
        let start = self.starts.as_ref().map_or(Some(0), |starts| starts.get(&key).copied())?;
        let mut known = self.keys.iter().zip(&self.items).enumerate().skip(start);
        if let Some((at, _)) = known.find(|(_, (other, item))| **other == key && is_it(item)) {
            return Some(at);
        }
        self.items.iter().enumerate().skip(self.keys.len()).find_map(|(at, item)| {
            let other = self.of.key(item);
            self.keys.push(other);
            (other == key && is_it(item)).then_some(at)
        })
    }

    /// Items from `at` on have moved.
    fn shifted(&mut self, at: usize) {
        if at < self.items.len() {
            (self.starts, self.scans) = (None, 0);
        }
    }

    fn note(&mut self, key: Key, at: usize) {
        if let Some(starts) = &mut self.starts {
            starts.entry(key).and_modify(|start| *start = at.min(*start)).or_insert(at);
        }
    }

    /// `at` is at most the length.
    pub(super) fn insert(&mut self, at: usize, item: Value) {
        self.shifted(at);
        if at <= self.keys.len() {
            let key = self.of.key(&item);
            self.keys.insert(at, key);
            self.note(key, at);
        }
        self.items.insert(at, item);
    }

    pub(super) fn remove(&mut self, at: usize) -> Option<Value> {
        self.items.get(at)?;
        if at < self.keys.len() {
            self.keys.remove(at);
        }
        let item = self.items.remove(at);
        self.shifted(at);
        Some(item)
    }

    pub(super) fn update<R>(
        &mut self,
        at: usize,
        change: impl FnOnce(&mut Value) -> R,
    ) -> Option<R> {
        let item = self.items.get_mut(at)?;
        let (result, key) = (change(item), self.of.key(item));
        if let Some(known) = self.keys.get_mut(at) {
            *known = key;
            self.note(key, at);
        }
        Some(result)
    }
}
