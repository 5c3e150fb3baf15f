//! The entries that a collection will have, each with the old text that it is written from.

use super::pairing::{Hints, Member, Renames, Role, pair};
use super::tree::{Entry, Node, Shape, Tree, comments_in};
use crate::diff::order::staying;
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

/// The spellings of numbers, for a value that is written anew though it has not changed.
pub(super) type Numbers<'a> = Rc<HashMap<Value, &'a str>>;

/// An entry of the new text.
#[derive(Default)]
pub(super) struct Item<'a> {
    pub(super) key: Option<Text>,
    pub(super) value: Value,
    /// The entry that it is written from. It may come from elsewhere, or from the other file.
    pub(super) entry: Option<&'a Entry<'a>>,
    /// Where `entry` is in this collection, if it is.
    pub(super) place: Option<usize>,
    /// The same entry in the other file, unless that is `entry`.
    pub(super) twin: Option<&'a Entry<'a>>,
    /// The lines that set it apart from the entry before.
    pub(super) gaps: Vec<&'a str>,
    /// Comments that have no other place, and go above it.
    pub(super) comments: Vec<&'a str>,
    pub(super) remark: &'a str,
    pub(super) numbers: Numbers<'a>,
    /// What the value holds, seen from `entry` and from `twin`.
    roles: [Role; 2],
}

impl<'a> Item<'a> {
    pub(super) fn of(value: Value) -> Self {
        Self { value, ..Self::default() }
    }

    /// Whether the value has no members or elements.
    pub(super) fn is_empty(&self) -> bool {
        self.value.elements().is_empty() && self.value.members().next().is_none()
    }

    pub(super) fn node(&self) -> Option<&'a Node<'a>> {
        self.entry.map(|entry| &*entry.node)
    }

    pub(super) fn spell_numbers_as(&mut self, node: &Node<'a>) {
        self.numbers = numbers_of(node);
    }
}

pub(super) struct Plan<'a> {
    pub(super) items: Vec<Item<'a>>,
    /// The comments that stood apart after the last entry that stays.
    pub(super) last_gaps: Vec<&'a str>,
}

