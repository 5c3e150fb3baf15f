//! One call in a fresh runtime. Nothing is added to the language but `console` and the input.

use super::exception::explain;
use super::input::Input;
use super::locale;
use super::output::Output;
use super::stop::{Interrupter, RESERVE, Stop};
use crate::builder::Caps;
use crate::fault::{Fault, Thrown};
use crate::log::{Log, MAX_TEXT};
use flowgraph::Value;
use flowgraph::capability::{CallContext, CodeRequest};
use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, FromJs, Function, Object, Persistent, Promise, Runtime};
use std::rc::Rc;

/// The bytes of stack that code may use.
pub(super) const STACK: usize = 4 << 20;

const MAX_SOURCE: usize = 1 << 20;

/// It shares the source's first line, so that line numbers are the source's own.
pub(super) const HEAD: &str = "throw __main; async function __main() {";

pub(super) struct Call {
    pub(super) request: CodeRequest,
    pub(super) context: CallContext,
    pub(super) caps: Caps,
    pub(super) memory: usize,
    pub(super) stop: Stop,
}

/// Why a call ended early. An exception still waits in the context.
pub(super) enum Abort {
    Engine(rquickjs::Error),
    Fault(Fault),
}

impl From<rquickjs::Error> for Abort {
    fn from(error: rquickjs::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Fault> for Abort {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub(super) fn run(call: &Call) -> Result<Value, Fault> {
    if call.request.source().len() > MAX_SOURCE {
        let message = format!("the source is longer than {MAX_SOURCE} bytes: pass data as items");
        return Err(Fault::Syntax(Thrown { message, line: None }));
    }
    let unavailable = |error| Fault::Unavailable(format!("JavaScript did not start: {error}"));
    let runtime = Runtime::new().map_err(unavailable)?;
    let context = Context::full(&runtime).map_err(unavailable)?;
    let interrupter = Rc::new(Interrupter::new(call.stop.clone()));
    let _armed = context.with(|ctx| interrupter.arm(&ctx)).map_err(unavailable)?;
    let handler = interrupter.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || handler.should_throw())));
    runtime.set_max_stack_size(STACK);
    let helpers = context.with(|ctx| {
        let helpers = prepare(&ctx, call, interrupter.clone()).map_err(unavailable)?;
        compile(&ctx, &helpers, call)
            .map_err(|abort| explain(&helpers, call, abort, Fault::Syntax))?;
        Ok(Persistent::save(&ctx, helpers))
    })?;
    // Only now, because QuickJS's compiler can crash when it runs out of memory. The cap on the
    // source bounds it instead, and the prelude takes away the ways to compile more.
    runtime.set_memory_limit(call.memory.saturating_add(RESERVE));
    context.with(|ctx| {
        let helpers = helpers.restore(&ctx).map_err(unavailable)?;
        invoke(&ctx, &helpers, call).map_err(|abort| explain(&helpers, call, abort, Fault::Thrown))
    })
}

/// Makes the source the helper `main`.
fn compile<'js>(ctx: &Ctx<'js>, helpers: &Object<'js>, call: &Call) -> Result<(), Abort> {
    let main = function_of(ctx, call.request.source())?;
    // QuickJS calls the stack hook for a thrown non-`Error` only if the last throw was caught.
    eval::<()>(ctx, "prelude", "try { throw 0 } catch {}")?;
    Ok(helpers.set("main", main)?)
}

/// The function whose body is the source. None of it runs, even if it closes the function early.
pub(super) fn function_of<'js>(
    ctx: &Ctx<'js>,
    source: &str,
) -> Result<rquickjs::Value<'js>, Abort> {
    let script = format!("{HEAD}{source}\n}}");
    let function = script.trim_start_matches("throw __main; ");
    eval::<()>(ctx, "source", &script).ok();
    let main = ctx.catch();
    if !main.is_function() {
        return Err(ctx.throw(main).into());
    }
    if main.get::<Coerced<String>>()?.0 != function {
        let message = "the source is not one function body: look for a stray `}`".into();
        return Err(Fault::Syntax(Thrown { message, line: None }).into());
    }
    Ok(main)
}

fn eval<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<T> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.into());
    ctx.eval_with_options(source, options)
}

fn prepare<'js>(
    ctx: &Ctx<'js>,
    call: &Call,
    interrupter: Rc<Interrupter>,
) -> rquickjs::Result<Object<'js>> {
    eval::<()>(ctx, "prelude", include_str!("utc.js"))?;
    eval::<Function>(ctx, "prelude", include_str!("locale/methods.js"))?
        .call::<_, ()>((locale::functions(ctx)?,))?;
    let (log, stop) = (Log::new(&call.context), call.stop.clone());
    let write = move |level: String, text: rquickjs::String<'js>| {
        text.to_string_lossy().map(|text| !stop.is_set() && log.write(&level, &text))
    };
    let write = Function::new(ctx.clone(), write)?;
    let waste = Function::new(ctx.clone(), move |was_cut| interrupter.steps_to_waste(was_cut))?;
    eval::<Function>(ctx, "prelude", include_str!("prelude.js"))?.call((write, waste, MAX_TEXT))
}

fn invoke<'js>(ctx: &Ctx<'js>, helpers: &Object<'js>, call: &Call) -> Result<Value, Abort> {
    // Globals, where parameters would clash with a source's own `const items`.
    let mut input = Input::new(ctx.clone());
    ctx.globals().set("item", input.convert(call.request.item())?)?;
    ctx.globals().set("values", input.convert(call.request.values())?)?;
    if let Some(items) = call.request.items() {
        ctx.globals().set("items", input.array(items)?)?;
    }
    let result = helpers.get::<_, Function>("main")?.call::<_, Promise>(())?.finish()?;
    Output::new(call, helpers.get("tagOf")?, input.into_orders()).convert(result)
}
