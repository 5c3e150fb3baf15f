//! The builtin functions. Only what one of the tables lists exists.

mod collections;
mod control;
mod dates;
mod defined;
mod formats;
mod matching;
mod math;
pub(crate) mod native;
mod paths;
mod strings;

use super::eval::{Env, Flow, Machine, Out};
use super::ir::{Call, Definition, Kind, Outputs, Term};
use super::meter::Meter;
use super::stop::Outcome;
use control::Control;
use flowgraph_value::Value;
use std::sync::{LazyLock, OnceLock};

/// The builtin that gives a long number of a program's source. No program can write its name.
pub(crate) const LONG_LITERAL: &str = "a long number";

pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    body: Body,
    definition: OnceLock<Option<Definition>>,
}

/// Name, arity and body.
type Table = &'static [(&'static str, usize, Body)];

type Function = fn(&Context, Value, &[Value]) -> Outcome<Value>;
type Generator = fn(&Context, Value, Out) -> Outcome;

#[derive(Clone, Copy)]
enum Body {
    /// One output for each combination of the arguments' outputs, the first varying slowest.
    Function(Function),
    /// The same with the last varying slowest, as for what jq writes in C.
    Primitive(Function),
    /// One output. It runs its arguments itself.
    Filter(fn(&Context, Value) -> Outcome<Value>),
    /// Any number of outputs. It runs its arguments itself.
    Stream(Generator),
    /// A `Stream` with one output if each argument has one.
    Mapping(Generator),
    /// It passes on what flows through it, so it works inside `path(..)`.
    Control(Control),
    /// `def name(..): ..; .`, with no other `def` inside.
    Jq(&'static str),
}

static BUILTINS: LazyLock<foldhash::HashMap<&str, Vec<Builtin>>> = LazyLock::new(|| {
    let tables = [
        collections::TABLE,
        control::TABLE,
        dates::TABLE,
        dates::ZONE_TABLE,
        defined::TABLE,
        formats::TABLE,
        matching::TABLE,
        math::TABLE,
        paths::TABLE,
        strings::TABLE,
    ];
    let mut all = foldhash::HashMap::<_, Vec<_>>::default();
    for &(name, arity, body) in tables.into_iter().flatten() {
        all.entry(name).or_default().push(Builtin {
            name,
            arity,
            body,
            definition: OnceLock::new(),
        });
    }
    all
});

pub(super) fn find(name: &str, arity: usize) -> Option<&'static Builtin> {
    BUILTINS.get(name)?.iter().find(|builtin| builtin.arity == arity)
}

/// The names of the builtins that read a time zone.
pub(super) fn zone_readers() -> impl Iterator<Item = &'static str> {
    dates::ZONE_TABLE.iter().map(|(name, ..)| *name)
}

/// Every name and arity, sorted.
pub(super) fn signatures<'n>() -> Vec<(&'n str, usize)> {
    let mut all: Vec<_> = BUILTINS.values().flatten().map(|one| (one.name, one.arity)).collect();
    all.retain(|(name, _)| *name != LONG_LITERAL);
    all.sort_unstable();
    all
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.name, self.arity)
    }
}

impl Builtin {
    pub(super) fn call(&'static self, arguments: Vec<Term>) -> Kind {
        let call = Call { builtin: self, arguments, regex: OnceLock::new(), native: None };
        Kind::Builtin(Box::new(call))
    }

    /// The body, if it is written in jq.
    pub(crate) fn definition(&self) -> Option<&Definition> {
        let Body::Jq(source) = self.body else { return None };
        self.definition.get_or_init(|| super::syntax::compile_definition(source)).as_ref()
    }

    /// `widest` is the most outputs that any argument has.
    pub(super) fn outputs(&self, arguments: &[Term], widest: Outputs) -> Outputs {
        match self.body {
            Body::Function(_) | Body::Primitive(_) => widest,
            Body::Filter(_) => Outputs::One,
            Body::Mapping(_) if widest == Outputs::One => widest,
            Body::Mapping(_) | Body::Stream(_) => Outputs::Many,
            Body::Control(control) => control.outputs(widest),
            Body::Jq(_) => self.definition().map_or(Outputs::Many, |body| body.outputs(arguments)),
        }
    }

