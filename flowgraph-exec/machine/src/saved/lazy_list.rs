//! A list that is read from a snapshot an element at a time.

use super::{Lazy, PAGE, Saved, Sink, Source};
use std::ops::{DerefMut, Index, IndexMut};

/// It has [`PAGE`] elements. To read it only finds where each is.
type Page<T> = Lazy<Vec<Lazy<T>>>;

/// One that was not loaded has no pages, and is only its `End`.
pub struct LazyList<T, End = Vec<T>> {
    pages: Box<[Page<T>]>,
    end: End,
}

impl<T, End: Default> Default for LazyList<T, End> {
    #[inline]
    fn default() -> Self {
        End::default().into()
    }
}

impl<T, End> From<End> for LazyList<T, End> {
    #[inline]
    fn from(end: End) -> Self {
        Self { pages: Box::default(), end }
    }
}

impl<T: Saved, End: DerefMut<Target = [T]>> LazyList<T, End> {
    /// How many elements it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.pages.len() * PAGE + self.end.len()
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at this index.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self.pages.get(index / PAGE) {
            None => self.end.get(index - self.pages.len() * PAGE),
            Some(page) => Some(&*page[index % PAGE]),
        }
    }

    /// The same, to change it.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        match index.checked_sub(self.pages.len() * PAGE) {
            Some(index) => self.end.get_mut(index),
            None => Some(&mut *self.pages[index / PAGE][index % PAGE]),
        }
    }

    /// Its elements in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let paged = self.pages.iter().flat_map(|page| page.iter());
        paged.map(|element| &**element).chain(self.end.iter())
    }

    /// Its last elements, to add to them.
    #[inline]
    pub fn end(&mut self) -> &mut End {
        &mut self.end
    }

    /// All its elements. This reads them.
    #[inline]
    pub fn all(&mut self) -> &mut End
    where
        End: Default + IntoIterator<Item = T> + FromIterator<T>,
    {
        if !self.pages.is_empty() {
            let Self { pages, end } = std::mem::take(self);
            let paged = pages.into_iter().flat_map(Lazy::into_inner);
            self.end = paged.map(Lazy::into_inner).chain(end).collect();
        }
        &mut self.end
    }
}

impl<T: Saved, End: DerefMut<Target = [T]>> Index<usize> for LazyList<T, End> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        match index.checked_sub(self.pages.len() * PAGE) {
            Some(index) => &self.end[index],
            None => &self.pages[index / PAGE][index % PAGE],
        }
    }
}

impl<T: Saved, End: DerefMut<Target = [T]>> IndexMut<usize> for LazyList<T, End> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        match index.checked_sub(self.pages.len() * PAGE) {
            Some(index) => &mut self.end[index],
            None => &mut self.pages[index / PAGE][index % PAGE],
        }
    }
}

impl<T: Saved, End: DerefMut<Target = [T]> + FromIterator<T>> Saved for LazyList<T, End> {
    fn save(&self, sink: &mut impl Sink) {
        let (new_pages, end) = self.end.as_chunks::<PAGE>();
        (self.pages.len() + new_pages.len()).save(sink);
        for page in &self.pages {
            page.save(sink);
        }
        for page in new_pages {
            sink.part(|sink| {
                PAGE.save(sink);
                sink.room(size_of::<[Lazy<T>; PAGE]>());
                for element in page {
                    sink.part(|sink| element.save(sink));
                }
            });
        }
        sink.all(end.iter());
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        Some(Self { pages: source.list()?.into(), end: source.all::<T, _>()? })
    }
}
