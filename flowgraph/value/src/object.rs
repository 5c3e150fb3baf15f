use super::extent::{Extent, text_size};
use super::members::Members;
use super::{NULL, Text, Value};
use std::sync::Arc;

/// A JSON object that keeps its keys in order. Clones share their members until one of them changes.
#[derive(Clone, Default)]
pub struct Object(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    members: Members,
    extent: Extent,
}

impl Inner {
    #[inline]
    fn measure(&mut self) {
        self.extent = Extent::default();
        for (key, value) in self.members.as_slice() {
            self.extent.add(text_size(key), value);
        }
    }

    #[inline]
    fn forget(&mut self, key_size: u64, value: &Value) {
        self.extent.subtract(key_size, value.size(), value.depth());
        if self.extent.is_stale() {
            self.measure();
        }
    }
}

impl Object {
    /// An empty object.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.members.as_slice().len()
    }

    /// Whether there are no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The member `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.members.find(key).map(|place| &self.0.members.as_slice()[place].1)
    }

    /// Whether there is a member `key`, null or not.
    #[inline]
    pub fn contains_key(&self, key: &str) -> bool {
        self.0.members.find(key).is_some()
    }

    /// The members in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Text, &Value)> + ExactSizeIterator {
        self.0.members.as_slice().iter().map(|(key, value)| (key, value))
    }

    /// The keys in order.
    #[inline]
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Text> + ExactSizeIterator {
        self.iter().map(|(key, _)| key)
    }

    /// The values in order.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
        self.iter().map(|(_, value)| value)
    }

    /// Sets a member and gives the value it had. A new key goes last; a known one keeps its place.
    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Value>) -> Option<Value> {
        let inner = Arc::make_mut(&mut self.0);
        let key = key.into();
        let value = value.into();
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
        let old = inner.members.remove(key)?;
        inner.forget(text_size(key), &old);
        Some(old)
    }

    /// Keeps the members that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&Text, &Value) -> bool) {
        let inner = Arc::make_mut(&mut self.0);
        inner.members.retain(keep);
        inner.measure();
    }

    #[inline]
    pub(super) fn extent(&self) -> Extent {
        self.0.extent
    }

    #[inline]
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub(super) fn shares(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether the next change copies the members.
    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Gives null where there is no such member.
impl std::ops::Index<&str> for Object {
    type Output = Value;

    #[inline]
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        let members = members.into_iter();
        let mut inner = Inner::default();
        inner.members.reserve(members.size_hint().0);
        members.for_each(|(key, value)| _ = inner.members.insert(key.into(), value.into()));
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
