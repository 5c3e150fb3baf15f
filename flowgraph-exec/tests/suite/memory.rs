//! The bounds on what one run holds, and on what all runs of an engine do.

use crate::durable::Bench;
use crate::support::{graph, start};
use allocation_counter::measure;
use flowgraph::{Graph, Limits, value};
use flowgraph_exec::{Engine, Outcome, RunOptions, Status};
use futures::FutureExt;
use futures::executor::block_on;

const LIMIT: u64 = 32 << 20;
const TEXT: &str = r#"'="x" * 100000'"#;

fn bounded(engine: Engine) -> Engine {
    engine.with_limits(Limits::default().with_run_size(LIMIT))
}

/// Also checks that the process did not hold much more than the limit.
fn run(graph: &Graph, options: RunOptions) -> Outcome {
    let mut outcome = None;
    let used = measure(|| outcome = Some(block_on(start(&bounded(Engine::new()), graph, options))));
    assert!(used.bytes_max < 2 * LIMIT, "{used:?}");
    outcome.unwrap()
}

fn code(outcome: &Outcome) -> &str {
    outcome.error().map_or("", |error| error.code())
}

/// A row of transforms with this config. The last node reads the items of them all, if `is_kept`.
fn row(length: usize, config: &str, is_kept: bool) -> Graph {
    let ids = Vec::from_iter((0..length).map(|n| format!("t{n}")));
    let nodes = ids.iter().map(|id| format!("{{id: {id}, kind: transform, config: {config}}}, "));
    let kept = ids.iter().filter(|_| is_kept).map(|id| format!(" + (nodes.{id}.items | length)"));
    let last = format!(
        "{{id: last, kind: transform, execution: once, config: {{value: '=0{}'}}}}",
        kept.collect::<String>()
    );
    graph(&(nodes.collect::<String>() + &last), &format!("start {} last", ids.join(" ")))
}

#[test]
fn nodes_that_are_each_within_their_limits_fail_the_run_together() {
    let outcome =
        run(&row(24, &format!("{{value: {TEXT}}}"), true), RunOptions::new().items(0..100));
    assert_eq!(code(&outcome), "memory_limit");
    assert!(outcome.error().unwrap().message().contains("`run_size`"));
}

#[test]
fn what_a_run_has_let_go_does_not_count_unless_its_trace_keeps_it() {
    let flow = row(8, &format!("{{value: {TEXT}}}"), false);
    assert_eq!(run(&flow, RunOptions::new().items(0..100)).status(), Status::Completed);
    assert_eq!(code(&run(&flow, RunOptions::new().items(0..100).trace(true))), "memory_limit");
}

#[test]
fn what_items_share_counts_once() {
    let text = "x".repeat(1 << 20);
    let items = (0..10).map(|n| value!({"n": n, "deep": {"er": [format!("{n}{text}")]}}));
    let flow = row(24, "{set: {n: =item.n + 1}}", true);
    assert_eq!(run(&flow, RunOptions::new().items(items)).output(), [240]);
}

#[test]
fn it_counts_once_for_the_engine_too() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("look");
    let engine = bench.engine().detached();
    let nodes = "{id: all, kind: split_out, config: {from: '=[range(100)]'}},
                 {id: it, kind: transform, config: {value: {n: =item, text: =trigger}}},
                 {id: look, kind: tool_call, config: {tool: look}}";
    let options = RunOptions::new().input("x".repeat(1 << 20));
    let mut run = start(&engine, &graph(nodes, "start all it look"), options);
    assert!((0..10).all(|_| run.outcome().now_or_never().is_none()));
    assert!((1 << 20..2 << 20).contains(&engine.memory_held()), "{}", engine.memory_held());
}

#[test]
fn templates_and_parsed_text_count_as_new() {
    let template = format!("{{value: {{deep: ['{}{{{{ index }}}}']}}}}", "x".repeat(100_000));
    assert_eq!(
        code(&run(&row(24, &template, true), RunOptions::new().items(0..100))),
        "memory_limit"
    );
    let parsing = row(24, "{value: '=trigger | fromjson'}", true);
    let options = RunOptions::new().input(format!("[{}1]", "1,".repeat(150_000)));
    assert_eq!(code(&run(&parsing, options)), "memory_limit");
}

#[test]
fn keys_calls_and_parallel_passes_count_too() {
    let ask = "{id: ask, kind: approval, config: {message: Go}}";
    for (nodes, paths) in [
        (format!("{{id: it, kind: sort, config: {{by: [{{key: {TEXT}}}]}}}}"), "start it"),
        (
            format!("{{id: it, kind: approval, config: {{message: Go, subject: {TEXT}}}}}"),
            "start it",
        ),
        (
            format!(
                "{{id: each, kind: for_each, concurrency: 2000}}, {{id: it, kind: transform, config: {{value: {TEXT}}}}}, {ask}"
            ),
            "start each.body it ask.approved each",
        ),
    ] {
        let outcome = run(&graph(&nodes, paths), RunOptions::new().items(0..2000));
        assert_eq!(code(&outcome), "memory_limit", "{nodes}");
    }
}

