//! Which undo calls go out, under which rules.

use super::{FAIL, two_items, undone, write};
use crate::support::{graph, run};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Graph, Value, value};
use flowgraph_exec::mock::{Expect, Mocks, Reply};
use flowgraph_exec::{Budget, Engine, Outcome, RunOptions, Status, UndoStatus};
use std::time::Duration;

/// A call that no reply matches gets the default result.
fn mocked(graph: &Graph, mocks: Mocks) -> Outcome {
    let others = || Reply::default().otherwise();
    let tools = ["book", "free", "pay", "refund"].into_iter();
    let mocks = tools.fold(mocks, |mocks, tool| mocks.tool(tool, others()));
    let mocks = mocks.http("post", others()).shared();
    run(&Engine::new().with_mocks(mocks), graph, two_items())
}

/// Each attempt, such as `pay1`.
fn calls(outcome: &Outcome) -> String {
    let requests = outcome.trace().calls().iter().map(|call| call.request());
    let names = requests.map(|it| format!("{}{}", it["tool"].as_str().unwrap(), it["args"]["n"]));
    names.collect::<Vec<_>>().join(" ")
}

fn with_setting(graph: Graph, key: &str, value: &str) -> Graph {
    graph.as_object().clone().with("settings", flowgraph::object! {key => value}).into()
}

fn second() -> Value {
    value!({"args": {"n": 2}})
}

#[test]
fn a_failed_run_undoes_its_writes_in_reverse_and_keeps_its_error() {
    let nodes = format!("{}, {}", write("book", "free", ""), write("pay", "refund", ""));
    let flow = graph(&nodes, "start book pay");
    let outcome = mocked(&flow, Mocks::new().tool("pay", Reply::error("declined").when(second())));
    assert_eq!(calls(&outcome), "book1 book2 pay1 pay2 refund10 free20 free10");
    assert!(outcome.trace().calls()[4].key().ends_with(":pay.0.undo"));
    let expect = Expect::new(Status::Failed).error("tool_error", "pay").tool_calls("free", 2);
    let expect =
        ["pay", "book", "book"].iter().fold(expect, |it, node| it.undo(node, UndoStatus::Undone));
    expect.check(&outcome).unwrap();
    assert!(Expect::new(Status::Failed).undo("pay", UndoStatus::Undone).check(&outcome).is_err());

    let completed = mocked(&flow, Mocks::new());
    assert_eq!((calls(&completed).as_str(), completed.undo()), ("book1 book2 pay1 pay2", &[][..]));
}

#[test]
fn a_rejection_undoes_and_a_stop_that_completes_does_not() {
    let ended_by = |node: &str| {
        let flow = graph(&format!("{}, {node}", write("pay", "refund", "")), "start pay end");
        mocked(&flow, Mocks::new().answer("end", Answer::reject()))
    };
    let rejected = ended_by("{id: end, kind: approval, config: {message: Go, on_reject: stop}}");
    assert_eq!(
        (rejected.status(), calls(&rejected).as_str()),
        (Status::Rejected, "pay1 pay2 refund20 refund10")
    );
    assert_eq!(calls(&ended_by("{id: end, kind: stop}")), "pay1 pay2");
}

#[test]
fn the_bindings_see_what_the_write_saw_and_an_http_request_can_undo() {
    let nodes = format!(
        "{{id: each, kind: for_each}},
         {{id: post, kind: http_request, config: {{method: POST, url: 'https://shop.example/orders'}},
           undo: {{method: DELETE, url: 'https://shop.example/orders/{{{{ result.body.id }}}}',
             body: '=[item.n, .n, pass, trigger.n, nodes.start.item.n, (items | length)]'}}}}, {FAIL}"
    );
    let created = Reply::value(value!({"body": {"id": "a/b"}})).when(value!({"method": "POST"}));
    let outcome = mocked(
        &graph(&nodes, "start each.body post each.done end"),
        Mocks::new().http("post", created),
    );
    assert_eq!(undone(&outcome), "each.1:post.0 undone, each.0:post.0 undone");
    let request = outcome.trace().calls()[2].request();
    assert_eq!(request["url"], "https://shop.example/orders/a%2Fb");
    assert_eq!(request["body"], value!([2, 2, 1, 2, 2, 1]));
}

