use super::extent::{Extent, text_size};
use super::{NULL, Text, Value};
use indexmap::IndexMap;
use std::sync::Arc;

/// A JSON object that keeps its keys in order. Clones share their members until one of them changes.
#[derive(Clone, Default)]
pub struct Object(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    members: IndexMap<Text, Value, foldhash::fast::RandomState>,
    extent: Extent,
}

impl Inner {
    fn measure(&mut self) {
        self.extent = Extent::default();
        self.members.iter().for_each(|(key, value)| self.extent.add(text_size(key), value));
    }

    fn forget(&mut self, key_size: u64, value: &Value) {
        self.extent.subtract(key_size, value.size(), value.depth());
        if self.extent.is_stale() {
            self.measure();
        }
    }
}

impl Object {
    /// An empty object.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.0.members.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0.members.is_empty()
    }

    /// The member `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.members.get(key)
    }

    /// Whether there is a member `key`, null or not.
    pub fn contains_key(&self, key: &str) -> bool {
        self.0.members.contains_key(key)
    }

    /// The members in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Text, &Value)> + ExactSizeIterator {
        self.0.members.iter()
    }

    /// The keys in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Text> + ExactSizeIterator {
        self.0.members.keys()
    }

    /// The values in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
        self.0.members.values()
    }

    /// Sets a member and gives the value it had. A new key goes last; a known one keeps its place.
    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Value>) -> Option<Value> {
        let (inner, key, value) = (Arc::make_mut(&mut self.0), key.into(), value.into());
        let key_size = text_size(&key);
        inner.extent.add(key_size, &value);
        let old = inner.members.insert(key, value)?;
        inner.forget(key_size, &old);
        Some(old)
    }

    /// This object with one more member set.
    #[must_use]
    pub fn with(mut self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// Changes one member in place. Gives `None` if there is no such member.
    pub fn update<R>(&mut self, key: &str, change: impl FnOnce(&mut Value) -> R) -> Option<R> {
        let inner = Arc::make_mut(&mut self.0);
        let value = inner.members.get_mut(key)?;
        inner.extent.subtract(0, value.size(), value.depth());
        let result = change(value);
        inner.extent.add(0, value);
        if inner.extent.is_stale() {
            inner.measure();
        }
        Some(result)
    }

    /// Removes a member. The others keep their order, so this is O(members).
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.get(key)?;
        let inner = Arc::make_mut(&mut self.0);
        let old = inner.members.shift_remove(key)?;
        inner.forget(text_size(key), &old);
        Some(old)
    }

    /// Keeps the members that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &Value) -> bool) {
        let inner = Arc::make_mut(&mut self.0);
        inner.members.retain(|key, value| keep(key, value));
        inner.measure();
    }

    pub(super) fn extent(&self) -> Extent {
        self.0.extent
    }

    pub(super) fn shares(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether the next change copies the members.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Gives null where there is no such member.
impl std::ops::Index<&str> for Object {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        let members = members.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let mut inner = Inner { members, extent: Extent::default() };
        inner.measure();
        Self(Arc::new(inner))
    }
}

impl<K: Into<Text>, V: Into<Value>> Extend<(K, V)> for Object {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, members: I) {
        for (key, value) in members {
            self.insert(key, value);
        }
    }
}
