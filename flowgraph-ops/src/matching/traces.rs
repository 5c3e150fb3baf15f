//! Following nodes that were edited, by what they kept. A *trace* is a word of a field, or an edge,
//! that just one old node and one new node have.

use super::{Candidate, UNSETTLED};
use crate::edge::Ends;
use flowgraph::Value;
use flowgraph::node::is_id;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// What the traces say of an old node.
pub(super) enum Finding<'a> {
    /// It is the new node with this id.
    Renumbered(&'a str),
    /// Another node is as likely to be it as the one that has its id.
    Unclear,
}

/// The traces that lead from one old node to one new node.
#[derive(Clone, Copy, Default)]
struct Traces {
    words: usize,
    edges: usize,
}

impl Traces {
    /// Whether these cast doubt on `own`. Words count first, since any splice moves edges.
    fn rival(self, own: Self) -> bool {
        self.words >= own.words && self.words + self.edges >= own.edges
    }
}

/// The old nodes that cannot be taken for the new nodes with their ids, in file order. Only nodes
/// with the same action are compared.
pub(super) fn follow<'a>(
    old: &[Candidate<'a>],
    new: &[Candidate<'a>],
) -> Vec<(&'a str, Finding<'a>)> {
    let [old_words, new_words] = [old, new].map(|nodes| Vec::from_iter(nodes.iter().map(words)));
    let mut traces = BTreeMap::<_, Traces>::new();
    for pair in sole_owners([&old_words, &new_words]) {
        traces.entry(pair).or_default().words += 1;
    }
    let [old_edges, new_edges] = [old, new].map(|nodes| Vec::from_iter(nodes.iter().map(edges)));
    for pair in sole_owners([&old_edges, &new_edges]) {
        traces.entry(pair).or_default().edges += 1;
    }

    // For each id, the traces that stay with it, and those that lead to or from each other id.
    let mut staying = HashMap::default();
    let mut crossing = HashMap::<_, Vec<Traces>>::default();
    // For each node, those with which it shares a word that is a trace.
    let mut leads_from = vec![Vec::new(); old.len()];
    let mut leads_to = vec![Vec::new(); new.len()];
    for ((from, to), found) in traces {
        if found.words > 0 {
            leads_from[from].push(to);
            leads_to[to].push(from);
        }
        if old[from].id == new[to].id {
            staying.insert(old[from].id, found);
            continue;
        }
        for id in [old[from].id, new[to].id] {
            crossing.entry(id).or_default().push(found);
        }
    }

    let has_rival = |id: &str| {
        let own = staying.get(id).copied().unwrap_or_default();
        crossing.get(id).is_some_and(|all| all.iter().any(|other| other.rival(own)))
    };
    let has_kept_half = |from: usize, to: usize| {
        2 * old_words[from].intersection(&new_words[to]).count() >= old_words[from].len()
    };
    let mut findings = Vec::new();
    for (at, node) in old.iter().enumerate() {
        if !has_rival(node.id) {
            continue;
        }
        if let Some(to) = only_lead(&leads_from[at])
            && only_lead(&leads_to[to]) == Some(at)
        {
            let id = new[to].id;
            // A node that only got a fresh id is for the other rules.
            let is_renumbering = id != node.id && !(node.has_own_id && new[to].has_own_id);
            if is_renumbering && has_rival(id) && is_id(id) && has_kept_half(at, to) {
                findings.push((node.id, Finding::Renumbered(id)));
                continue;
            }
        }
        if !node.has_own_id {
            findings.push((node.id, Finding::Unclear));
        }
    }
    findings
}

fn only_lead(leads: &[usize]) -> Option<usize> {
    leads.first().copied().filter(|_| leads.len() == 1)
}

/// The places of the old node and the new node, for each mark that no other node has.
fn sole_owners(sides: [&[HashSet<u64>]; 2]) -> Vec<(usize, usize)> {
    let [old, new] = sides.map(|nodes| {
        let mut owners = HashMap::default();
        for (at, marks) in nodes.iter().enumerate() {
            for mark in marks {
                owners.entry(*mark).and_modify(|owner| *owner = None).or_insert(Some(at));
            }
        }
        owners
    });
    old.iter().filter_map(|(mark, from)| from.zip(*new.get(mark)?)).collect()
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// A mark for each word and each other value, with its keys and the node's action.
fn words(node: &Candidate<'_>) -> HashSet<u64> {
    fn collect(value: &Value, place: u64, marks: &mut HashSet<u64>) {
        match value {
            Value::Object(members) => {
                for (key, member) in members.iter() {
                    collect(member, hash((place, key)), marks);
                }
            }
            Value::Array(elements) => {
                for element in elements.iter() {
                    collect(element, place, marks);
                }
            }
            Value::String(text) => {
                marks.extend(text.split_whitespace().map(|word| hash((place, word))));
            }
            other => marks.extend([hash((place, other))]),
        }
    }
    let mut marks = HashSet::default();
    collect(&node.body, hash(&node.action), &mut marks);
    marks
}

/// A mark for each edge that leads to a known node, with the node's action.
fn edges(node: &Candidate<'_>) -> HashSet<u64> {
    let action = hash(&node.action);
    let is_known = |ends: &&Ends<'_>| ends.from != UNSETTLED && ends.to != UNSETTLED;
    node.edges.iter().filter(is_known).map(|ends| hash((action, ends))).collect()
}