#[test]
fn an_undo_that_fails_or_is_denied_is_reported_and_the_earlier_ones_go_on() {
    let nodes = format!(
        "{}, {}, {FAIL}",
        write("book", "free", "retry: {attempts: 2},"),
        write("pay", "refund", "approval: ask,")
    );
    let mocks = Mocks::new()
        .answer("pay", Reply::from(Answer::reject()).when(value!({"subject": {"args": {"n": 20}}})))
        .answer("pay", Reply::from(Answer::approve()).when(value!({"subject": {"tool": "pay"}})))
        .answer(
            "pay",
            Reply::from(Answer::approve()).when(value!({"subject": {"args": {"n": 10}}})),
        )
        .tool("free", Reply::error("busy").retryable().when(value!({"args": {"n": 20}})));
    let outcome = mocked(&graph(&nodes, "start book pay end"), mocks);
    assert_eq!(calls(&outcome), "book1 book2 pay1 pay2 refund10 free20 free20 free10");
    assert_eq!(undone(&outcome), "pay.1 denied, pay.0 undone, book.1 failed, book.0 undone");
    assert_eq!(outcome.undo()[2].error().unwrap().message(), "busy");
    let expect = Expect::new(Status::Failed).error("stopped", "end");
    expect.warning("not_undone", "pay").warning("not_undone", "book").check(&outcome).unwrap();
}

#[test]
fn an_undo_has_the_fields_of_the_loops_and_sub_flows_around_its_write() {
    let nodes = format!(
        "{{id: each, kind: for_each, approval: ask_once, timeout: 1m}},
         {{id: child, kind: sub_workflow, config: {{graph: {{nodes: [{{id: start, kind: trigger}}, {}],
           edges: [{{from: start, to: pay}}]}}}}}}, {FAIL}",
        write("pay", "refund", "idempotent: true, retry: {},")
    );
    let flow = graph(&nodes, "start each.body child each.done end");
    let payments = Reply::from(Answer::approve()).when(value!({"subject": {"tool": "pay"}}));
    let waiting = mocked(&flow, Mocks::new().answer("pay", payments));
    assert_eq!(waiting.waiting()[0].id(), "each.1:child.0:pay.0.undo~ask1");
    assert_eq!(undone(&waiting), "each.1:child.0:pay.0 due, each.0:child.0:pay.0 due");

    // That the write is idempotent says nothing of its undo.
    let mocks = Mocks::new().answer("pay", Answer::approve());
    let late = mocked(&flow, mocks.tool("refund", Reply::hang().when(value!({"args": {"n": 20}}))));
    assert_eq!(calls(&late), "pay1 pay2 refund20 refund10");
    assert_eq!(undone(&late), "each.1:child.0:pay.0 unknown, each.0:child.0:pay.0 undone");
}

#[test]
fn a_doubtful_write_is_settled_first_and_undone_in_its_place() {
    let settled = |more: &str, answer: Option<Answer>| {
        let book = write("book", "free", &format!("timeout: 1s, on_error: route, {more}"));
        let flow =
            graph(&format!("{book}, {}, {FAIL}", write("pay", "refund", "")), "start book pay end");
        let mocks = Mocks::new()
            .tool("book", Reply::hang().when(second()))
            .tool("book", Reply::value(value!({"n": 2})).when(second()).optional());
        mocked(&flow, answer.into_iter().fold(mocks, |mocks, answer| mocks.answer("book", answer)))
    };
    assert_eq!(
        calls(&settled("idempotent: true,", None)),
        "book1 book2 pay1 book2 refund10 free20 free10"
    );
    let asked = settled("", None);
    Expect::new(Status::Waiting)
        .waiting("book", RequestKind::OutcomeUnknown)
        .check(&asked)
        .unwrap();
    assert_eq!(calls(&asked), "book1 book2 pay1");
    let given = settled("", Some(Answer::value(value!({"n": 7}))));
    assert_eq!(calls(&given), "book1 book2 pay1 refund10 free70 free10");
    let no_effect = settled("", Some(Answer::retry()));
    assert_eq!(calls(&no_effect), "book1 book2 pay1 refund10 free10");
    assert_eq!(undone(&no_effect), "pay.0 undone, book.0 undone");
    assert_eq!(
        undone(&settled("", Some(Answer::fail()))),
        "book.1 unsettled, pay.0 undone, book.0 undone"
    );
}

