//! Stops running code.
//!
//! QuickJS asks whether to stop once in [`PERIOD`] calls and jumps, and then throws an error that
//! `catch` does not see. That alone is not enough:
//!
//! - A `Promise` executor and an iterator's `return` swallow the error. A loop around those would
//!   never end, because each next error would fall inside them too. So the prelude's stack hook,
//!   which runs for each such error, uses up nearly all of the period, and the next error falls on
//!   the very next step.
//! - With no memory for the error it throws null, which can be caught, and which aborts the
//!   process at the end of an `async` function. So each error gets a piece of a reserve.

use rquickjs::{Ctx, Persistent};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// `JS_INTERRUPT_COUNTER_INIT` in QuickJS.
const PERIOD: usize = 10_000;
const HOOK_STEPS: usize = 4;
const PIECES: usize = 512;
const PIECE: usize = 1024;
/// The bytes that the reserve takes, which do not count against the code.
pub(super) const RESERVE: usize = PIECES * PIECE;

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
    reserve: RefCell<Vec<Persistent<rquickjs::String<'static>>>>,
    is_fresh: Cell<bool>,
}

/// Frees the reserve when it is dropped, which must be before the runtime is.
pub(super) struct Armed<'a>(&'a Interrupter);

impl Drop for Armed<'_> {
    fn drop(&mut self) {
        self.0.reserve.take();
    }
}

impl Interrupter {
    pub(super) fn new(stop: Stop) -> Self {
        Self { stop, reserve: RefCell::default(), is_fresh: Cell::new(false) }
    }

    pub(super) fn arm(&self, ctx: &Ctx<'_>) -> rquickjs::Result<Armed<'_>> {
        let text = " ".repeat(PIECE);
        let piece = |_| Ok(Persistent::save(ctx, rquickjs::String::from_str(ctx.clone(), &text)?));
        self.reserve.replace((0..PIECES).map(piece).collect::<rquickjs::Result<_>>()?);
        Ok(Armed(self))
    }

    /// Code that has outlived the whole reserve is put to sleep for good.
    pub(super) fn should_throw(&self) -> bool {
        if !self.stop.is_set() {
            return false;
        }

        while self.reserve.borrow_mut().pop().is_none() {
            std::thread::park();
        }
        self.is_fresh.set(true);
        true
    }

    /// The hook's own steps count too. Another version of QuickJS may count them differently, so
    /// the second half of the reserve tries each small number in turn.
    pub(super) fn steps_to_waste(&self, was_cut: bool) -> usize {
        let thrown = PIECES - self.reserve.borrow().len();
        let own = if thrown < PIECES / 2 { HOOK_STEPS } else { thrown / 16 % 16 };
        // If the last error fell inside the hook, an unknown part of the period has passed since.
        // A few steps, not always as many, then keep the next error from falling there again.
        match self.is_fresh.take() && !was_cut {
            true => PERIOD - own,
            false if self.stop.is_set() => 1 + thrown % 7,
            false => 0,
        }
    }
}
