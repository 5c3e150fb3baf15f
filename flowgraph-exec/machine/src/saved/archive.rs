//! The bytes of a state, kept so that its [lazy](super::Lazy) parts can be read when they are needed.
//!
//! They are one or more *roots*, and then a [`Trailer`] that points to the last. A later root has
//! what was read or is new, and refers to the bytes before it for the rest. So to write an archive
//! again decodes nothing.

use super::bytes::Known;
use super::{Identity, Saved, Source, Writer};
use flowgraph::Text;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A part that is read late must not turn out to have another layout. So an archive of other
/// sources is read at once, when its journal can still be replayed in its place.
const SOURCES: &str = env!("HASH_OF_SOURCES");

/// An archive is written anew once its later roots are this part of its first.
const PART_THAT_IS_ADDED: usize = 4;

struct Trailer {
    root: usize,
    length_of_first_root: usize,
    sources: Text,
}

crate::saved!(struct Trailer { root, length_of_first_root, sources });

/// The bytes of a state.
pub struct Archive {
    bytes: Arc<Vec<u8>>,
    trailer: Trailer,
    is_lazy: bool,
    known: Mutex<Known>,
}

/// Where a part is in an archive.
#[derive(Clone)]
pub struct Place {
    pub(super) archive: Arc<Archive>,
    pub(super) at: usize,
}

impl Archive {
    /// From what [`Writer::finish_archive`] gave, which a checksum must have vouched for. Unless it
    /// `is_lazy`, all parts are read with the root.
    pub fn open(bytes: Arc<Vec<u8>>, is_lazy: bool) -> Option<Arc<Self>> {
        let (length, rest) = bytes.split_last()?;
        let trailer = rest.get(rest.len().checked_sub(usize::from(*length))?..)?;
        let trailer: Trailer = Source::new(trailer).load()?;
        let is_lazy = is_lazy && trailer.sources == SOURCES;
        Some(Arc::new(Self { bytes, trailer, is_lazy, known: Mutex::default() }))
    }

    /// Reads its root.
    pub fn read<T>(self: &Arc<Self>, load: impl FnOnce(&mut Source<'_>) -> Option<T>) -> Option<T> {
        self.read_at(self.trailer.root, load)
    }

    fn read_at<T>(
        self: &Arc<Self>,
        at: usize,
        load: impl FnOnce(&mut Source<'_>) -> Option<T>,
    ) -> Option<T> {
        let mut known = self.known();
        let archive = self.is_lazy.then_some(self);
        let mut source = Source::within(&self.bytes, archive, std::mem::take(&mut known));
        let loaded = source.load_at(at, load);
        *known = source.into_known();
        loaded
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where it has a shared thing, if that was read from it.
    pub(super) fn place_of(&self, identity: Identity) -> Option<usize> {
        self.known().places.get(&identity).copied()
    }

    /// How many bytes it has.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// A writer that adds a root to it, unless too much of it is out of date.
    pub fn writer(self: &Arc<Self>) -> Writer {
        let first = self.trailer.length_of_first_root;
        if !self.is_lazy || self.bytes.len().saturating_sub(first) > first / PART_THAT_IS_ADDED {
            return Writer::default();
        }
        Writer::after(self.clone(), &self.bytes)
    }
}

impl Writer {
    /// All that has been written, as the bytes of an [`Archive`].
    pub fn finish_archive(self) -> Vec<u8> {
        let earlier = self.earlier().map(|it| (it.bytes.len(), it.trailer.length_of_first_root));
        let mut bytes = self.finish();
        let (root, length_of_first_root) = earlier.unwrap_or((0, bytes.len()));
        let mut trailer = Self::default();
        Trailer { root, length_of_first_root, sources: SOURCES.into() }.save(&mut trailer);
        let trailer = trailer.finish();
        bytes.extend(&trailer);
        bytes.push(trailer.len() as u8);
        bytes
    }
}

impl Place {
    #[cold]
    #[expect(clippy::expect_used, reason = "the bytes are undamaged, and of these very sources")]
    pub(super) fn read<T: Saved>(&self) -> T {
        self.archive.read_at(self.at, T::load).expect("what was saved can be loaded")
    }
}
