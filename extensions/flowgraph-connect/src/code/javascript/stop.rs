//! Stops running code.
//!
//! QuickJS asks whether to stop once in [`PERIOD`] calls and jumps, and then throws an error that
//! `catch` does not see. But a `Promise` executor and an iterator's `return` swallow it, and with
//! the memory full it is an ordinary exception. A loop around those would never end, because each
//! next error would fall inside them too. So the prelude's stack hook, which runs for each such
//! error, uses up nearly all of the period, and the next error falls on the very next step.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// `JS_INTERRUPT_COUNTER_INIT` in QuickJS.
const PERIOD: u32 = 10_000;
/// Code that has outlived this many errors is put to sleep for good.
const MAX_IGNORED: u32 = 20_000;

#[derive(Clone, Default)]
pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(super) struct Interrupter {
    stop: Stop,
    thrown: Cell<u32>,
    is_fresh: Cell<bool>,
}

impl Interrupter {
    pub(super) fn new(stop: Stop) -> Self {
        Self { stop, thrown: Cell::new(0), is_fresh: Cell::new(false) }
    }

    pub(super) fn should_throw(&self) -> bool {
        if !self.stop.is_set() {
            return false;
        }
        if self.thrown.replace(self.thrown.get() + 1) == MAX_IGNORED {
            loop {
                std::thread::park();
            }
        }
        self.is_fresh.set(true);
        true
    }

    /// The hook's own steps count too, and their number is the compiler's affair, so this tries
    /// each small margin in turn.
    pub(super) fn steps_to_waste(&self) -> u32 {
        if self.is_fresh.take() { PERIOD - self.thrown.get() / 16 % 16 } else { 0 }
    }
}