#[test]
fn so_do_the_fields_of_one_item() {
    let fields = Vec::from_iter((0..40).map(|n| format!(r#"f{n}: '="x" * 3000000'"#)));
    let node = format!("{{id: it, kind: transform, config: {{set: {{{}}}}}}}", fields.join(", "));
    assert_eq!(code(&run(&graph(&node, "start it"), RunOptions::new())), "memory_limit");
}

#[test]
fn a_list_is_not_copied_to_more_edges_than_there_is_room_for() {
    let nodes = Vec::from_iter((0..200).map(|n| format!("{{id: t{n}, kind: transform}}")));
    let paths = Vec::from_iter((0..200).map(|n| format!("start t{n}")));
    let outcome =
        run(&graph(&nodes.join(", "), &paths.join(", ")), RunOptions::new().items(0..20_000));
    assert_eq!((code(&outcome), outcome.error().unwrap().node()), ("memory_limit", "start"));
}

#[test]
fn a_dry_run_stops_at_the_limit() {
    let engine = bounded(Engine::new());
    let flow = engine.compile(&row(24, &format!("{{value: {TEXT}}}"), true)).unwrap();
    let options = RunOptions::new().items(0..100);
    let used = measure(|| assert!(engine.dry_run(&flow, options).unwrap().coverage.cut_short));
    assert!(used.bytes_max < 2 * LIMIT, "{used:?}");
}

#[test]
fn a_resume_takes_a_run_no_further_past_its_limit() {
    let bench = Bench::default();
    let engine = bench.engine().with_limits(Limits::default().with_run_size(200_000));
    let node = "{id: it, kind: transform, config: {value: '=[range(30000) | tostring]'}}";
    let run = start(&engine, &graph(node, "start it"), RunOptions::new().run_id("r"));
    assert_eq!(code(&block_on(run)), "memory_limit");
    (0..3).for_each(|_| assert_eq!(code(&bench.resume("r")), "memory_limit"));
}

#[test]
fn nor_does_the_replay_after_a_crash() {
    let bench = Bench::default();
    let flow = row(8, &format!("{{value: {TEXT}}}"), true);
    let mut run =
        start(&bounded(bench.engine()), &flow, RunOptions::new().items(0..100).run_id("r"));
    block_on(run.stored()).unwrap();
    drop(run);
    let resumed = block_on(bench.engine().resume("r", flowgraph_exec::ResumeOptions::new()));
    assert_eq!(code(&block_on(resumed.unwrap())), "memory_limit");
}

#[test]
fn a_history_stops_at_the_limit_and_still_has_the_outcome() {
    let engine = bounded(Bench::default().engine());
    let flow = row(8, &format!("{{value: {TEXT}}}"), false);
    block_on(start(&engine, &flow, RunOptions::new().items(0..100).run_id("r")));
    let history = block_on(engine.history("r")).unwrap();
    assert_eq!(history.outcome().output(), [0]);
    assert_eq!(history.outcome().warnings()[0].code(), "history_cut");
    assert!(history.steps().len() < 8);
}

#[test]
fn the_run_that_takes_an_engine_past_its_limit_fails_and_can_be_resumed() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("look");
    let engine = bench.engine().with_memory_limit(16 << 20);
    let nodes = format!(
        "{{id: it, kind: transform, config: {{value: {TEXT}}}}}, {{id: look, kind: tool_call, config: {{tool: look}}}}"
    );
    let flow = graph(&nodes, "start it look");
    let begin = |id: &str, items: u64| {
        let mut run = start(&engine, &flow, RunOptions::new().items(0..items).run_id(id));
        ((0..20).find_map(|_| run.outcome().now_or_never()), run)
    };
    assert!(!engine.is_short_of_memory());
    let (first, small) = (begin("first", 100), begin("small", 1));
    assert!(first.0.is_none() && small.0.is_none() && engine.is_short_of_memory());
    assert_eq!(code(&begin("second", 100).0.unwrap()), "memory_limit");

    drop((first, small));
    assert_eq!(engine.memory_held(), 0);
    bench.stuck.lock().unwrap().clear();
    assert_eq!(bench.resume("second").output().len(), 100);
}

fn many_calls() -> Graph {
    let nodes = "{id: look, kind: tool_call, config: {tool: look, args: {n: =item}}},
                 {id: ok, kind: approval, execution: once, config: {message: Go}},
                 {id: pay, kind: tool_call, config: {tool: pay}}";
    graph(nodes, "start look ok.approved pay")
}

#[test]
fn a_run_fails_once_its_journal_is_too_large_and_a_fork_goes_on() {
    let bench = Bench::default();
    let engine = bench.engine().with_limits(Limits::default().with_journal_size(20_000));
    let outcome =
        block_on(start(&engine, &many_calls(), RunOptions::new().items(0..200).run_id("r")));
    assert_eq!((code(&outcome), code(&bench.resume("r"))), ("journal_limit", "journal_limit"));
    let before = bench.calls().split(' ').count();
    assert!((10..60).contains(&before), "{before}");
    assert_eq!(code(block_on(engine.history("r")).unwrap().outcome()), "journal_limit");

    assert_eq!(crate::repair::fork(&bench, "r", &many_calls()).1.status(), Status::Waiting);
    assert_eq!(before + bench.calls().split(' ').count(), 200);
}

#[test]
fn the_records_that_a_snapshot_stands_for_count_and_are_read_by_one_at_a_time() {
    let bench = Bench::default();
    let engine = bench.engine().with_limits(Limits::default().with_journal_size(4 << 20));
    let options = RunOptions::new().items(0..2000).run_id("r");
    let waiting = block_on(start(&engine, &many_calls(), options));
    let peak = |readers: usize| {
        let read = |_| engine.history("r").map(|history| assert!(history.is_ok()));
        measure(|| drop(block_on(futures::future::join_all((0..readers).map(read))))).bytes_max
    };
    assert!(peak(4) < 2 * peak(1));

    // This alone would fit.
    let answer = flowgraph::capability::Answer::approve().by("x".repeat(7 << 19));
    block_on(engine.answer("r", waiting.waiting()[0].id(), answer)).unwrap();
    let resumed = block_on(engine.resume("r", Default::default())).unwrap();
    assert_eq!(code(&block_on(resumed)), "journal_limit");
}
