//! One walk over a run's state serves two ends: a [`Writer`] makes the bytes of a snapshot, and a
//! [`Census`] counts the memory that the state holds.
//!
//! Serde does not fit, because what is shared must stay shared: a copy of each value could be
//! many times the state, and a lineage tells ancestors apart by their allocations.
//!
//! What grows with a run's open requests is [`Lazy`], or is in a [`LazyList`] or a [`LazyMap`].
//! It stays bytes in an [`Archive`] until it is used.

mod archive;
mod bytes;
mod census;
mod engine_types;
mod lazy;
mod lazy_list;
mod lazy_map;
mod plain_types;
#[cfg(test)]
mod tests;

pub use archive::{Archive, Place};
pub use bytes::{Source, Writer};
pub use census::Census;
pub use lazy::Lazy;
pub use lazy_list::LazyList;
pub use lazy_map::LazyMap;

use flowgraph::{Text, Value};

/// A part of a run's state. [`saved!`](crate::saved!) implements it.
pub trait Saved: Sized {
    /// Tells the sink all that it holds.
    fn save(&self, sink: &mut impl Sink);
    /// Reads what `save` has told a [`Writer`]; `None` if the bytes are something else.
    fn load(source: &mut Source<'_>) -> Option<Self>;
}

/// What tells an allocation from all others: its address, and a length if it has no fixed one.
pub type Identity = (usize, usize);

/// Is told all that a state holds.
pub trait Sink: Sized {
    /// Anything that fits in 64 bits.
    fn number(&mut self, number: u64);
    /// A text.
    fn text(&mut self, text: &Text);
    /// A value.
    fn value(&mut self, value: &Value);
    /// So many bytes are allocated for what follows.
    fn room(&mut self, bytes: usize);
    /// Calls `save`, unless it has been told of this identity before.
    fn shared(&mut self, identity: Option<Identity>, save: impl FnOnce(&mut Self));

    /// The content of a [`Lazy`], which a reader can skip.
    fn part(&mut self, save: impl FnOnce(&mut Self)) {
        save(self);
    }

    /// Whether it has the bytes at this place already.
    fn holds(&self, _: &Place) -> bool {
        false
    }

    /// A part whose bytes it [holds](Self::holds).
    fn earlier_part(&mut self, _: &Place) {}

    /// The elements of a collection.
    fn all<'a, T: Saved + 'a>(&mut self, elements: impl ExactSizeIterator<Item = &'a T>) {
        self.number(elements.len() as u64);
        self.room(elements.len() * size_of::<T>());
        elements.for_each(|element| element.save(self));
    }
}

/// How many elements of a lazy collection are found together.
const PAGE: usize = 32;

/// A shorter text is not worth looking up.
const LONG_TEXT: usize = 128;

fn identity_of_text(text: &Text) -> Option<Identity> {
    (text.len() >= LONG_TEXT).then(|| (text.as_ptr().addr(), text.len()))
}

fn identity_of_value(value: &Value) -> Option<Identity> {
    value.shared_address().map(|address| (address, 0))
}

/// Stands for the names of a struct's fields or for a variant, so that a snapshot of another
/// layout does not load.
pub const fn mark_of(names: &str) -> u64 {
    let (mut hash, mut rest) = (0_u64, names.as_bytes());
    while let [byte, later @ ..] = rest {
        if !byte.is_ascii_whitespace() {
            hash = (hash * 257 + *byte as u64) % 16_381;
        }
        rest = later;
    }
    hash
}

/// Implements [`Saved`] from a list of all fields or variants. A field after `skip` loads as its
/// default.
#[macro_export]
macro_rules! saved {
    (struct $type:ty { $($field:ident),* $(,)? } $(skip { $($skipped:ident),* $(,)? })?) => {
        impl $crate::saved::Saved for $type {
            fn save(&self, sink: &mut impl $crate::saved::Sink) {
                let Self { $($field,)* $($($skipped: _,)*)? } = self;
                sink.number(const { $crate::saved::mark_of(stringify!($($field),*)) });
                $($crate::saved::Saved::save($field, sink);)*
            }

            fn load(source: &mut $crate::saved::Source<'_>) -> Option<Self> {
                source.expect(const { $crate::saved::mark_of(stringify!($($field),*)) })?;
                Some(Self {
                    $($field: source.load()?,)*
                    $($($skipped: Default::default(),)*)?
                })
            }
        }
    };
    (enum $type:ty {
        $($variant:ident $(($($part:ident),*))? $({ $($field:ident),* })?),* $(,)?
    }) => {
        impl $crate::saved::Saved for $type {
            fn save(&self, sink: &mut impl $crate::saved::Sink) {
                match self {$(
                    Self::$variant $(($($part),*))? $({ $($field),* })? => {
                        sink.number(const { $crate::saved::mark_of(stringify!($variant)) });
                        $($($crate::saved::Saved::save($part, sink);)*)?
                        $($($crate::saved::Saved::save($field, sink);)*)?
                    }
                )*}
            }

            fn load(source: &mut $crate::saved::Source<'_>) -> Option<Self> {
                let mark = source.number()?;
                $(if mark == const { $crate::saved::mark_of(stringify!($variant)) } {
                    $($(let $part = source.load()?;)*)?
                    $($(let $field = source.load()?;)*)?
                    return Some(Self::$variant $(($($part),*))? $({ $($field),* })?);
                })*
                None
            }
        }
    };
    // For a type that is saved as another: `$from` makes that, and `$back` gives an `Option<Self>`.
    ($type:ty as $plain:ty, $from:expr, $back:expr) => {
        impl $crate::saved::Saved for $type {
            fn save(&self, sink: &mut impl $crate::saved::Sink) {
                let from: fn(&Self) -> $plain = $from;
                $crate::saved::Saved::save(&from(self), sink);
            }

            fn load(source: &mut $crate::saved::Source<'_>) -> Option<Self> {
                let back: fn($plain) -> Option<Self> = $back;
                back(source.load()?)
            }
        }
    };
}
