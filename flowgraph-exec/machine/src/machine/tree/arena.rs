//! A table whose keys go stale when their value is removed. Unlike a `SlotMap` it has no spare
//! slots at first: most tables of most runs hold one value, and a host has many runs.

use crate::saved::{LazyList, Saved, Sink, Source};
use slotmap::{Key, KeyData};
use std::marker::PhantomData;

pub(crate) struct Arena<K, V> {
    slots: LazyList<Slot<V>>,
    /// The slot that was freed last, or `NONE`.
    free: u32,
    len: u32,
    /// That of a new slot. It is higher than any that a slot which is gone has had.
    first_version: u32,
    keys: PhantomData<K>,
}

const NONE: u32 = u32::MAX;
/// A table with more slots gives them up once it is empty.
const MANY: usize = 256;
/// A table with fewer values is saved without its free slots, and is not lazy.
const LEAST_FOR_PAGES: u32 = 64;

struct Slot<V> {
    /// Odd, as `KeyData` has it.
    version: u32,
    next_free: u32,
    value: Option<V>,
}

impl<K, V> Default for Arena<K, V> {
    fn default() -> Self {
        Self { slots: LazyList::default(), free: NONE, len: 0, first_version: 1, keys: PhantomData }
    }
}

/// Keys count places from 1, because a `SecondaryMap` never clears what it has at 0.
fn parts(key: impl Key) -> (usize, u32) {
    let bits = key.data().as_ffi();
    ((bits as u32).wrapping_sub(1) as usize, (bits >> 32) as u32)
}

impl<K: Key, V: Saved> Arena<K, V> {
    #[inline]
    pub(crate) fn insert(&mut self, value: V) -> K {
        self.insert_with(|| value)
    }

    /// Builds a value in its slot, which is cheaper than moving a large one in.
    #[inline]
    pub(crate) fn insert_with(&mut self, build: impl FnOnce() -> V) -> K {
        if self.len == 0 && self.slots.len() > MANY {
            *self = Self { first_version: self.unused_version(), ..Self::default() };
        }
        if self.free == NONE {
            self.free = self.slots.len() as u32;
            let end = self.slots.end();
            end.reserve_exact(usize::from(end.is_empty()));
            end.push(Slot { version: self.first_version, next_free: NONE, value: None });
        }
        let (place, slot) = (self.free, &mut self.slots[self.free as usize]);
        (self.free, self.len) = (slot.next_free, self.len + 1);
        slot.value.get_or_insert_with(build);
        KeyData::from_ffi(u64::from(slot.version) << 32 | u64::from(place + 1)).into()
    }

    /// One that no key has had.
    #[cold]
    fn unused_version(&self) -> u32 {
        let next = self.slots.iter().map(|slot| slot.version.wrapping_add(2));
        next.fold(self.first_version, u32::max)
    }

    pub(crate) fn remove(&mut self, key: K) -> Option<V> {
        self.vacate(key)?.take()
    }

    /// Drops a value where it is, which is cheaper than moving a large one out.
    pub(crate) fn discard(&mut self, key: K) {
        self.vacate(key).into_iter().for_each(|value| *value = None);
    }

    fn vacate(&mut self, key: K) -> Option<&mut Option<V>> {
        let (place, version) = parts(key);
        let slot = self.slots.get_mut(place).filter(|slot| slot.version == version)?;
        (slot.version, self.len) = (version.wrapping_add(2), self.len - 1);
        slot.next_free = std::mem::replace(&mut self.free, place as u32);
        Some(&mut slot.value)
    }

    #[inline]
    pub(crate) fn get(&self, key: K) -> Option<&V> {
        let (place, version) = parts(key);
        self.slots.get(place).filter(|slot| slot.version == version)?.value.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let (place, version) = parts(key);
        self.slots.get_mut(place).filter(|slot| slot.version == version)?.value.as_mut()
    }

    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    pub(crate) fn contains_key(&self, key: K) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.slots.iter().zip(1..).filter_map(|(slot, place)| {
            Some((
                KeyData::from_ffi(u64::from(slot.version) << 32 | place).into(),
                slot.value.as_ref()?,
            ))
        })
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().filter_map(|slot| slot.value.as_ref())
    }
}

impl<V: Saved> Saved for Slot<V> {
    fn save(&self, sink: &mut impl Sink) {
        self.version.save(sink);
        self.value.save(sink);
        if self.value.is_none() {
            self.next_free.save(sink);
        }
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        let (version, value): (_, Option<V>) = source.load()?;
        let next_free = if value.is_none() { source.load()? } else { NONE };
        Some(Self { version, next_free, value })
    }
}

/// A loaded table may give out other keys than the saved one would have, but none that has been stale.
impl<K: Key, V: Saved> Saved for Arena<K, V> {
    fn save(&self, sink: &mut impl Sink) {
        self.len.save(sink);
        if self.len >= LEAST_FOR_PAGES {
            (self.first_version, self.free).save(sink);
            return self.slots.save(sink);
        }
        self.unused_version().save(sink);
        sink.room(self.slots.len() * size_of::<Slot<V>>());
        for (place, slot) in self.slots.iter().enumerate() {
            if slot.value.is_some() {
                place.save(sink);
                slot.save(sink);
            }
        }
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        let (len, first_version) = source.load()?;
        let mut arena = Self { first_version, len, ..Self::default() };
        if len >= LEAST_FOR_PAGES {
            (arena.free, arena.slots) = source.load()?;
            return Some(arena);
        }
        let slots = arena.slots.end();
        for _ in 0..len {
            for unused in slots.len() as u32..source.load()? {
                let next_free = std::mem::replace(&mut arena.free, unused);
                slots.push(Slot { version: first_version, next_free, value: None });
            }
            slots.push(source.load()?);
        }
        Some(arena)
    }
}

const STALE: &str = "the machine indexes only with keys whose values are there";

#[expect(clippy::expect_used, reason = "as a slice does")]
impl<K: Key, V: Saved> std::ops::Index<K> for Arena<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.get(key).expect(STALE)
    }
}

#[expect(clippy::expect_used, reason = "as a slice does")]
impl<K: Key, V: Saved> std::ops::IndexMut<K> for Arena<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        self.get_mut(key).expect(STALE)
    }
}

#[cfg(test)]
mod tests {
    use super::Arena;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use slotmap::{DefaultKey, SlotMap};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_behaves_as_a_slot_map(steps in prop::collection::vec(0..40_usize, 0..100)) {
            let (mut arena, mut map) = (Arena::<DefaultKey, _>::default(), SlotMap::new());
            let mut keys = vec![(DefaultKey::default(), DefaultKey::default())];
            for step in steps {
                match keys.get(step) {
                    Some((ours, theirs)) => prop_assert_eq!(arena.remove(*ours), map.remove(*theirs)),
                    None => keys.push((arena.insert(keys.len()), map.insert(keys.len()))),
                }
                prop_assert!(keys.iter().all(|(ours, theirs)| ours == theirs && arena.get(*ours) == map.get(*theirs)));
                prop_assert!(arena.len() == map.len() && arena.values().eq(map.values()));
            }
        }
    }
}
