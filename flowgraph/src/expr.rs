//! jq programs in a flow: what their names stand for, their limits and their failures.

pub use flowgraph_jq::{Change, Environment, Semantics, ZoneRules};
pub use flowgraph_jq::{Library, Name, Program, Reference, SyntaxError, SyntaxFault};

use crate::config::{Field, Problem, Reader};
use crate::{Failure, Limits, Object, Text, Value, object};
use flowgraph_jq::{EvalError, NullOrder};
use std::cell::Cell;
use std::sync::Arc;

/// What the names of a program stand for. A program asks only for what it reads.
pub trait Scope {
    /// `item`, and the program's input `.`.
    fn item(&self) -> &Value;
    /// The value of one of the other names. A failure ends the program; `try` does not catch it.
    fn lookup(&self, name: &Name) -> Result<Value, Failure>;

    /// That of the run, if this is in one.
    fn environment(&self) -> Option<&Environment> {
        None
    }

    /// In work that takes long: what is to stand for the program's result, so that it is not evaluated.
    fn recall(&self, _: &Program) -> Option<Result<Value, Failure>> {
        None
    }

    /// In such work: the program has given this.
    fn remember(&self, _: &Program, _: &Value) {}
}

/// The program's one output, or null if it has none.
#[inline]
pub(crate) fn evaluate(
    program: &Program,
    field: Option<&crate::binding::Expect>,
    scope: &dyn Scope,
    limits: &Limits,
) -> Result<Value, Failure> {
    let environment = scope.environment();
    let takes_long = || environment.is_some_and(|it| it.tally.is_repeating || it.tally.is_high());
    if takes_long()
        && let Some(result) = scope.recall(program)
    {
        return result;
    }
    let failed_lookup = Cell::new(None);
    let lookup = |name: &Name| match scope.lookup(name) {
        Ok(value) => Some(value),
        Err(failure) => {
            failed_lookup.set(Some(failure));
            None
        }
    };
    let picks_branch = field.is_some_and(|field| field.picks_branch);
    let null_order = if picks_branch { NullOrder::Fails } else { NullOrder::False };
    let value = program.eval_in(environment, null_order, scope.item(), &lookup, &limits.for_jq());
    if takes_long()
        && let Ok(value) = &value
    {
        scope.remember(program, value);
    }
    value.map_err(|error| match error {
        EvalError::Raised { message, details } => {
            Failure::new("expression", message).with_details(details)
        }
        EvalError::Limit(message) => Failure::new("expression_limit", message),
        EvalError::Unresolved(_) => {
            failed_lookup.take().unwrap_or_else(|| Failure::new("expression", error.to_string()))
        }
    })
}

/// `settings.functions`. Reading it adds them to the reader's library.
#[derive(Clone, Debug)]
pub struct Functions;

impl Field for Functions {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let sources = Vec::<Text>::read(value, reader)?;
        let mut library = reader.library.as_deref().map(Library::reopened).unwrap_or_default();
        if sources.iter().map(|source| source.len()).sum::<usize>()
            > Limits::default().expression_size()
        {
            return reader.invalid("must be at most 256 KiB in all");
        }
        let known = reader.faults.len();
        for (at, source) in sources.iter().enumerate() {
            if let Err(error) = library.define(source) {
                reader.within(at, |reader| reader.fault::<()>(Problem::Syntax(error)));
            }
        }
        reader.library = Some(Arc::new(library));
        (reader.faults.len() == known).then_some(Self)
    }

    fn schema() -> Object {
        object! {"type" => "array", "items" => object! {"type" => "string"}}
    }
}
