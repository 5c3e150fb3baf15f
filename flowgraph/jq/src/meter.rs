//! Counts what one evaluation spends, and builds strings and arrays within the limits.
//!
//! Work is counted in ticks, 32 to a step. Allocating a byte costs about a tick, so the bound on
//! steps also bounds the memory of all the values that a program holds at once.

use super::stop::{Outcome, Stop, limit};
use crate::{Bounds, Change, Environment, NullOrder};
use flowgraph_value::{Number, Object, Text, Value};
use std::cell::Cell;
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

const TICKS_PER_STEP: u64 = 32;

/// The deepest value that is accepted from outside, and the longest path. Walks recurse this far.
pub(crate) const DEEPEST: u32 = 128;

/// The size of one element that is not a container, as [`Value::size`] counts it.
pub(crate) const ELEMENT_SIZE: u64 = 16;

pub(crate) struct Meter<'a> {
    bounds: &'a Bounds,
    environment: Option<&'a Environment>,
    pub(crate) null_order: NullOrder,
    ticks: Cell<u64>,
    levels: Cell<u32>,
    /// Whether NaN or infinity was computed. If not, the result need not be searched for them.
    non_finite: Cell<bool>,
}

/// What the evaluations of one run have spent. They take turns, so no sum is lost.
#[derive(Debug, Default)]
pub struct Tally {
    ticks: AtomicU64,
    /// Set while work that has paused between its evaluations is done again.
    pub is_repeating: bool,
}

impl Tally {
    const MANY_STEPS: u64 = 1 << 16;

    /// Whether there have been so many steps since they were last taken that a pause is due.
    #[inline]
    pub fn is_high(&self) -> bool {
        self.steps() >= Self::MANY_STEPS
    }

    /// The steps since they were last taken.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.ticks.load(Ordering::Relaxed) / TICKS_PER_STEP
    }

    /// The steps since the last call.
    #[inline]
    pub fn take_steps(&mut self) -> u64 {
        std::mem::take(self.ticks.get_mut()) / TICKS_PER_STEP
    }
}

impl Drop for Meter<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(Environment { tally: Tally { ticks: tally, .. }, .. }) = self.environment {
            let given = self.bounds.expression_steps.saturating_mul(TICKS_PER_STEP);
            let spent = given.saturating_sub(self.ticks.get());
            tally.store(tally.load(Ordering::Relaxed).saturating_add(spent), Ordering::Relaxed);
        }
    }
}

/// One level of depth, given back on drop.
pub(crate) struct Level<'m>(&'m Cell<u32>);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

impl<'a> Meter<'a> {
    pub(crate) fn new(
        bounds: &'a Bounds,
        environment: Option<&'a Environment>,
        null_order: NullOrder,
    ) -> Self {
        Self {
            bounds,
            environment,
            null_order,
            ticks: Cell::new(bounds.expression_steps.saturating_mul(TICKS_PER_STEP)),
            levels: Cell::new(bounds.expression_depth),
            non_finite: Cell::new(false),
        }
    }

    /// False only in the replay of what an earlier release recorded.
    #[inline]
    pub(crate) fn has(&self, change: Change) -> bool {
        self.environment.is_none_or(|environment| environment.semantics.has(change))
    }

    /// The zone with this name, as the run knows it.
    pub(crate) fn zone(&self, name: &str) -> Option<jiff::tz::TimeZone> {
        match self.environment {
            Some(environment) => environment.zones.get(name),
            None => crate::zones::current_zone(name),
        }
    }

    #[inline]
    pub(crate) fn ticks(&self, count: usize) -> Outcome {
        let left = self.ticks.get();
        if left < count as u64 {
            return Err(self.out_of_steps());
        }
        self.ticks.set(left - count as u64);
        Ok(())
    }

    #[inline]
    pub(crate) fn step(&self) -> Outcome {
        self.ticks(TICKS_PER_STEP as usize)
    }

    #[inline]
    pub(crate) fn steps(&self, count: usize) -> Outcome {
        self.ticks(count.saturating_mul(TICKS_PER_STEP as usize))
    }

    /// The steps that have been paid for, with a part of one counted as one.
    pub(crate) fn steps_taken(&self) -> u64 {
        let granted = self.bounds.expression_steps.saturating_mul(TICKS_PER_STEP);
        (granted - self.ticks.get()).div_ceil(TICKS_PER_STEP)
    }

    /// Pays for comparing, counting or hashing `text`, which goes a word at a time.
    #[inline]
    pub(crate) fn skim(&self, text: &str) -> Outcome {
        self.ticks(text.len() / 8)
    }

