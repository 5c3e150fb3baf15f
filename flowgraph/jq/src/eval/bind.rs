//! The terms that add bindings: `as`, `reduce`, `foreach` and calls.

use super::env::Binding;
use super::{Env, Flow, Machine, Out};
use crate::ir::{Definition, Fold, Kind, Passing, Term};
use crate::stop::{Outcome, Stop};
use flowgraph_value::Value;
use std::mem::{replace, take};

impl<'a> Machine<'a> {
    /// Calls `then` for each combination of the bindings' outputs.
    pub(super) fn bind(
        &self,
        bindings: &'a [Term],
        env: &Env<'a>,
        input: &Value,
        then: &mut dyn FnMut(&Env<'a>) -> Outcome,
    ) -> Outcome {
        let plain = bindings.iter().take_while(|term| !term.is_generator()).count();
        let (_level, mut env) = (self.meter.enter()?, env.clone());
        if !self.bind_once(&bindings[..plain], &mut env, input)? {
            return Ok(());
        }
        let Some((generator, rest)) = bindings[plain..].split_first() else { return then(&env) };
        self.run(generator, &env, input.clone(), &mut |value| {
            let env = env.clone().with(&self.meter, Binding::Value(value))?;
            if rest.is_empty() { then(&env) } else { self.bind(rest, &env, input, then) }
        })
    }

    /// Adds bindings that are not generators. False if one of them has no output.
    pub(super) fn bind_once(
        &self,
        bindings: &'a [Term],
        env: &mut Env<'a>,
        input: &Value,
    ) -> Outcome<bool> {
        self.meter.ticks(bindings.len())?;
        for term in bindings {
            let Some(value) = self.peek(term, env, input)? else { return Ok(false) };
            *env = take(env).with(&self.meter, Binding::Value(value))?;
        }
        Ok(true)
    }

    pub(super) fn retry<V: Flow>(
        &self,
        term: &'a Term,
        env: &Env<'a>,
        input: &V,
        out: Out<V>,
    ) -> Outcome {
        let Kind::Retry { source, patterns, body } = &term.kind else { return Ok(()) };
        let _level = self.meter.enter()?;
        self.run(source, env, input.value().clone(), &mut |value: Value| {
            let (mut ended, mut downstream) = (Ok(()), false);
            for pattern in patterns {
                ended = self.run(pattern, env, value.clone(), &mut |variables| {
                    let env = env.clone().with(&self.meter, Binding::Value(variables))?;
                    let out = &mut |value| out(value).inspect_err(|_| downstream = true);
                    self.run(body, &env, input.clone(), out)
                });
                if downstream || !matches!(ended, Err(Stop::Error(_))) {
                    break;
                }
            }
            ended
        })
    }

    pub(super) fn fold<V: Flow>(
        &self,
        fold: &'a Fold,
        env: &Env<'a>,
        input: &V,
        out: Out<V>,
    ) -> Outcome {
        self.run(&fold.init, env, input.clone(), &mut |mut state| {
            self.bind(&fold.bindings, env, input.value(), &mut |env| {
                let before = replace(&mut state, V::loose(Value::Null));
                self.run(&fold.update, env, before, &mut |after| {
                    state = after;
                    let Some(extract) = &fold.extract else { return Ok(()) };
                    self.run(extract, env, state.clone(), out)
                })
            })?;
            if fold.extract.is_none() { out(state) } else { Ok(()) }
        })
    }

    /// The definition and arguments, if `term` calls something written in jq.
    pub(super) fn callee(&self, term: &'a Term) -> Option<(&'a Definition, &'a [Term])> {
        match &term.kind {
            Kind::Call { definition, arguments, .. } => {
                let [shared, own] = self.definitions;
                Some((
                    shared.get(*definition).or_else(|| own.get(definition - shared.len()))?,
                    arguments,
                ))
            }
            Kind::Builtin(call) => Some((call.builtin.definition()?, &call.arguments)),
            _ => None,
        }
    }

    /// What the body of a call sees. `value` gives the value arguments in turn.
    fn callee_env(
        &self,
        term: &'a Term,
        env: &Env<'a>,
        value: &mut dyn FnMut(&'a Term) -> Outcome<Option<Value>>,
    ) -> Outcome<Option<(&'a Term, Env<'a>)>> {
        let Some((definition, arguments)) = self.callee(term) else { return Ok(None) };
        self.meter.ticks(arguments.len())?;
        let mut inner = match term.kind {
            Kind::Call { hidden, .. } => env.without(&self.meter, hidden)?.clone(),
            _ => Env::default(),
        };
        for (passing, argument) in definition.parameters.iter().zip(arguments) {
            let binding = match passing {
                Passing::Value => value(argument).map(|found| found.map(Binding::Value)),
                Passing::Filter => self.closure(argument, env).map(Some),
            };
            let Some(binding) = binding? else { return Ok(None) };
            inner = inner.with(&self.meter, binding)?;
        }
        Ok(Some((&definition.body, inner)))
    }

    /// A parameter that is only passed on is not wrapped again, so recursion builds no chain.
    fn closure(&self, term: &'a Term, env: &Env<'a>) -> Outcome<Binding<'a>> {
        let (term, env) = match term.kind {
            Kind::Parameter(distance) => env.filter(&self.meter, distance)?,
            _ => (term, env.clone()),
        };
        Ok(Binding::Filter(term, env))
    }

    /// Enters a call none of whose value arguments is a generator, and gives its body.
    pub(super) fn call_once(
        &self,
        term: &'a Term,
        env: &mut Env<'a>,
        input: &Value,
    ) -> Outcome<Option<&'a Term>> {
        let _level = self.meter.enter()?;
        let entered = self.callee_env(term, env, &mut |value| self.peek(value, env, input))?;
        Ok(entered.map(|(body, inner)| {
            *env = inner;
            body
        }))
    }

    pub(super) fn call<V: Flow>(
        &self,
        term: &'a Term,
        env: &Env<'a>,
        input: V,
        out: Out<V>,
    ) -> Outcome {
        let Some((definition, arguments)) = self.callee(term) else { return Ok(()) };
        self.meter.ticks(arguments.len())?;
        self.product(
            definition.values(arguments),
            env,
            input,
            &mut Vec::new(),
            &mut |input, all| {
                let mut values = all.iter().cloned();
                let entered = self.callee_env(term, env, &mut |_| Ok(values.next()))?;
                entered.map_or(Ok(()), |(body, env)| self.run(body, &env, input, out))
            },
        )
    }
}
