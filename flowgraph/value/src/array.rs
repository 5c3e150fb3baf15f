use super::Value;
use super::extent::Extent;
use std::sync::Arc;

/// A JSON array. Clones share their elements until one of them changes.
#[derive(Clone, Default)]
pub struct Array(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    elements: Vec<Value>,
    extent: Extent,
}

#[inline]
fn measure(elements: &[Value]) -> Extent {
    let mut extent = Extent::default();
    for element in elements {
        extent.add(0, element);
    }
    extent
}

impl Array {
    /// An empty array.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an element.
    pub fn push(&mut self, value: impl Into<Value>) {
        let inner = Arc::make_mut(&mut self.0);
        let value = value.into();
        inner.extent.add(0, &value);
        inner.elements.push(value);
    }

    /// Changes one element in place. Gives `None` if there is no such element.
    pub fn update<R>(&mut self, index: usize, change: impl FnOnce(&mut Value) -> R) -> Option<R> {
        let inner = Arc::make_mut(&mut self.0);
        let element = inner.elements.get_mut(index)?;
        inner.extent.subtract(0, element.size(), element.depth());
        let result = change(element);
        inner.extent.add(0, element);
        if inner.extent.is_stale() {
            inner.extent = measure(&inner.elements);
        }
        Some(result)
    }

    /// The elements, without a copy if no clone shares them.
    #[inline]
    pub fn into_vec(self) -> Vec<Value> {
        Arc::unwrap_or_clone(self.0).elements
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

    /// Whether the next change copies the elements.
    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl std::ops::Deref for Array {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0.elements
    }
}

impl From<Vec<Value>> for Array {
    #[inline]
    fn from(elements: Vec<Value>) -> Self {
        Self(Arc::new(Inner { extent: measure(&elements), elements }))
    }
}

impl<T: Into<Value>> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from(elements.into_iter().map(Into::into).collect::<Vec<_>>())
    }
}

impl<T: Into<Value>> Extend<T> for Array {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        for element in elements {
            self.push(element);
        }
    }
}

impl IntoIterator for Array {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

impl<'a> IntoIterator for &'a Array {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
