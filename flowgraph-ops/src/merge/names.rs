//! Giving each node the same id on all three sides, before anything else is compared.

use super::{BASE, Conflict, OURS, THEIRS, Three};
use crate::matching::{ById, Matching, by_id};
use crate::references::relabel_flow;
use flowgraph::node::Path;
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};

pub(super) type Names = HashMap<Text, Text>;

pub(super) struct Settled {
    pub(super) documents: Three<Object>,
    /// The old id of each node that our side renamed, by its new one.
    pub(super) old_ids: Names,
    /// Nodes whose ids other nodes get: each one's id, by the stand-in that it has in `documents`.
    pub(super) set_aside: Names,
}

/// One node, of any side.
struct Identity {
    /// Its id on each side that has it.
    ids: Three<Option<Text>>,
    /// Its id in the merge.
    id: Text,
}

impl Identity {
    /// Whether it is in the merge unless there is a conflict over it. Our rename is such a conflict.
    fn stays(&self) -> bool {
        match &self.ids {
            [Some(_), None, _] => false,
            [Some(base), Some(ours), None] => base != ours,
            _ => true,
        }
    }

    fn follows_their_rename(&self) -> bool {
        self.ids[OURS].as_ref().is_some_and(|ours| *ours != self.id)
    }

    fn is_only_theirs(&self) -> bool {
        matches!(self.ids, [None, None, _])
    }

    fn rename_conflict(&self) -> Conflict {
        let ids = self.ids.clone().map(|id| id.map(Value::from));
        Conflict::new(self.ids[OURS].as_ref(), &Path::of("id"), ids.each_ref().map(Option::as_ref))
    }
}

pub(super) fn settle(
    vocabulary: &Vocabulary,
    documents: Three<&Object>,
    conflicts: &mut Vec<Conflict>,
) -> Settled {
    let nodes = documents.map(by_id);
    let node = |side: usize, id: &Text| nodes[side].get(id.as_str()).copied().flatten();
    let mut identities = identities(vocabulary, documents, &nodes);
    let mut old_ids = Names::default();
    for identity in &mut identities {
        match &identity.ids {
            [Some(base), Some(ours), theirs] if ours != base => {
                old_ids.insert(ours.clone(), base.clone());
                if theirs.as_ref().is_some_and(|theirs| theirs != base && theirs != ours) {
                    conflicts.push(identity.rename_conflict());
                }
            }
            [Some(_), Some(_), Some(theirs)] => identity.id = theirs.clone(),
            [Some(base), None, Some(theirs)] if theirs != base => {
                let values = [node(BASE, base), None, node(THEIRS, theirs)];
                conflicts.push(Conflict::new(Some(base), &Path::default(), values));
            }
            _ => {}
        }
    }
    refuse_renames_to_used_ids(&mut identities, conflicts);

    // Of several nodes that want one id, the first in this order has it.
    identities.sort_by_key(|identity| (!identity.stays(), identity.is_only_theirs()));
    let mut holders = HashMap::<Text, Option<Text>>::default();
    let mut set_aside = Names::default();
    let mut names: Three<Names> = Default::default();
    for identity in &identities {
        let mut id = identity.id.clone();
        if let Some(holder) = holders.get(&id) {
            if identity.is_only_theirs() {
                let ours = holder.as_ref().and_then(|holder| node(OURS, holder));
                conflicts.push(Conflict::new(
                    Some(&id),
                    &Path::default(),
                    [None, ours, node(THEIRS, &id)],
                ));
            }
            while nodes.iter().any(|side| side.contains_key(id.as_str()))
                || set_aside.contains_key(&id)
            {
                id = format!("{id}_other").into();
            }
            set_aside.insert(id.clone(), identity.id.clone());
        } else {
            holders.insert(id.clone(), identity.ids[OURS].clone());
        }
        for (side, names) in names.iter_mut().enumerate() {
            // A side that removed the node may still read it, unless its id is another node's there.
            let stale =
                identity.ids[BASE].as_ref().filter(|id| !nodes[side].contains_key(id.as_str()));
            if let Some(own) = identity.ids[side].as_ref().or(stale).filter(|own| **own != id) {
                names.insert(own.clone(), id.clone());
            }
        }
    }
    let documents =
        [BASE, OURS, THEIRS].map(|side| relabel_flow(vocabulary, documents[side], &names[side]));
    Settled { documents, old_ids, set_aside }
}

/// All nodes, each with our id for it if we have one. Nodes that both sides added under one id are one.
fn identities(
    vocabulary: &Vocabulary,
    documents: Three<&Object>,
    nodes: &Three<ById<'_>>,
) -> Vec<Identity> {
    let ids = |side: usize| {
        let mut seen = HashSet::default();
        let all = documents[side]["nodes"].elements().iter();
        all.filter_map(|node| node["id"].as_text()).filter(move |id| seen.insert(*id))
    };
    let matchings =
        [OURS, THEIRS].map(|side| Matching::of(vocabulary, documents[BASE], documents[side]));
    let [our_fates, their_fates] = matchings.each_ref().map(Matching::fates);
    let mut identities = Vec::new();
    let mut known: Three<HashSet<&Text>> = Default::default();
    for id in ids(BASE) {
        let [ours, theirs] = [(OURS, &our_fates), (THEIRS, &their_fates)].map(|(side, fates)| {
            let kept = nodes[side].contains_key(id.as_str()).then_some(id);
            fates.get(id.as_str()).copied().unwrap_or(kept)
        });
        known[OURS].extend(ours);
        known[THEIRS].extend(theirs);
        let ids = [Some(id.clone()), ours.cloned(), theirs.cloned()];
        identities.push(Identity { ids, id: ours.unwrap_or(id).clone() });
    }
    let is_new =
        |side: usize, id: &Text| nodes[side].contains_key(id.as_str()) && !known[side].contains(id);
    for id in ids(OURS).filter(|id| is_new(OURS, id)) {
        let theirs = is_new(THEIRS, id).then(|| id.clone());
        identities.push(Identity { ids: [None, Some(id.clone()), theirs], id: id.clone() });
    }
    for id in ids(THEIRS).filter(|id| is_new(THEIRS, id) && !is_new(OURS, id)) {
        identities.push(Identity { ids: [None, None, Some(id.clone())], id: id.clone() });
    }
    identities
}

/// A node keeps our id if their new one is that of another node of ours. In a renumbering, the node
/// that was to get this id then keeps its own too, and so on.
fn refuse_renames_to_used_ids(identities: &mut [Identity], conflicts: &mut Vec<Conflict>) {
    let mut wanted = HashMap::default();
    let mut used = Vec::new();
    for (at, identity) in identities.iter().enumerate() {
        if identity.follows_their_rename() {
            wanted.insert(identity.id.clone(), at);
        } else if identity.stays() && !identity.is_only_theirs() {
            used.push(identity.id.clone());
        }
    }
    for id in used {
        let mut next = wanted.remove(&id);
        if let Some(at) = next {
            conflicts.push(identities[at].rename_conflict());
        }
        while let Some(at) = next {
            let identity = &mut identities[at];
            if let Some(ours) = &identity.ids[OURS] {
                identity.id = ours.clone();
            }
            next = wanted.remove(&identity.id);
        }
    }
}
