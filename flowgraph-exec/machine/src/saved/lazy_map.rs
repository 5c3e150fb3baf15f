//! An ordered map that is read from a snapshot a page at a time.

use super::{Lazy, PAGE, Saved, Sink, Source};
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Bound;

/// The highest key that it may have, and its entries.
type Page<K, V> = (K, Lazy<BTreeMap<K, V>>);

/// One that was not loaded has no pages, and is only a `BTreeMap`. Large values are best [`Lazy`] too.
#[derive(Clone)]
pub struct LazyMap<K, V> {
    pages: Box<[Page<K, V>]>,
    /// The entries with higher keys.
    end: BTreeMap<K, V>,
    len: usize,
}

impl<K, V> Default for LazyMap<K, V> {
    #[inline]
    fn default() -> Self {
        Self { pages: Box::default(), end: BTreeMap::new(), len: 0 }
    }
}

impl<K: Saved + Ord, V: Saved> LazyMap<K, V> {
    /// How many entries it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn page_of<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.pages.partition_point(|(highest, _)| highest.borrow() < key)
    }

    #[inline]
    fn page_mut(&mut self, number: usize) -> &mut BTreeMap<K, V> {
        self.pages.get_mut(number).map_or(&mut self.end, |(_, page)| page)
    }

    fn pages_from(&self, number: usize) -> impl Iterator<Item = &BTreeMap<K, V>> {
        self.pages[number..].iter().map(|(_, page)| &**page).chain([&self.end])
    }

    /// The value of a key.
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.pages_from(self.page_of(key)).next()?.get(key)
    }

    /// Gives a key this value.
    pub fn insert(&mut self, key: K, value: V) {
        let earlier = self.page_mut(self.page_of(&key)).insert(key, value);
        self.len += usize::from(earlier.is_none());
    }

    /// Takes the value of a key out.
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let value = self.page_mut(self.page_of(key)).remove(key)?;
        self.len -= 1;
        Some(value)
    }

    /// Its keys in order.
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.pages_from(0).flat_map(BTreeMap::keys)
    }

    /// Its values in the order of their keys.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.pages_from(0).flat_map(BTreeMap::values)
    }

    /// Its entries from this key on.
    pub fn starting_at<'a, Q: Ord + ?Sized>(
        &'a self,
        key: &'a Q,
    ) -> impl Iterator<Item = (&'a K, &'a V)>
    where
        K: Borrow<Q>,
    {
        let range = (Bound::Included(key), Bound::Unbounded);
        self.pages_from(self.page_of(key)).flat_map(move |page| page.range::<Q, _>(range))
    }
}

/// Saves so many entries as a `BTreeMap`, and gives the last key.
fn save_entries<'a, K: Saved + 'a, V: Saved + 'a>(
    entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    sink: &mut impl Sink,
) -> Option<&'a K> {
    entries.len().save(sink);
    sink.room(entries.len() * size_of::<(K, V)>());
    let mut last = None;
    for (key, value) in entries {
        key.save(sink);
        value.save(sink);
        last = Some(key);
    }
    last
}

/// Saves the next entries as a page.
fn save_page<'a, K: Saved + 'a, V: Saved + 'a>(
    entries: &mut impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    sink: &mut impl Sink,
) {
    let mut highest = None;
    true.save(sink);
    sink.part(|sink| highest = save_entries(entries.take(PAGE), sink));
    if let Some(highest) = highest {
        highest.save(sink);
    }
}

/// Each page comes after a `true`, and before its highest key.
impl<K: Saved + Ord, V: Saved> Saved for LazyMap<K, V> {
    fn save(&self, sink: &mut impl Sink) {
        for (highest, page) in &self.pages {
            if let Some(place) = page.place_in(sink) {
                true.save(sink);
                sink.earlier_part(place);
                highest.save(sink);
                continue;
            }
            let mut entries = page.iter();
            while entries.len() > 0 {
                save_page(&mut entries, sink);
            }
        }
        let mut entries = self.end.iter();
        while entries.len() >= PAGE {
            save_page(&mut entries, sink);
        }
        false.save(sink);
        save_entries(entries, sink);
        self.len.save(sink);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        let mut pages = Vec::new();
        while source.load()? {
            let page = source.load()?;
            pages.push((source.load()?, page));
        }
        Some(Self { pages: pages.into(), end: source.load()?, len: source.load()? })
    }
}
