//! The size and depth of a container, kept current so that limits are checked without a walk.

use super::Value;

pub(super) const SCALAR: u64 = 16;
const CONTAINER: u64 = 64;

#[inline]
pub(super) fn text_size(text: &str) -> u64 {
    SCALAR + text.len() as u64
}

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    bytes: u64,
    child_depth: u32,
    /// How many children have `child_depth`.
    deepest: u32,
}

impl Extent {
    #[inline]
    pub(super) fn size(self) -> u64 {
        self.bytes.saturating_add(CONTAINER)
    }

    #[inline]
    pub(super) fn depth(self) -> u32 {
        self.child_depth.saturating_add(1)
    }

    #[inline]
    pub(super) fn add(&mut self, key_size: u64, child: &Value) {
        self.bytes = self.bytes.saturating_add(key_size).saturating_add(child.size());
        let depth = child.depth();
        if depth > self.child_depth {
            (self.child_depth, self.deepest) = (depth, 1);
        } else if depth == self.child_depth {
            self.deepest = self.deepest.saturating_add(1);
        }
    }

    #[inline]
    pub(super) fn subtract(&mut self, key_size: u64, size: u64, depth: u32) {
        self.bytes = self.bytes.saturating_sub(key_size).saturating_sub(size);
        if depth == self.child_depth {
            self.deepest = self.deepest.saturating_sub(1);
        }
    }

    /// True once the last of the deepest children has gone: the owner must then measure anew.
    #[inline]
    pub(super) fn is_stale(self) -> bool {
        self.deepest == 0 && self.child_depth > 0
    }
}