#[test]
fn a_repeat_that_is_refused_or_hangs_leaves_the_doubt_to_a_person() {
    let asks_after = |repeat: Reply| {
        let flow = graph(&write("pay", "refund", "idempotent: true,"), "start pay");
        let mocks = Mocks::new().tool("pay", Reply::hang()).tool("pay", repeat);
        let outcome = mocked(&with_setting(flow, "deadline", "1m"), mocks);
        assert_eq!(
            (calls(&outcome).as_str(), outcome.waiting()[0].id()),
            ("pay1 pay1", "pay.0~unknown1")
        );
        outcome.elapsed().as_secs()
    };
    assert_eq!(asks_after(Reply::error("not authorised")), 70);
    assert_eq!(asks_after(Reply::hang()), 370);

    let flow = graph(&format!("{}, {FAIL}", write("pay", "refund", "")), "start pay end");
    let hung = mocked(&flow, Mocks::new().tool("refund", Reply::hang()));
    assert_eq!(undone(&hung), "pay.1 unknown, pay.0 unknown");
}

#[test]
fn a_write_of_a_sub_flow_that_has_started_over_is_undone_once_and_has_requests_of_its_own() {
    let child = |last: &str, edges: &str| {
        let nodes = format!(
            "{{id: child, kind: sub_workflow, timeout: 1s, idempotent: true, retry: {{attempts: 2}},
               config: {{graph: {{nodes: [{{id: start, kind: trigger}}, {}, {last}],
                 edges: [{{from: start, to: pay}}, {edges}]}}}}}}",
            write("pay", "refund", "")
        );
        graph(&nodes, "start child")
    };
    let flow = child("{id: nap, kind: wait, config: {for: 1h}}", "{from: pay, to: nap}");
    assert_eq!(calls(&mocked(&flow, Mocks::new())), "pay1 pay1 refund10");
    let pending = mocked(
        &flow,
        Mocks::new().tool("pay", Reply::pending(Duration::from_secs(60)).then(Reply::hang())),
    );
    assert_eq!(pending.waiting()[0].id(), "child.0:pay.0~unknown2~2");
}

#[test]
fn the_write_of_a_sub_flow_that_ran_out_of_time_is_settled_too() {
    let nodes = format!(
        "{{id: child, kind: sub_workflow, timeout: 1s, config: {{graph: {{nodes: [{{id: start, kind: trigger}}, {}],
           edges: [{{from: start, to: pay}}]}}}}}}",
        write("pay", "refund", "")
    );
    let mocks = Mocks::new().tool("pay", Reply::hang().when(second()));
    let outcome =
        mocked(&graph(&nodes, "start child"), mocks.answer("pay", Answer::value(value!({"n": 2}))));
    assert_eq!(calls(&outcome), "pay1 pay2 refund20 refund10");
}

#[test]
fn a_pending_write_is_waited_for_and_an_undo_call_can_be_pending() {
    let hour = Duration::from_secs(3600);
    let flow = graph(&write("pay", "refund", "concurrency: 2,"), "start pay");
    let completed_by = |completion: Reply| {
        let mocks = Mocks::new()
            .tool("pay", Reply::error("declined").when(second()))
            .tool("pay", Reply::pending(hour).then(completion).when(value!({"args": {"n": 1}})))
            .tool("refund", Reply::pending(hour).then(Reply::value(0).after(hour / 2)));
        mocked(&flow, mocks)
    };
    let completed = completed_by(Reply::value(value!({"n": 7})).after(hour / 2));
    assert_eq!((calls(&completed).as_str(), completed.elapsed()), ("pay1 pay2 refund70", hour));
    assert_eq!((completed.status(), undone(&completed).as_str()), (Status::Failed, "pay.0 undone"));
    let failed = completed_by(Reply::error("no").after(hour / 2));
    assert_eq!((failed.status(), calls(&failed).as_str()), (Status::Failed, "pay1 pay2"));
    assert_eq!(completed_by(Reply::hang()).waiting()[0].id(), "pay.0~unknown2");
}

