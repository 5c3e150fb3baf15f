//! Numbers, tuples and collections.

use super::{Identity, Saved, Sink, Source};
use crate::saved;
use flowgraph::Text;
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

impl Saved for u64 {
    #[inline]
    fn save(&self, sink: &mut impl Sink) {
        sink.number(*self);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.number()
    }
}

saved!(usize as u64, |it| *it as u64, |it| it.try_into().ok());
saved!(u32 as u64, |it| (*it).into(), |it| it.try_into().ok());
saved!(i64 as u64, |it| it.cast_unsigned(), |it| Some(it.cast_signed()));
saved!(bool as u64, |it| (*it).into(), |it| Some(it != 0));
saved!(String as Text, |it| it.into(), |it| Some(it.to_string()));
saved!(Duration as (u64, u32), |it| (it.as_secs(), it.subsec_nanos()), |(seconds, nanos)| {
    Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos.into()))
});

macro_rules! tuple {
    ($($part:ident $type:ident),*) => {
        impl<$($type: Saved),*> Saved for ($($type,)*) {
            fn save(&self, sink: &mut impl Sink) {
                let ($($part,)*) = self;
                $($part.save(sink);)*
            }

            fn load(source: &mut Source<'_>) -> Option<Self> {
                Some(($(source.load::<$type>()?,)*))
            }
        }
    };
}

tuple!(a A, b B);
tuple!(a A, b B, c C);
tuple!(a A, b B, c C, d D, e E, f F);

impl<T: Saved> Saved for Option<T> {
    #[inline]
    fn save(&self, sink: &mut impl Sink) {
        self.is_some().save(sink);
        self.iter().for_each(|it| it.save(sink));
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        if source.load()? { source.load().map(Some) } else { Some(None) }
    }
}

impl<T: Saved, E: Saved> Saved for Result<T, E> {
    fn save(&self, sink: &mut impl Sink) {
        self.is_ok().save(sink);
        match self {
            Ok(it) => it.save(sink),
            Err(it) => it.save(sink),
        }
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        if source.load()? { source.load().map(Ok) } else { source.load().map(Err) }
    }
}

impl<T: Saved> Saved for Box<T> {
    fn save(&self, sink: &mut impl Sink) {
        sink.room(size_of::<T>());
        T::save(self, sink);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.load().map(Self::new)
    }
}

fn identity_of<T: ?Sized>(it: &Arc<T>) -> Option<Identity> {
    Some((Arc::as_ptr(it).addr(), 0))
}

fn identity_if_shared<T: ?Sized>(it: &Arc<T>) -> Option<Identity> {
    identity_of(it).filter(|_| Arc::strong_count(it) > 1)
}

impl<T: Saved + Send + Sync + 'static> Saved for Arc<T> {
    fn save(&self, sink: &mut impl Sink) {
        sink.shared(identity_if_shared(self), |sink| {
            sink.room(size_of::<(usize, usize, T)>());
            T::save(self, sink);
        });
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.shared(identity_of, |source| source.load().map(Self::new))
    }
}

impl Saved for Arc<[usize]> {
    fn save(&self, sink: &mut impl Sink) {
        sink.shared(identity_if_shared(self), |sink| sink.all(self.iter()));
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.shared(identity_of, |source| source.all::<usize, _>())
    }
}

impl<T: Saved, const N: usize> Saved for [T; N] {
    fn save(&self, sink: &mut impl Sink) {
        self.iter().for_each(|it| it.save(sink));
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        (0..N).map(|_| source.load()).collect::<Option<Vec<T>>>()?.try_into().ok()
    }
}

macro_rules! collection {
    ($type:ty $(: $($bound:ident),*)?) => {
        impl<T: Saved $($(+ $bound)*)?> Saved for $type {
            fn save(&self, sink: &mut impl Sink) {
                sink.all(self.iter());
            }

            fn load(source: &mut Source<'_>) -> Option<Self> {
                source.all::<T, _>()
            }
        }
    };
}

impl<T: Saved> Saved for Vec<T> {
    fn save(&self, sink: &mut impl Sink) {
        sink.all(self.iter());
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.list()
    }
}

collection!(VecDeque<T>);
collection!(SmallVec<[T; 1]>);
collection!(BTreeSet<T>: Ord);
collection!(std::collections::BinaryHeap<T>: Ord);
collection!(foldhash::HashSet<T>: Hash, Eq);

macro_rules! map {
    ($type:ty: $($bound:ident),*) => {
        impl<K: Saved $(+ $bound)*, V: Saved> Saved for $type {
            fn save(&self, sink: &mut impl Sink) {
                sink.number(self.len() as u64);
                sink.room(self.len() * size_of::<(K, V)>());
                for (key, value) in self {
                    key.save(sink);
                    value.save(sink);
                }
            }

            fn load(source: &mut Source<'_>) -> Option<Self> {
                source.list::<(K, V)>().map(Self::from_iter)
            }
        }
    };
}

map!(BTreeMap<K, V>: Ord);
map!(foldhash::HashMap<K, V>: Hash, Eq);

impl<T: Saved> Saved for std::cmp::Reverse<T> {
    fn save(&self, sink: &mut impl Sink) {
        self.0.save(sink);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.load().map(Self)
    }
}
