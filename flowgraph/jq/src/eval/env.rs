//! The stack of bindings, shared between the closures that have seen it.

use crate::ir::Term;
use crate::meter::Meter;
use crate::stop::{Outcome, Stop, fault};
use flowgraph_value::Value;
use std::rc::Rc;

#[derive(Clone, Default)]
pub(crate) struct Env<'a>(Option<Rc<Frame<'a>>>);

struct Frame<'a> {
    binding: Binding<'a>,
    below: Env<'a>,
}

#[derive(Clone)]
pub(super) enum Binding<'a> {
    Value(Value),
    Filter(&'a Term, Env<'a>),
    Label(u64),
}

/// Lowering resolves every name, so this is an error only to avoid a panic.
fn unbound() -> Stop {
    fault("a name is not bound", &[])
}

impl<'a> Env<'a> {
    pub(super) fn with(self, meter: &Meter, binding: Binding<'a>) -> Outcome<Self> {
        meter.steps(2)?;
        Ok(Self(Some(Rc::new(Frame { binding, below: self }))))
    }

    pub(super) fn without(&self, meter: &Meter, count: usize) -> Outcome<&Self> {
        meter.ticks(count)?;
        let mut env = self;
        for _ in 0..count {
            env = &env.0.as_ref().ok_or_else(unbound)?.below;
        }
        Ok(env)
    }

    fn get(&self, meter: &Meter, distance: usize) -> Outcome<&Binding<'a>> {
        Ok(&self.without(meter, distance)?.0.as_ref().ok_or_else(unbound)?.binding)
    }

    pub(super) fn value(&self, meter: &Meter, distance: usize) -> Outcome<&Value> {
        let Binding::Value(value) = self.get(meter, distance)? else { return Err(unbound()) };
        Ok(value)
    }

    pub(super) fn filter(&self, meter: &Meter, distance: usize) -> Outcome<(&'a Term, Self)> {
        let Binding::Filter(term, env) = self.get(meter, distance)? else { return Err(unbound()) };
        Ok((term, env.clone()))
    }

    pub(super) fn label(&self, meter: &Meter, distance: usize) -> Outcome<u64> {
        let Binding::Label(label) = self.get(meter, distance)? else { return Err(unbound()) };
        Ok(*label)
    }
}

/// A loop of tail calls can chain millions of closures, which the derived drop would recurse down.
impl Drop for Frame<'_> {
    fn drop(&mut self) {
        let (mut next, mut closures) = (self.below.0.take(), Vec::new());
        if let Binding::Filter(_, env) = &mut self.binding {
            closures.extend(env.0.take().filter(|frame| Rc::strong_count(frame) == 1));
        }
        while let Some(shared) = next.take().or_else(|| closures.pop()) {
            let Some(mut frame) = Rc::into_inner(shared) else { continue };
            next = frame.below.0.take();
            if let Binding::Filter(_, env) = &mut frame.binding {
                closures.extend(env.0.take());
            }
        }
    }
}
