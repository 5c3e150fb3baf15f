//! The memory that all runs of an engine hold together.

use flowgraph::Failure;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Sizes are rounded down to this, so that a small run never touches what all runs share.
const GRAIN: u64 = 16 << 10;
/// A run that holds less than this part of the limit is never the one to fail.
const LEAST_PART: u64 = 1024;

/// Clones count together.
#[derive(Clone, Default)]
pub(crate) struct MemoryPool {
    /// By default it follows from the `run_size` limit.
    pub(crate) limit: Option<u64>,
    totals: Arc<Totals>,
}

#[derive(Default)]
struct Totals {
    bytes: AtomicU64,
    holders: AtomicU64,
}

impl MemoryPool {
    pub(crate) fn limit(&self, run_size: u64) -> u64 {
        self.limit.unwrap_or(2 * run_size)
    }

    pub(crate) fn held(&self) -> u64 {
        self.totals.bytes.load(Ordering::Relaxed)
    }

    /// Whether the runs hold too much, and one of this size has at least its share of that.
    pub(crate) fn is_overdrawn_by(&self, size: u64, limit: u64) -> bool {
        let (held, holders) = (self.held(), self.totals.holders.load(Ordering::Relaxed));
        held > limit && size >= (held / holders.max(1)).max(limit / LEAST_PART)
    }
}

pub(crate) fn runs_too_large(limit: u64) -> Failure {
    let message = format!(
        "all runs together hold more than {limit} bytes, and this is one of the largest; resume it later, or raise the host's memory limit"
    );
    Failure::new("memory_limit", message).retryable(true)
}

/// One run's part, which it gives back when it is dropped.
#[derive(Default)]
pub(crate) struct Holding {
    bytes: u64,
    totals: Option<Arc<Totals>>,
}

impl Holding {
    /// Tells whether it has grown.
    #[inline]
    pub(crate) fn set(&mut self, pool: &MemoryPool, size: u64) -> bool {
        let bytes = size - size % GRAIN;
        if bytes == self.bytes {
            return false;
        }
        let totals = self.totals.get_or_insert_with(|| {
            pool.totals.holders.fetch_add(1, Ordering::Relaxed);
            pool.totals.clone()
        });
        totals.bytes.fetch_add(bytes.wrapping_sub(self.bytes), Ordering::Relaxed);
        bytes > std::mem::replace(&mut self.bytes, bytes)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if let Some(totals) = &self.totals {
            totals.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
            totals.holders.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
