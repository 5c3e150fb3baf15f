//! Which old entry of a collection is which new one.

use super::tree::Entry;
use crate::edge::Ends;
use crate::matching::{Matching, by_id};
use flowgraph::{Op, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};
use std::hash::Hash;
use std::rc::Rc;

/// A key, unless it is an element, and a value.
pub(super) type Member = (Option<Text>, Value);

/// Equal, and with keys in the same order.
pub(super) fn identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && identical(a.1, b.1))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| identical(a, b))
        }
        _ => a == b,
    }
}

/// What a batch of ops tells, and two graphs alone would leave to a guess.
pub(super) struct Hints {
    /// The last id of each node that an op renamed or removed.
    last_ids: HashMap<Text, Text>,
    pub(super) moves_fields: bool,
}

impl Hints {
    pub(super) fn of(ops: &[Op]) -> Self {
        let mut last_ids = HashMap::default();
        let mut first_ids = HashMap::default();
        for op in ops.iter().filter(|op| matches!(op.name(), "rename_node" | "remove_node")) {
            let Some(id) = op.as_object()["id"].as_text() else { continue };
            let new_id = op.as_object()["new_id"].as_text();
            // An id that an earlier op took from its node now names a new one.
            let is_old = !last_ids.contains_key(id);
            if let Some(first) = first_ids.remove(id).or_else(|| is_old.then(|| id.clone())) {
                first_ids.extend(new_id.map(|new_id| (new_id.clone(), first.clone())));
                last_ids.insert(first.clone(), new_id.cloned().unwrap_or(first));
            }
        }
        Self { last_ids, moves_fields: ops.iter().any(|op| op.name() == "move_field") }
    }
}

/// The new ids of the renamed nodes of a flow.
#[derive(Default)]
pub(super) struct Renames {
    new_ids: HashMap<Text, Text>,
    taken: HashSet<Text>,
}

impl Renames {
    /// `None` unless `old` looks like a flow.
    pub(super) fn of(
        vocabulary: &Vocabulary,
        old: &Value,
        new: &Value,
        hints: Option<&Hints>,
    ) -> Option<Rc<Self>> {
        old["nodes"].as_array()?;
        let (old, new) = old.as_object().zip(new.as_object())?;
        let mut new_ids: HashMap<_, _> =
            Matching::of(vocabulary, old, new).renamed.into_iter().collect();
        if let Some(hints) = hints {
            let present = by_id(new);
            new_ids.retain(|id, _| !present.contains_key(id.as_str()));
            new_ids.extend(hints.last_ids.clone());
            new_ids.retain(|old, new| old != new);
        }
        Some(Rc::new(Self { taken: new_ids.values().cloned().collect(), new_ids }))
    }

    /// `None` if another node has taken the id.
    fn follow<'a>(&'a self, id: &'a str) -> Option<&'a str> {
        self.new_ids.get(id).map(Text::as_str).or((!self.taken.contains(id)).then_some(id))
    }
}

/// What a collection holds.
#[derive(Clone, Default)]
pub(super) enum Role {
    Nodes(Rc<Renames>),
    Edges(Rc<Renames>),
    #[default]
    Data,
}

impl Role {
    pub(super) fn of(key: Option<&Text>, renames: Option<&Rc<Renames>>) -> Self {
        match (key.map(Text::as_str), renames) {
            (Some("nodes"), Some(renames)) => Self::Nodes(renames.clone()),
            (Some("edges"), Some(renames)) => Self::Edges(renames.clone()),
            _ => Self::Data,
        }
    }

    /// What an edit leaves the same in an element, in the ids of the new graph.
    fn identity(&self, value: &Value, is_old: bool) -> Option<Value> {
        match (self, value["id"].as_str(), Ends::of(value)) {
            (Self::Nodes(renames), Some(id), _) if is_old => Some(renames.follow(id)?.into()),
            (Self::Nodes(_), Some(id), _) => Some(id.into()),
            (Self::Edges(renames), _, Some(ends)) if is_old => {
                let from = renames.follow(ends.from)?;
                Some(Ends { from, to: renames.follow(ends.to)?, ..ends }.to_value())
            }
            (Self::Edges(_), _, Some(ends)) => Some(ends.to_value()),
            _ => Some(value.clone()),
        }
    }

