//! Parses a source for the validator, without running it.

use super::sandbox::{Abort, HEAD, STACK, function_of};
use crate::fault::Fault;
use crate::log::clip;
use flowgraph::{Failure, value};
use rquickjs::{Context, Ctx, Runtime};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// QuickJS cannot be stopped while it compiles, so a longer source is left to its run.
const LONGEST_SOURCE: usize = 64 << 10;
/// The most sources whose results are kept.
const KEPT: usize = 256;

/// It keeps its results, since a flow is validated again for each fix that is tried.
#[derive(Clone, Default)]
pub(crate) struct Parser(Arc<Mutex<HashMap<String, Result<(), Failure>>>>);

impl Parser {
    pub(crate) fn check(&self, source: &str) -> Result<(), Failure> {
        if source.len() > LONGEST_SOURCE {
            return Ok(());
        }
        let results = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = results().get(source) {
            return known.clone();
        }
        // If QuickJS cannot be started, nothing is known against the source.
        let Some(result) = on_own_stack(source) else { return Ok(()) };
        let mut results = results();
        if let Some(any) = results.keys().next().filter(|_| results.len() >= KEPT).cloned() {
            results.remove(&any);
        }
        results.insert(source.into(), result.clone());
        result
    }
}

fn on_own_stack(source: &str) -> Option<Result<(), Failure>> {
    let parse = || {
        let runtime = Runtime::new().ok()?;
        runtime.set_max_stack_size(STACK);
        Context::full(&runtime).ok()?.with(|ctx| match function_of(&ctx, source) {
            Ok(_) => Some(Ok(())),
            Err(Abort::Fault(Fault::Syntax(fault))) => {
                Some(Err(Failure::new("code_syntax", fault.message)))
            }
            Err(_) => syntax_error(&ctx, source).map(Err),
        })
    };
    let thread = std::thread::Builder::new().name("flowgraph-js".into()).stack_size(2 * STACK);
    std::thread::scope(|scope| thread.spawn_scoped(scope, parse).ok()?.join().ok()?)
}

/// The exception that waits in the context, if it is a `SyntaxError`.
fn syntax_error(ctx: &Ctx<'_>, source: &str) -> Option<Failure> {
    let error = ctx.catch().into_object()?;
    let member = |name: &str| error.get::<_, String>(name).ok();
    member("name").filter(|name| name == "SyntaxError")?;
    let failure = Failure::new("code_syntax", clip(&member("message")?));
    let Some((line, column)) = member("stack").as_deref().and_then(position) else {
        return Some(failure);
    };
    let (lines, last) = (source.lines().count().max(1), source.lines().last().unwrap_or_default());
    // Past the last line is only the brace that closes the function.
    if line > lines {
        let failure = failure.with_message("the source ends too early: look for an open bracket");
        return Some(failure.with_details(value!({"line": lines, "column": last.len() + 1})));
    }
    let column = if line == 1 { column.saturating_sub(HEAD.len()).max(1) } else { column };
    Some(failure.with_details(value!({"line": line, "column": column})))
}

fn position(stack: &str) -> Option<(usize, usize)> {
    let (line, column) = stack.split_once("at source:")?.1.lines().next()?.split_once(':')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}

impl std::fmt::Debug for Parser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parser").finish_non_exhaustive()
    }
}