    /// Takes a step and a level of depth. Every recursion that a program controls goes through here.
    #[inline]
    pub(crate) fn enter(&self) -> Outcome<Level<'_>> {
        self.step()?;
        match self.levels.get() {
            0 => Err(self.too_nested()),
            levels => {
                self.levels.set(levels - 1);
                Ok(Level(&self.levels))
            }
        }
    }

    #[cold]
    fn out_of_steps(&self) -> Stop {
        let most = self.bounds.expression_steps;
        limit(format!("the expression takes more than {most} steps (`expression_steps`)"))
    }

    #[cold]
    fn too_nested(&self) -> Stop {
        let most = self.bounds.expression_depth;
        limit(format!("the expression nests more than {most} evaluations (`expression_depth`)"))
    }

    #[cold]
    pub(crate) fn too_deep(&self) -> Stop {
        let most = self.bounds.value_depth;
        limit(format!("a value nests more than {most} levels deep (`value_depth`)"))
    }

    pub(crate) fn fits(&self, size: u64) -> Outcome {
        let most = self.bounds.value_size;
        if size > most {
            return Err(limit(format!("a value is larger than {most} bytes (`value_size`)")));
        }
        Ok(())
    }

    pub(crate) fn check(&self, value: &Value) -> Outcome {
        if value.depth() > self.bounds.value_depth {
            return Err(self.too_deep());
        }
        self.fits(value.size())
    }

    /// Passes on a value that was just built and paid for, if it is within the limits.
    pub(crate) fn made(&self, value: impl Into<Value>) -> Outcome<Value> {
        let value = value.into();
        self.check(&value)?;
        Ok(value)
    }

    pub(crate) fn float(&self, float: f64) -> Value {
        if !float.is_finite() {
            self.expect_non_finite();
        }
        float.into()
    }

    pub(crate) fn expect_non_finite(&self) {
        self.non_finite.set(true);
    }

    /// Every number that a program makes and that may be long goes through here.
    #[inline]
    pub(crate) fn number(&self, number: Number) -> Value {
        if number.is_long() && !self.has(Change::ExactNumbers) {
            return self.float(number.as_f64());
        }
        number.into()
    }

    pub(crate) fn saw_non_finite(&self) -> bool {
        self.non_finite.get()
    }

    pub(crate) fn text(&self, text: &str) -> Outcome<Value> {
        self.fits(ELEMENT_SIZE + text.len() as u64)?;
        self.ticks(text.len() + 32)?;
        Ok(text.into())
    }

    pub(crate) fn array(&self, elements: impl IntoIterator<Item = Value>) -> Outcome<Value> {
        let mut list = self.list();
        elements.into_iter().try_for_each(|element| list.push(element))?;
        list.finish()
    }

    pub(crate) fn object<const N: usize>(&self, members: [(&Text, Value); N]) -> Outcome<Value> {
        self.steps(5 + 2 * N)?;
        self.made(members.into_iter().collect::<Object>())
    }

    pub(crate) fn list(&self) -> List<'_> {
        List { meter: self, elements: Vec::new(), size: 0 }
    }

    pub(crate) fn buffer(&self) -> Buffer<'_> {
        Buffer { meter: self, text: String::new(), stop: None }
    }
}

/// An array in the making.
pub(crate) struct List<'m> {
    meter: &'m Meter<'m>,
    elements: Vec<Value>,
    size: u64,
}

impl List<'_> {
    pub(crate) fn push(&mut self, element: Value) -> Outcome {
        self.size = self.size.saturating_add(element.size());
        self.meter.fits(self.size)?;
        self.meter.step()?;
        self.elements.push(element);
        Ok(())
    }

    pub(crate) fn finish(self) -> Outcome<Value> {
        self.meter.steps(3)?;
        self.meter.made(flowgraph_value::Array::from(self.elements))
    }
}

/// A string in the making.
pub(crate) struct Buffer<'m> {
    meter: &'m Meter<'m>,
    text: String,
    /// Why formatting failed, which `fmt::Error` cannot carry.
    stop: Option<Stop>,
}

impl Buffer<'_> {
    pub(crate) fn push(&mut self, text: &str) -> Outcome {
        self.meter.fits(ELEMENT_SIZE + (self.text.len() + text.len()) as u64)?;
        self.meter.ticks(text.len() + 4)?;
        self.text.push_str(text);
        Ok(())
    }

    pub(crate) fn push_char(&mut self, character: char) -> Outcome {
        self.push(character.encode_utf8(&mut [0; 4]))
    }

    pub(crate) fn print(&mut self, shown: impl fmt::Display) -> Outcome {
        write!(self, "{shown}").map_or_else(|_| self.stop.take().map_or(Ok(()), Err), Ok)
    }

    /// Appends a string as it is, and any other value as JSON.
    pub(crate) fn push_value(&mut self, value: &Value) -> Outcome {
        match value {
            Value::String(text) => self.push(text),
            other => self.print(other),
        }
    }

    pub(crate) fn finish(self) -> Outcome<Value> {
        self.meter.step()?;
        Ok(self.text.into())
    }
}

impl Write for Buffer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.meter.ticks(8).and_then(|()| self.push(text)).map_err(|stop| {
            self.stop = Some(stop);
            fmt::Error
        })
    }
}
