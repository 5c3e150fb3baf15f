//! One call in a fresh runtime. Nothing is added to the language but `console` and the input.

use super::exception::explain;
use super::input::Input;
use super::output::Output;
use super::stop::{Interrupter, Stop};
use crate::code::builder::Caps;
use crate::code::fault::{Fault, Thrown};
use crate::code::log::{Log, MAX_TEXT};
use flowgraph::Value;
use flowgraph::capability::{CallContext, CodeRequest};
use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, FromJs, Function, Object, Promise, Runtime};
use std::rc::Rc;

/// The bytes of stack that code may use.
pub(super) const STACK: usize = 4 << 20;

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
    let unavailable = |error| Fault::Unavailable(format!("JavaScript did not start: {error}"));
    let runtime = Runtime::new().map_err(unavailable)?;
    let context = Context::full(&runtime).map_err(unavailable)?;
    let interrupter = Rc::new(Interrupter::new(call.stop.clone()));
    let handler = interrupter.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || handler.should_throw())));
    runtime.set_memory_limit(call.memory);
    runtime.set_max_stack_size(STACK);
    context.with(|ctx| {
        let helpers = prepare(&ctx, call, interrupter).map_err(unavailable)?;
        let fault = |abort, wrap: fn(Thrown) -> Fault| match abort {
            _ if call.stop.is_set() => Fault::Cancelled,
            Abort::Fault(fault) => fault,
            Abort::Engine(error) => explain(&ctx, &helpers, call, error, wrap),
        };
        // The head shares the source's first line, so that line numbers are the source's own.
        let source = format!("(async function () {{{}\n}})", call.request.source());
        let main = eval(&ctx, "source", &source).map_err(|e| fault(e.into(), Fault::Syntax))?;
        invoke(&ctx, &helpers, call, main).map_err(|abort| fault(abort, Fault::Thrown))
    })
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
    let (log, stop) = (Log::new(&call.context), call.stop.clone());
    let write = move |level: String, text: rquickjs::String<'js>| {
        text.to_string_lossy().map(|text| !stop.is_set() && log.write(&level, &text))
    };
    let write = Function::new(ctx.clone(), write)?;
    let waste = Function::new(ctx.clone(), move || interrupter.steps_to_waste())?;
    eval::<Function>(ctx, "prelude", include_str!("prelude.js"))?.call((write, waste, MAX_TEXT))
}

fn invoke<'js>(
    ctx: &Ctx<'js>,
    helpers: &Object<'js>,
    call: &Call,
    main: Function<'js>,
) -> Result<Value, Abort> {
    // Globals, where parameters would clash with a source's own `const items`.
    let mut input = Input::new(ctx.clone());
    ctx.globals().set("item", input.convert(call.request.item())?)?;
    if let Some(items) = call.request.items() {
        ctx.globals().set("items", input.array(items)?)?;
    }
    let result = main.call::<_, Promise>(())?.finish()?;
    Output::new(call, helpers.get("tagOf")?, input.into_orders()).convert(result)
}
