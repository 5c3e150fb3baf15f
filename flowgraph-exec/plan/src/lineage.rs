//! Which item of each referenced node an item descends from.
//!
//! A lineage is a persistent tree from slots to marks. A mark holds a value and no further lineage,
//! so a later pass replaces it and a long loop holds flat memory. Above the tree, a lineage can have
//! the dedup keys of the items that it comes from.

use crate::LINEAGE_BITS;
use flowgraph::{Text, Value};
use std::cmp::Ordering;
use std::sync::Arc;

const WIDTH: usize = 1 << LINEAGE_BITS;
const GATHERED: usize = 100;

/// A pass of a loop, and the passes that it runs in.
pub struct PassPath {
    /// The pass that its loop runs in.
    pub outer: Option<Arc<PassPath>>,
    /// The id of its loop.
    pub head: Text,
    /// Its number, from 0.
    pub number: usize,
    /// Whether a later pass supersedes this one, as in a `loop` and not in a `for_each`.
    pub superseded: bool,
}

/// The innermost pass, or `None` outside all loops.
pub type Passes = Option<Arc<PassPath>>;

/// The passes from the outermost in.
pub fn outside_in(passes: &Passes) -> Vec<&Arc<PassPath>> {
    let mut all: Vec<_> =
        std::iter::successors(passes.as_ref(), |pass| pass.outer.as_ref()).collect();
    all.reverse();
    all
}

/// The ancestors of one item. Clones are cheap.
#[derive(Clone, Default)]
pub struct Lineage(pub Option<Arc<Tree>>);

/// A part of a lineage. Two marks are of the same ancestor only if they are one allocation.
pub enum Tree {
    /// One ancestor with its place in its list, or with `None` several, and the passes that they
    /// came from.
    Mark(Option<(Value, usize)>, Passes),
    /// As a mark, but of several ancestors it keeps the first hundred.
    Set(Vec<Value>, Passes),
    /// By some bits of the slot.
    Branch([Lineage; WIDTH]),
    /// Only ever the root.
    Claimed(Keys, Lineage),
}

/// Dedup keys that the run has claimed, by their numbers in its ledger.
pub type Keys = Arc<[usize]>;

/// All keys of these sets, if there is any.
pub fn union(mut sets: Vec<&Keys>) -> Option<Keys> {
    sets.sort_unstable_by_key(|keys| keys.as_ptr());
    sets.dedup_by_key(|keys| keys.as_ptr());
    if sets.len() < 2 {
        return sets.pop().cloned();
    }
    let mut all: Vec<_> = sets.iter().flat_map(|keys| keys.iter().copied()).collect();
    all.sort_unstable();
    all.dedup();
    Some(all.into())
}

/// Which of a node's items an item descends from.
pub enum Ancestor<'a> {
    /// None of them.
    None,
    /// Only this one.
    One(&'a Value),
    /// More than one.
    Several,
}

fn child(slot: u32, height: u32) -> usize {
    (slot >> (LINEAGE_BITS * (height - 1))) as usize % WIDTH
}

impl Lineage {
    fn of(tree: Tree) -> Self {
        Self(Some(Arc::new(tree)))
    }

    fn leaf(&self, slot: u32, height: u32) -> Option<&Tree> {
        match self.0.as_deref()? {
            Tree::Branch(children) => children[child(slot, height)].leaf(slot, height - 1),
            Tree::Claimed(_, marks) => marks.leaf(slot, height),
            leaf => Some(leaf),
        }
    }

    #[inline]
    fn parts(&self) -> (Option<&Keys>, &Self) {
        match self.0.as_deref() {
            Some(Tree::Claimed(keys, marks)) => (Some(keys), marks),
            _ => (None, self),
        }
    }

    /// The dedup keys of the items that it comes from.
    #[inline]
    pub fn keys(&self) -> Option<&Keys> {
        self.parts().0
    }

    /// The same marks with these keys in place of its own.
    #[inline]
    pub fn with_keys(&self, keys: Option<Keys>) -> Self {
        let marks = self.parts().1.clone();
        match keys {
            Some(keys) => Self::of(Tree::Claimed(keys, marks)),
            None => marks,
        }
    }

