//! The caps on JavaScript, against code that tries to outlive them.

use crate::code::{request, run, watched};
use flowgraph::capability::{CallContext, Code};
use flowgraph::{Failure, value};
use flowgraph_connect::code::{CodeRunner, CodeRunnerBuilder};
use futures::executor::block_on;
use futures::future::{Either, join_all, select};
use futures::{FutureExt, StreamExt};
use std::time::Duration;

const ENDLESS: [&str; 12] = [
    "for (;;);",
    "for (;;) try { for (;;); } catch {} finally { continue }",
    "for (;;) try { /^(a+)+$/.test('a'.repeat(60) + 'b') } catch {}",
    "for (;;) await 0",
    "const again = () => void Promise.resolve().then(again); again(); await new Promise(() => {})",
    "for (;;) (async () => { for (;;); })().catch(() => {})",
    "for (;;) new Promise(() => { for (;;); })",
    "const nest = n => { for (;;) n && new Promise(() => nest(n - 1)) }; nest(20)",
    "const all = {[Symbol.iterator]: () => all, next: () => ({}), return() { for (;;); }};
     for (;;) try { for (const _ of all) throw 1 } catch {}",
    "Error.prepareStackTrace = () => { for (;;); }; for (;;) new Promise(() => { for (;;) Error() })",
    "for (;;) (async function* () { for (;;); })().next()",
    "return {get a() { for (;;); }}",
];

fn fail(builder: CodeRunnerBuilder, source: &str) -> Failure {
    block_on(run(&builder.build(), request("javascript", source, 0))).unwrap_err()
}

#[test]
fn endless_code_times_out_and_its_thread_ends() {
    let builder = CodeRunner::builder().timeout(Duration::from_millis(300)).max_memory(1 << 20);
    for source in ENDLESS {
        println!("{source}");
        let (context, progress) = watched();
        let result =
            block_on(builder.clone().build().run(request("javascript", source, 0), &context));
        let failure = result.unwrap_err();
        assert_eq!((failure.code(), failure.is_doubtful()), ("timeout", false), "{source}");
        drop(context);
        assert_eq!(block_on(progress.count()), 0);
    }
}

#[test]
fn dropping_or_cancelling_a_call_ends_its_thread() {
    let runner = CodeRunner::builder().timeout(Duration::MAX).max_memory(1 << 20).build();
    for (source, cancel) in ENDLESS.into_iter().flat_map(|s| [(s, false), (s, true)]) {
        println!("{source}");
        let (context, mut progress) = watched();
        let (context, canceller) = context.cancellable();
        let call =
            runner.run(request("javascript", &format!("console.log(); {source}"), 0), &context);
        let Either::Right((_, call)) = block_on(select(call, progress.next())) else {
            panic!("{source} ended");
        };
        if cancel {
            drop(canceller);
            assert_eq!(block_on(call).unwrap_err().code(), "cancelled");
        } else {
            drop(call);
        }
        drop(context);
        assert_eq!(block_on(progress.count()), 0);
    }
}

#[test]
fn one_long_step_delays_neither_the_answer_nor_the_next_call() {
    // The step is the host's own sink, which returns only when the test lets it.
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let sink = move |_| released.lock().unwrap().recv().unwrap_or_default();
    let context = CallContext::new("key").with_progress(sink);
    let runner = CodeRunner::builder().timeout(Duration::from_secs(8)).max_concurrency(1).build();
    let stuck = block_on(runner.run(request("javascript", "console.log()", 0), &context));
    assert_eq!(stuck.unwrap_err().code(), "timeout");
    assert_eq!(block_on(run(&runner, request("javascript", "return 1", 0))), Ok(value!(1)));
    drop(release);
}

#[test]
fn calls_past_the_bound_wait_their_turn() {
    let runner = CodeRunner::builder().timeout(Duration::MAX).max_concurrency(1).build();
    let (context, mut progress) = watched();
    let start = |source| runner.run(request("javascript", source, 0), &context);
    let (mut first, mut never) =
        (start("console.log('first'); for (;;);"), start("console.log('never')"));
    let mut third = start("console.log('third')");
    assert!([&mut first, &mut never, &mut third].into_iter().all(|c| c.now_or_never().is_none()));
    assert_eq!(block_on(progress.next()).unwrap()["log"], "first");
    drop((never, first));
    block_on(third).unwrap();
    assert_eq!(block_on(progress.next()).unwrap()["log"], "third");
    let results = block_on(join_all((0..20).map(|_| start("return 1"))));
    assert_eq!(results, vec![Ok(value!(1)); 20]);
}

#[test]
fn memory_is_capped() {
    let small = || CodeRunner::builder().max_memory(2 << 20);
    for source in [
        "const all = []; for (;;) all.push('x'.repeat(1000) + all.length)",
        "globalThis.all = null; for (;;) all = {all}",
        "try { new ArrayBuffer(1 << 30) } catch { return 'caught' }",
        "const all = []; for (;;) all.push(new RegExp('[\\\\p{L}]' + all.length, 'u'))",
        "const all = new Map(); for (let i = 0; ; i++) { all.set(i, [i]) }",
        "/(?:a|b)*c/.test('ab'.repeat(400000))",
    ] {
        let failure = fail(small(), source);
        assert_eq!(failure.code(), "memory_limit", "{source}: {failure}");
    }

    let input = request("javascript", "", "x".repeat(3 << 20));
    assert_eq!(block_on(run(&small().build(), input)).unwrap_err().code(), "memory_limit");
}

#[test]
fn code_that_has_filled_its_memory_still_stops() {
    let fill =
        "globalThis.all = null; const fill = () => { try { for (;;) all = {all} } catch {} };";
    for rest in [
        "fill(); for (;;);",
        "fill(); for (;;) try { for (;;); } catch {}",
        "for (;;) new Promise(() => { for (;;) fill() })",
    ] {
        for step in 0..8 {
            let builder = CodeRunner::builder().timeout(Duration::from_millis(50));
            let runner = builder.max_memory((1 << 20) + step * 24).build();
            let (context, progress) = watched();
            let call = runner.run(request("javascript", &format!("{fill}{rest}"), 0), &context);
            let failure = block_on(call).unwrap_err();
            assert!(matches!(failure.code(), "timeout" | "memory_limit"), "{failure}");
            drop(context);
            assert_eq!(block_on(progress.count()), 0);
        }
    }
}

#[test]
fn no_nesting_overflows_the_stack() {
    for source in [
        format!("return {}1{}", "(".repeat(200_000), ")".repeat(200_000)),
        "JSON.parse('['.repeat(1e6))".into(),
        "new RegExp('(?:'.repeat(1e6))".into(),
        "let a = []; for (let i = 0; i < 2e5; i++) a = [a]; JSON.stringify(a)".into(),
        "let p = {}; for (let i = 0; i < 2e5; i++) p = new Proxy(p, {}); return p".into(),
        "const f = async () => { await f() }; await f()".into(),
    ] {
        let failure = fail(CodeRunner::builder(), &source);
        assert!(
            failure.code() == "stack_limit" || failure.message().contains("stack"),
            "{failure}"
        );
    }
}

#[test]
fn the_size_of_a_result_is_capped() {
    for source in [
        "return 'x'.repeat(2000)",
        "return new Array(2 ** 32 - 1)",
        "let a = []; for (let i = 0; i < 90; i++) a = [a, a]; return a",
    ] {
        assert_eq!(
            fail(CodeRunner::builder().max_result_size(1000), source).code(),
            "result_too_large"
        );
    }
}