pub(super) struct Planner<'a> {
    vocabulary: &'a Vocabulary,
    root: &'a Node<'a>,
    hints: Option<Hints>,
    /// The comments that were added in the other file, and are to be taken over.
    added: HashSet<&'a str>,
    /// What each anchor stands for in the text so far.
    pub(super) anchors: HashMap<&'a str, Value>,
    /// The entries that have no place in their collections.
    dropped: Vec<&'a Entry<'a>>,
    /// The values that had no entry.
    unplaced: Vec<Value>,
    /// The entries that an earlier pass dropped, which may be wanted elsewhere.
    movable: HashMap<&'a Value, Vec<&'a Entry<'a>>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        vocabulary: &'a Vocabulary,
        tree: &'a Tree<'a>,
        hints: Option<Hints>,
        added: &[&'a str],
    ) -> Self {
        Self {
            vocabulary,
            root: &tree.root,
            hints,
            added: added.iter().copied().collect(),
            anchors: HashMap::default(),
            dropped: Vec::new(),
            unplaced: Vec::new(),
            movable: HashMap::default(),
        }
    }

    /// Prepares a second pass, and tells whether a value has moved so that one is needed.
    pub(super) fn find_moves(&mut self) -> bool {
        self.anchors.clear();
        for entry in self.dropped.drain(..).rev() {
            self.movable.entry(&entry.node.value).or_default().push(entry);
        }
        self.unplaced.iter().any(|value| self.movable.contains_key(value))
    }

    /// Those of `theirs` that are new, unless `ours` has them in the same place.
    pub(super) fn added(
        &self,
        theirs: impl IntoIterator<Item = &'a str>,
        ours: impl IntoIterator<Item = &'a str>,
    ) -> Vec<&'a str> {
        let ours: HashSet<_> = ours.into_iter().collect();
        theirs.into_iter().filter(|it| self.added.contains(it) && !ours.contains(it)).collect()
    }

    /// Plans the value of `parent`, which is written as `node` here and as `twin` in the other file.
    pub(super) fn plan(
        &mut self,
        parent: &Item<'a>,
        [node, twin]: [Option<&'a Node<'a>>; 2],
    ) -> Plan<'a> {
        let value = &parent.value;
        let [own, others] = [node, twin].map(|node| {
            node.and_then(|node| node.collection_for(value)).map_or(&[][..], |it| &it.entries)
        });
        let merge_key = own.iter().position(Entry::is_merge_key);
        let merged = merge_key.and_then(|at| self.merged(&own[at].node, &own[..at], value));
        let members = members(value, own, merged.as_ref().map(|(_, inherited)| inherited));

        let is_root = node.is_some_and(|node| std::ptr::eq(node, self.root));
        let hints = self.hints.as_ref().filter(|_| is_root);
        let renames = [(node, hints), (twin, None)]
            .map(|(node, hints)| Renames::of(self.vocabulary, &node?.value, value, hints));
        let numbers = merge_key.map_or(parent.numbers.clone(), |at| numbers_of(&own[at].node));
        let places = pair(own, &members, &parent.roles[0]);
        let twins = pair(others, &members, &parent.roles[1]);
        let mut items = Vec::new();
        for ((key, value), (place, twin)) in members.into_iter().zip(places.into_iter().zip(twins))
        {
            let roles = renames.each_ref().map(|renames| Role::of(key.as_ref(), renames.as_ref()));
            let entry = place.map(|place| &own[place]);
            let twin = twin.map(|place| &others[place]);
            let numbers = numbers.clone();
            items.push(self.complete(Item {
                key,
                value,
                entry,
                place,
                twin,
                roles,
                numbers,
                ..Item::default()
            }));
        }

        match (merge_key, merged) {
            (Some(at), Some((value, _))) => {
                let before =
                    items.iter().rposition(|item| item.place.is_some_and(|place| place < at));
                let entry = Some(&own[at]);
                let item = Item {
                    key: own[at].name().cloned(),
                    value,
                    entry,
                    place: Some(at),
                    remark: own[at].remark,
                    ..Item::default()
                };
                items.insert(before.map_or(0, |before| before + 1), item);
            }
            (Some(at), None) => {
                if let Some(first) = items.first_mut() {
                    first.comments.extend(own[at].all_comments());
                }
            }
            (None, _) => {}
        }
        let kept: HashSet<_> = items.iter().filter_map(|item| item.place).collect();
        self.dropped.extend((0..own.len()).filter(|at| !kept.contains(at)).map(|at| &own[at]));
        let last_gaps = place_gaps(own, &mut items);
        Plan { items, last_gaps }
    }

    /// Finds an entry for an item that has none in its collection, and takes over its twin's comments.
    fn complete(&mut self, mut item: Item<'a>) -> Item<'a> {
        let is_vacant = |node: &Node<'_>| {
            let is_empty = node.value.as_object().is_some_and(Object::is_empty);
            (node.value.is_null() || is_empty) && node.value != item.value
        };
        if item.node().is_none_or(is_vacant) {
            self.unplaced.push(item.value.clone());
            if let Some(moved) = self.moved(&item) {
                item.comments.extend(item.entry.iter().flat_map(|entry| entry.own_comments()));
                item.entry = Some(moved);
                item.place = None;
            }
        }
        if let Some(twin) = item.twin {
            let gap = item.entry.map_or("", |entry| entry.lead.gap);
            item.comments.extend(self.added(comments_in(twin.lead.gap), comments_in(gap)));
            if item.entry.is_none() {
                item.entry = item.twin.take();
                item.roles.swap(0, 1);
            }
        }
        item.remark = item.entry.map_or("", |entry| entry.remark);
        if let Some(twin) = item.twin {
            let ours = item.entry.into_iter().flat_map(Entry::own_comments);
            let mut added = self.added(twin.own_comments(), ours);
            let remark = added.iter().rposition(|comment| *comment == twin.remark.trim());
            if let Some(at) = remark.filter(|_| !item.remark.contains('#')) {
                added.remove(at);
                item.remark = twin.remark;
            }
            item.comments.extend(added);
            if twin.node.collection().is_none() {
                item.spell_numbers_as(&twin.node);
            }
        }
        item
    }

    /// The entry that had this value elsewhere. A scalar under another key may be equal by chance.
    fn moved(&mut self, item: &Item<'a>) -> Option<&'a Entry<'a>> {
        let is_told = self.hints.as_ref().map(|hints| hints.moves_fields);
        let is_likely = |entry: &mut &Entry<'_>| {
            let same_key = item.key.is_some() && entry.name() == item.key.as_ref();
            is_told == Some(true) || same_key || !entry.node.entries().is_empty()
        };
        self.movable.get_mut(&item.value)?.pop_if(is_likely)
    }

    /// The value of a merge key by now, and the members that it brings. `None` if it cannot stay.
    fn merged(
        &self,
        node: &Node<'a>,
        before: &[Entry<'a>],
        mapping: &Value,
    ) -> Option<(Value, Object)> {
        let source = |node: &Node<'a>| match &node.shape {
            Shape::Alias { name, .. } => {
                // An anchor in this very mapping is not written yet.
                let sibling = before.iter().rfind(|entry| entry.node.anchor == Some(name));
                let value = sibling.and_then(|entry| mapping.get(entry.name()?));
                value.or_else(|| self.anchors.get(name))?.as_object().cloned()
            }
            _ => {
                let entries = node.entries().iter().filter(|entry| !entry.is_merge_key());
                entries
                    .map(|entry| Some((entry.name()?.clone(), entry.node.value.clone())))
                    .collect()
            }
        };
        let list = node.collection().filter(|collection| !collection.is_mapping);
        let sources: Vec<Object> = match list {
            Some(list) => {
                list.entries.iter().map(|entry| source(&entry.node)).collect::<Option<_>>()?
            }
            None => vec![source(node)?],
        };
        let inherited: Object = sources.iter().rev().flat_map(Object::iter).collect();
        let mut values = sources.into_iter().map(Value::from);
        let value = if list.is_some() { values.collect() } else { values.next()? };
        let fits = inherited.keys().all(|key| mapping.get(key).is_some());
        fits.then_some((value, inherited))
    }
}