    /// The ancestor in a slot of a tree of this height.
    #[inline]
    pub fn get(&self, slot: u32, height: u32) -> Ancestor<'_> {
        match self.leaf(slot, height) {
            Some(Tree::Mark(Some((value, _)), _)) => Ancestor::One(value),
            Some(Tree::Mark(None, _)) => Ancestor::Several,
            _ => Ancestor::None,
        }
    }

    /// The place that the one ancestor had in its list.
    #[inline]
    pub fn place(&self, slot: u32, height: u32) -> Option<usize> {
        match self.leaf(slot, height)? {
            Tree::Mark(Some((_, place)), _) => Some(*place),
            _ => None,
        }
    }

    /// The values that a slot has gathered.
    pub fn gathered(&self, slot: u32, height: u32) -> &[Value] {
        if let Some(Tree::Set(values, _)) = self.leaf(slot, height) { values } else { &[] }
    }

    /// The same with `value` as the ancestor in a slot.
    #[inline]
    pub fn marked(&self, slot: u32, height: u32, value: &Value, passes: &Passes) -> Self {
        self.marked_at(0, slot, height, value, passes)
    }

    /// As [`Self::marked`], for the item at this place of its list.
    #[inline]
    pub fn marked_at(
        &self,
        place: usize,
        slot: u32,
        height: u32,
        value: &Value,
        passes: &Passes,
    ) -> Self {
        self.with_leaf(slot, height, Tree::Mark(Some((value.clone(), place)), passes.clone()))
    }

    /// The same with `value` in a slot that gathers the values of several ancestors.
    pub fn gathering(&self, slot: u32, height: u32, value: Value, passes: &Passes) -> Self {
        self.with_leaf(slot, height, Tree::Set(vec![value], passes.clone()))
    }

    fn with_leaf(&self, slot: u32, height: u32, leaf: Tree) -> Self {
        if let (Some(keys), marks) = self.parts() {
            return Self::of(Tree::Claimed(keys.clone(), marks.with_leaf(slot, height, leaf)));
        } else if height == 0 {
            return Self::of(leaf);
        }
        let mut children = match self.0.as_deref() {
            Some(Tree::Branch(children)) => children.clone(),
            _ => Default::default(),
        };
        let below = &mut children[child(slot, height)];
        *below = below.with_leaf(slot, height - 1, leaf);
        Self::of(Tree::Branch(children))
    }

    #[inline]
    fn same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// The lineage of an item that is made from all of these.
    pub fn joint<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut joint = Self::default();
        let mut sets = Vec::new();
        for (keys, marks) in all.into_iter().map(Self::parts) {
            joint = joint.with(marks);
            if let Some(keys) = keys {
                sets.push(keys);
            }
        }
        if sets.is_empty() { joint } else { joint.with_keys(union(sets)) }
    }

    fn with(self, other: &Self) -> Self {
        match (self.0.as_deref(), other.0.as_deref()) {
            (None, _) => other.clone(),
            _ if self.same(other) => self,
            (Some(Tree::Branch(ours)), Some(Tree::Branch(theirs))) => {
                let both: [_; WIDTH] = std::array::from_fn(|at| ours[at].clone().with(&theirs[at]));
                let unchanged = both.iter().zip(ours).all(|(new, old)| new.same(old));
                if unchanged { self } else { Self::of(Tree::Branch(both)) }
            }
            (Some(Tree::Mark(_, ours)), Some(Tree::Mark(_, theirs))) => match later(ours, theirs) {
                Ok(Ordering::Less) => other.clone(),
                Ok(_) => self,
                Err(shared) => Self::of(Tree::Mark(None, shared)),
            },
            (Some(Tree::Set(all, ours)), Some(Tree::Set(more, theirs))) => {
                match later(ours, theirs) {
                    Ok(Ordering::Less) => other.clone(),
                    Err(shared) if all.len() < GATHERED => {
                        let new = more.iter().filter(|value| !all.contains(value));
                        Self::of(Tree::Set(
                            all.iter().chain(new).take(GATHERED).cloned().collect(),
                            shared,
                        ))
                    }
                    _ => self,
                }
            }
            _ => self,
        }
    }
}

/// Orders two marks of one node by the pass of a `loop`, or else gives the passes that they share.
fn later(ours: &Passes, theirs: &Passes) -> Result<Ordering, Passes> {
    let mut shared = None;
    for (ours, theirs) in outside_in(ours).into_iter().zip(outside_in(theirs)) {
        match ours.number.cmp(&theirs.number) {
            Ordering::Equal => shared = Some(ours.clone()),
            order if ours.superseded => return Ok(order),
            _ => break,
        }
    }
    Err(shared)
}
