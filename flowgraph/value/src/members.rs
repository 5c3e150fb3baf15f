//! The members of an object, in order. Most objects are small: they are searched one by one, and
//! the smallest need no allocation of their own.

use super::{Text, Value};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// The most members that have no index.
const FEW: usize = 8;

#[derive(Default)]
pub(super) struct Members {
    list: SmallVec<[(Text, Value); 2]>,
    index: Option<Box<Index>>,
}

/// The places in the list, by the hashes of their keys.
#[derive(Clone)]
struct Index {
    places: HashTable<usize>,
    hasher: RandomState,
}

impl Index {
    fn add(&mut self, list: &[(Text, Value)], place: usize) {
        let hash = |place: &usize| self.hasher.hash_one(list[*place].0.as_str());
        self.places.insert_unique(hash(&place), place, hash);
    }
}

/// A copy is made in order to change it, so one that is on the heap has room for a member more.
impl Clone for Members {
    fn clone(&self) -> Self {
        let mut list = SmallVec::new();
        if self.list.spilled() {
            list.reserve_exact(self.list.len() + 1);
        }
        self.list.iter().for_each(|member| list.push(member.clone()));
        Self { list, index: self.index.clone() }
    }
}

impl Members {
    #[inline]
    pub(super) fn as_slice(&self) -> &[(Text, Value)] {
        &self.list
    }

    #[inline]
    pub(super) fn reserve(&mut self, more: usize) {
        self.list.reserve_exact(more);
    }

    #[inline]
    pub(super) fn find(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.list.iter().position(|(own, _)| is_same(own, key)),
            Some(index) => self.look_up(index, key),
        }
    }

    fn look_up(&self, index: &Index, key: &str) -> Option<usize> {
        index.places.find(index.hasher.hash_one(key), |place| self.list[*place].0 == key).copied()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.find(key).map(|place| &mut self.list[place].1)
    }

    #[inline]
    pub(super) fn insert(&mut self, key: Text, value: Value) -> Option<Value> {
        if let Some(known) = self.get_mut(&key) {
            return Some(std::mem::replace(known, value));
        }
        self.list.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.list, self.list.len() - 1),
            None if self.list.len() > FEW => self.build_index(),
            None => {}
        }
        None
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Value> {
        let place = self.find(key)?;
        if let Some(Index { places, hasher }) = self.index.as_deref_mut() {
            places.find_entry(hasher.hash_one(key), |other| *other == place).ok()?.remove();
            if place + 1 < self.list.len() {
                places.iter_mut().filter(|other| **other > place).for_each(|other| *other -= 1);
            }
        }
        Some(self.list.remove(place).1)
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&Text, &Value) -> bool) {
        let before = self.list.len();
        self.list.retain(|(key, value)| keep(key, value));
        if self.list.len() < before {
            self.build_index();
        }
    }

    fn build_index(&mut self) {
        self.index = (self.list.len() > FEW).then(|| {
            let places = HashTable::with_capacity(self.list.capacity());
            let mut index = Index { places, hasher: RandomState::default() };
            (0..self.list.len()).for_each(|place| index.add(&self.list, place));
            Box::new(index)
        });
    }
}

/// Keys are short and mostly differ at once, so this spares most calls of `memcmp`.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len() && if a.len() <= 8 { a.iter().zip(b).all(|(a, b)| a == b) } else { a == b }
}