    /// Whether [`Call::value`] can run it.
    pub(super) fn returns(&self) -> bool {
        matches!(self.body, Body::Function(_) | Body::Primitive(_) | Body::Filter(_))
    }
}

/// What a builtin is called with. It dereferences to the meter.
struct Context<'c, 'a> {
    machine: &'c Machine<'a>,
    env: &'c Env<'a>,
    call: &'a Call,
}

impl<'a> std::ops::Deref for Context<'_, 'a> {
    type Target = Meter<'a>;

    fn deref(&self) -> &Meter<'a> {
        &self.machine.meter
    }
}

impl<'a> Context<'_, 'a> {
    fn argument(&self, position: usize) -> &'a Term {
        &self.call.arguments[position]
    }

    fn run<V: Flow>(&self, position: usize, input: V, out: Out<V>) -> Outcome {
        self.machine.run(self.argument(position), self.env, input, out)
    }

    fn first(&self, position: usize, input: &Value) -> Outcome<Option<Value>> {
        self.machine.peek(self.argument(position), self.env, input)
    }

    fn with<V: Flow>(
        &self,
        position: usize,
        input: V,
        then: &mut dyn FnMut(V, Value) -> Outcome,
    ) -> Outcome {
        self.machine.with(self.argument(position), self.env, input, then)
    }

    /// Each combination of the outputs of all arguments.
    fn with_all(&self, input: Value, then: &mut dyn FnMut(Value, &[Value]) -> Outcome) -> Outcome {
        self.machine.product(self.call.arguments.iter(), self.env, input, &mut Vec::new(), then)
    }

    fn apply(&self, function: Function, input: Value) -> Outcome<Value> {
        let mut values = [const { Value::Null }; 3];
        for (value, argument) in values.iter_mut().zip(&self.call.arguments).rev() {
            *value = self.machine.look(argument, self.env, &input)?;
        }
        function(self, input, &values[..self.call.arguments.len()])
    }

    fn generate(&self, input: Value, out: Out) -> Outcome {
        match self.call.builtin.body {
            Body::Function(function) => {
                self.with_all(input, &mut |input, values| out(function(self, input, values)?))
            }
            Body::Primitive(function) => {
                let terms = self.call.arguments.iter().rev();
                self.machine.product(
                    terms,
                    self.env,
                    input,
                    &mut Vec::new(),
                    &mut |input, values| {
                        out(function(self, input, &Vec::from_iter(values.iter().rev().cloned()))?)
                    },
                )
            }
            Body::Filter(filter) => filter(self, input).and_then(out),
            Body::Stream(generator) | Body::Mapping(generator) => generator(self, input, out),
            Body::Control(_) | Body::Jq(_) => Ok(()),
        }
    }
}

impl Call {
    /// The output of a call that has exactly one.
    pub(super) fn value<'a>(
        &'a self,
        machine: &Machine<'a>,
        env: &Env<'a>,
        input: Value,
    ) -> Outcome<Value> {
        let (_level, context) = (machine.meter.enter()?, Context { machine, env, call: self });
        match self.builtin.body {
            Body::Function(function) | Body::Primitive(function) => context.apply(function, input),
            Body::Filter(filter) => filter(&context, input),
            _ => Ok(input),
        }
    }

    pub(super) fn run<'a, V: Flow>(
        &'a self,
        machine: &Machine<'a>,
        env: &Env<'a>,
        input: V,
        out: Out<V>,
    ) -> Outcome {
        let (_level, context) = (machine.meter.enter()?, Context { machine, env, call: self });
        match self.builtin.body {
            Body::Control(control) => control.run(&context, input, out),
            _ => input.compute(out, &mut |input, out| context.generate(input, out)),
        }
    }
}
