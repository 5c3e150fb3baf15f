//! Counts the steps of one check, and stops it when they are used up.
//!
//! The validator has no bound of its own, and no way to be told to stop. But all that it does begins
//! with a look at the value, so [`instance`](super::instance) charges each look, and the last one
//! unwinds out of the validator. That runs no panic hook. In a build that cannot unwind, the value
//! reads as null from then on, which leaves the validator nothing to descend into.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// References can nest once more for each level of the value. Threads have 2 MiB by default.
const MOST_STACK: usize = 1 << 20;

/// A shorter pass is part of the price of its item.
const LONG_PASS: u64 = 1024;

/// What one pass over a value may take.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) steps: u64,
    /// How many errors the validator may make.
    pub(super) faults: u64,
    /// The steps for each key that is listed.
    pub(super) key_price: fn(usize) -> u64,
}

impl Allowance {
    pub(super) const ANY: Self = Self { steps: u64::MAX, faults: u64::MAX, key_price: |_| 1 };
}

/// The allowance was used up.
pub(super) struct Exhausted;

thread_local! {
    /// With none left, the pass has failed.
    static STEPS: Cell<u64> = const { Cell::new(u64::MAX) };
    static FAULTS: Cell<u64> = const { Cell::new(u64::MAX) };
    static KEY_PRICE: Cell<fn(usize) -> u64> = const { Cell::new(Allowance::ANY.key_price) };
    /// The steps of all passes on this thread.
    static TAKEN: Cell<u64> = const { Cell::new(0) };
    /// Those of its long passes, since they were last asked for.
    static UNPAID: Cell<u64> = const { Cell::new(0) };
    /// Where the stack stood when the pass began.
    static STACK_START: Cell<Option<usize>> = const { Cell::new(None) };
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

fn grant(allowance: Allowance, stack_start: Option<usize>) {
    STEPS.set(allowance.steps);
    FAULTS.set(allowance.faults);
    KEY_PRICE.set(allowance.key_price);
    STACK_START.set(stack_start);
}

/// Makes one pass. Passes do not nest.
pub(super) fn within<T>(allowance: Allowance, pass: impl FnOnce() -> T) -> Result<T, Exhausted> {
    grant(allowance, Some(stack_position()));
    let result = catch_unwind(AssertUnwindSafe(pass));
    let is_exhausted = steps_left() == 0;
    let taken = allowance.steps - steps_left();
    TAKEN.set(TAKEN.get().wrapping_add(taken));
    if taken >= LONG_PASS {
        UNPAID.set(UNPAID.get().saturating_add(taken));
    }
    grant(Allowance::ANY, None);
    match result {
        _ if is_exhausted => Err(Exhausted),
        Ok(result) => Ok(result),
        Err(other) => resume_unwind(other),
    }
}

/// It wraps around, so only differences count.
pub(super) fn steps_taken() -> u64 {
    TAKEN.get()
}

#[inline]
pub(super) fn take_unpaid() -> u64 {
    UNPAID.take()
}

pub(super) fn steps_left() -> u64 {
    STEPS.get()
}

/// Tells whether the pass may go on.
#[inline]
pub(super) fn spend(steps: u64) -> bool {
    let left = STEPS.get().saturating_sub(steps);
    STEPS.set(left);
    if left == 0 && cfg!(panic = "unwind") {
        resume_unwind(Box::new(Exhausted));
    }
    left > 0
}

pub(super) fn exhaust() {
    spend(u64::MAX);
}

pub(super) fn spend_on_key(key: &str) -> bool {
    spend(KEY_PRICE.get()(key.len()))
}

pub(super) fn spend_on_fault() {
    match FAULTS.get().checked_sub(1) {
        Some(left) => FAULTS.set(left),
        None => exhaust(),
    }
}

/// The error of a keyword that takes the place of the validator's own.
pub(super) fn fault(rule: String) -> jsonschema::ValidationError<'static> {
    spend_on_fault();
    jsonschema::ValidationError::custom(rule)
}

/// The validator may keep the verdict of each reference that it follows, so this costs more.
pub(super) fn spend_on_reference() {
    let is_too_deep =
        STACK_START.get().is_some_and(|start| start.abs_diff(stack_position()) > MOST_STACK);
    spend(if is_too_deep { u64::MAX } else { 8 });
}