/// The members that must be written out.
fn members(value: &Value, own: &[Entry<'_>], inherited: Option<&Object>) -> Vec<Member> {
    let written: HashSet<_> =
        own.iter().filter(|_| inherited.is_some()).filter_map(Entry::name).collect();
    let members = value.members().filter(|(key, value)| {
        written.contains(key)
            || inherited.is_none_or(|inherited| inherited.get(key) != Some(*value))
    });
    let members = members.map(|(key, value)| (Some(key.clone()), value.clone()));
    members.chain(value.elements().iter().map(|value| (None, value.clone()))).collect()
}

/// Blank lines, and the comments that they set apart, stay where they are when entries come and go.
/// Gives the gaps that are left for the end.
fn place_gaps<'a>(own: &[Entry<'a>], items: &mut [Item<'a>]) -> Vec<&'a str> {
    let gaps: Vec<_> = own.iter().map(|entry| entry.lead.gap).collect();
    let has_comment = |gap: &&str| gap.contains('#');
    let Some((first, later)) = gaps.split_first() else { return Vec::new() };
    let is_spaced = later.iter().all(|gap| !gap.is_empty());
    let blank_line = later.last().and_then(|gap| gap.split_inclusive('\n').next_back());

    let old: Vec<_> = (0..own.len()).map(Some).collect();
    let new: Vec<_> = items.iter().map(|item| item.place).collect();
    let mut next = usize::from(!items.is_empty());
    for (at, (item, stays)) in items.iter_mut().zip(staying(&old, &new)).enumerate() {
        let passed = stays.and_then(|place| gaps.get(next..=place)).unwrap_or_default();
        next += passed.len();
        item.gaps = passed.iter().copied().filter(has_comment).collect();
        if at == 0 {
            item.gaps.insert(0, first);
        } else if passed.is_empty() {
            let is_section = item.key.is_none() || (item.place.is_none() && !item.is_empty());
            item.gaps.extend(blank_line.filter(|_| is_spaced && is_section));
        } else if item.gaps.is_empty() {
            item.gaps.extend(passed.iter().rev().find(|gap| !gap.is_empty()));
        }
    }
    gaps[next..].iter().copied().filter(has_comment).collect()
}

fn numbers_of<'a>(node: &Node<'a>) -> Numbers<'a> {
    let mut numbers = HashMap::default();
    let mut nodes = vec![node];
    while let Some(node) = nodes.pop() {
        match (&node.shape, &node.value) {
            (Shape::Inline(text), Value::Number(_)) if !node.properties.contains('!') => {
                numbers.insert(node.value.clone(), *text);
            }
            (Shape::Alias { target, .. }, _) => nodes.push(target),
            _ => nodes.extend(node.entries().iter().map(|entry| &*entry.node)),
        }
    }
    Rc::new(numbers)
}
