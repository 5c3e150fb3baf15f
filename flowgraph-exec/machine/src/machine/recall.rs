//! A pause between the evaluations for one item. The unit then starts over, and is given the
//! results that it had.

use flowgraph::node::{Environment, Program};
use flowgraph::{Failure, Value};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(crate) struct Recall {
    /// Whether a unit is starting, and has done nothing that cannot be taken back.
    pub(crate) may_pause: bool,
    /// Behind a lock only because a binding sees its scope by a shared reference.
    known: Mutex<Option<Box<Known>>>,
}

#[derive(Default)]
struct Known {
    /// By the address of the program, and the item.
    results: foldhash::HashMap<(usize, usize), Value>,
    /// Of those that are new since the last pause.
    size: u64,
    has_paused: bool,
}

/// Never seen outside the machine.
pub(crate) fn paused() -> Failure {
    Failure::new("paused", "the node goes on later")
}

fn key(program: &Program, item: usize) -> (usize, usize) {
    (std::ptr::from_ref(program).addr(), item)
}

impl Recall {
    fn lock(&self) -> MutexGuard<'_, Option<Box<Known>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn known(&mut self) -> &mut Option<Box<Known>> {
        self.known.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn recall(
        &self,
        program: &Program,
        item: usize,
        environment: &Environment,
    ) -> Option<Result<Value, Failure>> {
        let mut known = self.may_pause.then(|| self.lock())?;
        let known = known.get_or_insert_default();
        if let Some(result) = known.results.get(&key(program, item)) {
            return Some(Ok(result.clone()));
        }
        known.has_paused |= environment.tally.is_high();
        known.has_paused.then(|| Err(paused()))
    }

    pub(crate) fn remember(&self, program: &Program, item: usize, result: &Value) {
        if self.may_pause {
            let mut known = self.lock();
            let known = known.get_or_insert_default();
            known.size = known.size.saturating_add(result.size());
            known.results.insert(key(program, item), result.clone());
        }
    }

    #[inline]
    pub(crate) fn has_paused(&mut self) -> bool {
        self.known().as_ref().is_some_and(|known| known.has_paused)
    }

    /// Ends one start of a unit. If it has paused, this gives the size of its new results.
    #[inline]
    pub(crate) fn end_start(&mut self) -> Option<u64> {
        self.may_pause = false;
        let mut known = self.known().take().filter(|known| known.has_paused)?;
        known.has_paused = false;
        let size = std::mem::take(&mut known.size);
        *self.known() = Some(known);
        Some(size)
    }
}