#[test]
fn neither_the_deadline_nor_the_budget_stops_the_undo() {
    let flow = graph(&write("pay", "refund", ""), "start pay");
    let slow = |reply: Reply| {
        let refund = Reply::value(0).after(Duration::from_secs(120));
        let mocks = Mocks::new().tool("pay", reply.when(second())).tool("refund", refund);
        mocked(&with_setting(flow.clone(), "deadline", "1m"), mocks)
    };
    let awaited = slow(Reply::value(value!({"n": 2})).after(Duration::from_secs(65)));
    assert_eq!(awaited.error().unwrap().code(), "deadline_exceeded");
    assert_eq!(calls(&awaited), "pay1 pay2 refund20 refund10");
    let hung = slow(Reply::hang());
    assert_eq!((hung.waiting()[0].id(), hung.elapsed().as_secs()), ("pay.1~unknown1", 70));

    let options = two_items().budget(Budget::new().tool_calls(1));
    let spent = run(&Engine::new().with_mocks(Mocks::new()), &flow, options);
    assert_eq!(
        (spent.error().unwrap().code(), calls(&spent).as_str()),
        ("budget_exceeded", "pay1 refund10")
    );
}

#[test]
fn a_run_past_its_memory_limit_undoes() {
    let grow = "{id: parts, kind: split_out, config: {from: '=[range(50000) | {n: .}]'}}";
    let flow = graph(&format!("{}, {grow}", write("pay", "refund", "")), "start pay parts");
    let engine = Engine::new().with_limits(flowgraph::Limits::default().with_run_size(1 << 20));
    let outcome = run(&engine.with_mocks(Mocks::new()), &flow, two_items());
    assert_eq!(outcome.error().unwrap().code(), "memory_limit");
    assert_eq!(undone(&outcome), "pay.1 undone, pay.0 undone");
}

#[test]
fn an_undo_that_cannot_be_computed_is_told_at_once() {
    let pay = write("pay", "refund", "");
    let mocks = || Mocks::new().tool("pay", Reply::value(value!({"n": true})).when(second()));
    let completed = mocked(&graph(&pay, "start pay"), mocks());
    Expect::new(Status::Completed).warning("undo_unavailable", "pay").check(&completed).unwrap();
    let failed = mocked(&graph(&format!("{pay}, {FAIL}"), "start pay end"), mocks());
    assert_eq!(undone(&failed), "pay.1 failed, pay.0 undone");
    assert_eq!(failed.undo()[0].error().unwrap().code(), "expression");
}

#[test]
fn a_dry_run_evaluates_undo_calls() {
    let dry = |args: &str| {
        let node = format!(
            "{{id: pay, kind: tool_call, config: {{tool: pay}}, undo: {{tool: refund, args: {args}}}}}"
        );
        let engine = Engine::new().with_mocks(Mocks::new());
        let flow = engine.compile(&graph(&node, "start pay")).unwrap();
        engine.dry_run(&flow, RunOptions::new().input(value!({"n": 1}))).unwrap()
    };
    let sound = dry("{n: =item.n}");
    assert_eq!(
        (sound.writes[1].node.as_str(), &sound.writes[1].request["args"]),
        ("pay.undo", &value!({"n": 1}))
    );
    assert_eq!(dry("{n: =item.m}").null_bindings[0].field.as_deref(), Some("undo.args.n"));
    assert_eq!(dry("{n: =item.n.m}").faults[0].field.as_deref(), Some("undo"));
    assert_eq!(dry("{n: =result.id}").unverifiable[0].field.as_deref(), Some("undo.args.n"));
}
