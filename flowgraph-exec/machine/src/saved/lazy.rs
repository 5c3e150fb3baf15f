//! A part of a state that stays bytes until it is used.

use super::{Place, Saved, Sink, Source};
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

/// Behaves as its content does. It must not be inside what is [shared](Sink::shared), since an
/// archive keeps that, and it keeps its archive.
#[derive(Clone)]
pub struct Lazy<T>(Form<T>);

#[derive(Clone)]
enum Form<T> {
    Own(T),
    Stored(Place, OnceLock<Box<T>>),
}

impl<T> Lazy<T> {
    pub(super) fn stored(place: Place) -> Self {
        Self(Form::Stored(place, OnceLock::new()))
    }

    /// Where the sink has its bytes already. Those of a part that has been read are of no use: the
    /// state may since share what they have as unshared.
    pub(super) fn place_in(&self, sink: &impl Sink) -> Option<&Place> {
        match &self.0 {
            Form::Stored(place, read) if read.get().is_none() && sink.holds(place) => Some(place),
            _ => None,
        }
    }
}

impl<T: Saved> Lazy<T> {
    /// Its content.
    #[inline]
    pub fn into_inner(self) -> T {
        match self.0 {
            Form::Own(content) => content,
            Form::Stored(place, read) => read.into_inner().map_or_else(|| place.read(), |it| *it),
        }
    }
}

impl<T> From<T> for Lazy<T> {
    #[inline]
    fn from(content: T) -> Self {
        Self(Form::Own(content))
    }
}

impl<T: Default> Default for Lazy<T> {
    #[inline]
    fn default() -> Self {
        T::default().into()
    }
}

impl<T: Saved> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.0 {
            Form::Own(content) => content,
            Form::Stored(place, read) => read.get_or_init(|| Box::new(place.read())),
        }
    }
}

impl<T: Saved> DerefMut for Lazy<T> {
    #[inline]
    #[expect(clippy::unreachable, reason = "it has just been replaced")]
    fn deref_mut(&mut self) -> &mut T {
        if let Form::Stored(place, read) = &mut self.0 {
            self.0 = Form::Own(read.take().map_or_else(|| place.read(), |it| *it));
        }
        match &mut self.0 {
            Form::Own(content) => content,
            Form::Stored(..) => unreachable!(),
        }
    }
}

impl<T: Saved> Saved for Lazy<T> {
    fn save(&self, sink: &mut impl Sink) {
        match self.place_in(sink) {
            Some(place) => sink.earlier_part(place),
            None => sink.part(|sink| T::save(self, sink)),
        }
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.part()
    }
}
