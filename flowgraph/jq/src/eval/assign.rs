//! `=`, `|=`, `+=` and their like.

use super::flow::Path;
use super::{Env, Located, Machine, Out};
use crate::ir::{Assignment, Outputs, Term};
use crate::ops::edit::{Change, delete_paths, modify};
use crate::ops::{access, arithmetic, is_true};
use crate::stop::Outcome;
use flowgraph_value::Value;

impl<'a> Machine<'a> {
    pub(super) fn assign(
        &self,
        how: Assignment,
        [target, value]: [&'a Term; 2],
        env: &Env<'a>,
        input: Value,
        out: Out,
    ) -> Outcome {
        let _level = self.meter.enter()?;
        match how {
            Assignment::Update if value.outputs == Outputs::One => {
                self.change(target, env, input, &mut |old| self.one(value, env, old)).and_then(out)
            }
            Assignment::Update => self.update([target, value], env, input).and_then(out),
            _ => self.with(value, env, input, &mut |input, new| {
                let changed = self.change(target, env, input, &mut |old| match how {
                    Assignment::Apply(op) => arithmetic::apply(&self.meter, op, old, &new),
                    Assignment::Default if is_true(&old) => Ok(old),
                    _ => Ok(new.clone()),
                });
                changed.and_then(&mut *out)
            }),
        }
    }

    /// Finding all paths before the first change lets go of the input, which is then not shared.
    fn paths(&self, target: &'a Term, env: &Env<'a>, input: &Value) -> Outcome<Vec<Path>> {
        let mut paths = Vec::new();
        self.run(target, env, Located::root(input.clone()), &mut |found| {
            found.into_path().map(|path| paths.push(path))
        })?;
        Ok(paths)
    }

    fn change(
        &self,
        target: &'a Term,
        env: &Env<'a>,
        mut root: Value,
        change: Change,
    ) -> Outcome<Value> {
        for path in self.paths(target, env, &root)? {
            modify(&self.meter, &mut root, &path.keys(&self.meter)?, change)?;
        }
        Ok(root)
    }

    /// `|=` with an update that may have no output, which deletes the path.
    fn update(&self, terms: [&'a Term; 2], env: &Env<'a>, mut root: Value) -> Outcome<Value> {
        let ([target, update], meter, mut doomed) = (terms, &self.meter, Vec::new());
        for path in self.paths(target, env, &root)? {
            let keys = path.keys(meter)?;
            match self.first(update, env, access::get_path(meter, &root, &keys)?)? {
                Some(new) => modify(meter, &mut root, &keys, &mut |_| Ok(new.clone())),
                None => meter.array(keys).map(|keys| doomed.push(keys)),
            }?;
        }
        delete_paths(meter, root, &doomed)
    }
}