    /// Whether `new`, which is where `old` was, is an edit of it.
    fn is_edit(&self, old: &Entry<'_>, (key, new): &Member, same_length: bool) -> bool {
        let old = &old.node.value;
        let shares = |key: &str| old.get(key).is_some_and(|value| new.get(key) == Some(value));
        match self {
            _ if key.is_some() => {
                old == new || old.members().any(|(key, _)| new.get(key).is_some())
            }
            Self::Nodes(_) if old["id"].as_str().and(new["id"].as_str()).is_some() => false,
            Self::Edges(_) if Ends::of(old).and(Ends::of(new)).is_some() => {
                shares("from") || shares("to")
            }
            _ if old.as_object().is_some() => {
                same_length || old.members().any(|(key, _)| shares(key))
            }
            _ => same_length || old.type_name() == new.type_name(),
        }
    }
}

/// For each of `new`, its place in `old`.
pub(super) fn pair(old: &[Entry<'_>], new: &[Member], role: &Role) -> Vec<Option<usize>> {
    let identity = |key: Option<&Text>, value, is_old| match key {
        Some(key) => Some(Value::from(key.clone())),
        None => role.identity(value, is_old),
    };
    let old_ids: Vec<_> = old.iter().map(|it| identity(it.name(), &it.node.value, true)).collect();
    let new_ids: Vec<_> =
        new.iter().map(|(key, value)| identity(key.as_ref(), value, false)).collect();
    let is_taken = old.iter().map(Entry::is_merge_key).collect();
    let mut pairs = Pairs { places: vec![None; new.len()], is_taken };

    // Where several have one identity, the place and the whole value tell them apart.
    let same_length = old.len() == new.len();
    if same_length {
        for at in (0..new.len()).filter(|at| old_ids[*at] == new_ids[*at]) {
            pairs.join(at, at);
        }
    }
    pairs.by_key(
        |at| Some((old_ids[at].as_ref()?, &old[at].node.value)),
        |at| Some((new_ids[at].as_ref()?, &new[at].1)),
    );
    pairs.by_key(|at| old_ids[at].as_ref(), |at| new_ids[at].as_ref());

    let is_edit = |place: usize, at: usize| {
        old.get(place).is_some_and(|old| role.is_edit(old, &new[at], same_length))
    };
    let mut next = 0;
    for at in 0..new.len() {
        if pairs.places[at].is_none() && is_edit(next, at) {
            pairs.join(next, at);
        }
        next = pairs.places[at].map_or(next, |place| place + 1);
    }
    let mut end = old.len();
    for at in (0..new.len()).rev() {
        if pairs.places[at].is_none() && end > 0 && is_edit(end - 1, at) {
            pairs.join(end - 1, at);
        }
        end = pairs.places[at].unwrap_or(end);
    }
    pairs.places
}

struct Pairs {
    places: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs {
    fn join(&mut self, old: usize, new: usize) {
        if !std::mem::replace(&mut self.is_taken[old], true) {
            self.places[new] = Some(old);
        }
    }

    fn by_key<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> Option<K>,
        new_key: impl Fn(usize) -> Option<K>,
    ) {
        let mut free = HashMap::<_, Vec<_>>::default();
        for at in (0..self.is_taken.len()).rev().filter(|at| !self.is_taken[*at]) {
            free.entry(old_key(at)).or_default().push(at);
        }
        for at in 0..self.places.len() {
            if self.places[at].is_none()
                && let Some(key) = new_key(at)
                && let Some(place) = free.get_mut(&Some(key)).and_then(Vec::pop)
            {
                self.join(place, at);
            }
        }
    }
}
