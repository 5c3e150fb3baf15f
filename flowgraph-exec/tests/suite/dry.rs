use crate::support::graph;
use flowgraph::capability::{Effect, Tool, ToolContract};
use flowgraph::{Value, value};
use flowgraph_exec::mock::{DryRun, Mocks, Remark};
use flowgraph_exec::{Engine, ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const USER: &str = "{id: user, kind: tool_call, config: {tool: user}}";

fn dry_with(nodes: &str, paths: &str, options: RunOptions) -> DryRun {
    let schema = value!({"type": "object", "properties": {"email": {"type": "string"}, "age": {"type": "integer"}}});
    let mocks =
        Mocks::new().contract(ToolContract::new("user", Effect::Read).with_output_schema(schema));
    let engine = Engine::new().with_mocks(mocks.contract(ToolContract::new("send", Effect::Write)));
    engine.dry_run(&engine.compile(&graph(nodes, paths)).unwrap(), options).unwrap()
}

fn dry(nodes: &str, paths: &str) -> DryRun {
    dry_with(nodes, paths, RunOptions::new())
}

fn send(id: &str, to: &str) -> String {
    format!("{{id: {id}, kind: tool_call, config: {{tool: send, args: {{to: '{to}'}}}}}}")
}

fn lines(remarks: &[Remark]) -> Vec<String> {
    remarks.iter().map(Remark::to_string).collect()
}

fn writers(report: &DryRun) -> Vec<&str> {
    report.writes.iter().map(|write| &*write.node).collect()
}

#[test]
fn each_branch_outcome_and_error_route_is_forced() {
    let ends = ["a", "b", "c", "d", "e"].map(|id| send(id, "x")).join(", ");
    let report = dry(
        &format!(
            "{{id: get, kind: http_request, on_error: route, config: {{method: GET, url: 'https://a.example'}}}},
             {{id: pick, kind: switch, config: {{cases: [{{port: one, test: =item.body.n == 1}}]}}}},
             {{id: ask, kind: approval, config: {{message: Ok, deadline: 1h}}}}, {ends}"
        ),
        "start get pick, get.error a, pick.default b, pick.one ask, ask.approved c, ask.rejected d, ask.timeout e",
    );
    assert_eq!((report.coverage.nodes.into(), report.coverage.routes.into()), ([9, 9], [7, 7]));
    assert_eq!(writers(&report), ["a", "b", "c", "d", "e"]);
    assert!(
        report.faults.is_empty() && report.null_bindings.is_empty() && !report.coverage.cut_short
    );
}

#[test]
fn a_key_that_a_schema_lacks_is_null_and_one_that_no_schema_tells_is_unverifiable() {
    let (typo, unknown) = (send("typo", "=item.mail"), send("unknown", "=trigger.mail"));
    let old = "{id: old, kind: condition, config: {test: =item.age > 900}}";
    let report = dry(
        &format!("{USER}, {old}, {typo}, {unknown}"),
        "start user old, old.true typo, old.false unknown",
    );
    assert_eq!(lines(&report.null_bindings), ["typo.config.args.to: null (when old -> true)"]);
    assert_eq!(lines(&report.unverifiable), ["unknown.config.args.to: null"]);
}

#[test]
fn a_key_that_a_forced_test_guards_is_not_called_null() {
    let has = "{id: has, kind: condition, config: {test: =item.phone != null}}";
    let report = dry(
        &format!("{USER}, {has}, {}", send("call", "=item.phone")),
        "start user has, has.true call",
    );
    assert!(!lines(&report.null_bindings).concat().contains("call."));
    assert_eq!(lines(&report.unverifiable), ["call.config.args.to: null (when has -> true)"]);
}

#[test]
fn a_read_of_a_node_that_a_branch_skips_is_null() {
    let nodes = format!(
        "{{id: vip, kind: condition, config: {{test: =item.vip}}}}, {USER}, {}",
        send("mail", "=nodes.user.item.email")
    );
    let report = dry(&nodes, "start vip, vip.true user mail, vip.false mail");
    assert_eq!(report.null_bindings.iter().map(|it| &*it.node).collect::<Vec<_>>(), ["mail"]);
}

#[test]
fn given_items_are_real_data() {
    let nodes = "{id: sum, kind: transform, config: {value: =item.a + 1}}";
    let report = dry_with(nodes, "start sum", RunOptions::new().input(value!({"a": "one"})));
    assert!(lines(&report.faults)[0].starts_with("sum: expression"), "{report}");
    assert_eq!(dry(nodes, "start sum").faults, []);
}

#[test]
fn sub_flows_and_endless_loops_are_covered() {
    let child = format!(
        "{{nodes: [{{id: s, kind: trigger}}, {}], edges: [{{from: s, to: post}}]}}",
        send("post", "x")
    );
    let nodes = format!(
        "{{id: again, kind: loop, config: {{max_passes: 1000000, on_limit: done}}}}, {{id: child, kind: sub_workflow, config: {{graph: {child}}}}}, {}",
        send("last", "x")
    );
    let report = dry(&nodes, "start again, again.body child again, again.done last");
    assert_eq!(
        (writers(&report), report.coverage.nodes.into()),
        (vec!["last", "child.post"], [6, 6])
    );
    assert_eq!(report.faults, []);
}

#[test]
fn what_no_data_can_reach_is_missed() {
    let nodes =
        format!("{{id: never, kind: condition, config: {{test: false}}}}, {}", send("post", "x"));
    assert_eq!(dry(&nodes, "start never, never.true post").coverage.missed, ["never.true", "post"]);
}

fn counted(name: &str, effect: Effect) -> (Tool, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let own = calls.clone();
    (
        Tool::new(name, effect, move |_: Value, _| {
            std::future::ready(Ok(own.fetch_add(1, Ordering::Relaxed)))
        }),
        calls,
    )
}

#[test]
fn a_test_run_really_reads_up_to_a_bound_and_never_writes() {
    let ((user, reads), (post, writes)) =
        (counted("user", Effect::Read), counted("send", Effect::Write));
    let engine = Engine::new().with_tools(user).with_tools(post);
    let nodes = format!(
        "{USER}, {{id: ask, kind: approval, config: {{message: Ok}}}}, {}",
        send("post", "=item.subject")
    );
    let flow = engine.compile(&graph(&nodes, "start user ask, ask.approved post")).unwrap();
    let outcome = block_on(engine.test_run(&flow, RunOptions::new().items([1, 2])).unwrap());
    let mocked = outcome.trace().calls().iter().filter(|call| call.is_write());
    assert_eq!(mocked.map(|call| &call.request()["args"]["to"]).collect::<Value>(), value!([0, 1]));

    let many = block_on(engine.test_run(&flow, RunOptions::new().items(0..150)).unwrap());
    assert_eq!(many.error().unwrap().code(), "test_run_limit");
    assert_eq!((reads.load(Ordering::Relaxed), writes.load(Ordering::Relaxed)), (102, 0));
}

#[test]
fn a_run_that_began_with_mocks_never_goes_on_for_real() {
    let (post, writes) = counted("send", Effect::Write);
    let real = Engine::new().with_tools(post).with_store(MemoryStore::new());
    let mocked = real.clone().with_mocks(Mocks::new());
    let nodes =
        format!("{{id: ask, kind: approval, config: {{message: Ok}}}}, {}", send("post", "x"));
    let flow = real.compile(&graph(&nodes, "start ask, ask.approved post")).unwrap();
    block_on(async {
        for (engine, id) in [(&mocked, "mocked"), (&real, "real")] {
            assert_eq!(
                engine.run(&flow, RunOptions::new().run_id(id)).unwrap().await.status(),
                Status::Waiting
            );
        }
        assert_eq!(
            real.resume("mocked", ResumeOptions::new()).await.unwrap_err().code(),
            "mocks_differ"
        );
        assert_eq!(real.fork("mocked", &flow).await.err().unwrap().code(), "mocks_differ");
        let unattended = ResumeOptions::new().unattended(true);
        assert_eq!(
            mocked.resume("real", unattended.clone()).await.unwrap_err().code(),
            "mocks_differ"
        );
        assert_eq!(real.cancel("mocked").await.unwrap().unwrap().status(), Status::Cancelled);
        assert_eq!(mocked.resume("mocked", unattended).await.unwrap_err().code(), "run_ended");
    });
    assert_eq!(writes.load(Ordering::Relaxed), 0);
}

#[test]
fn what_only_the_made_up_data_or_the_forcing_brings_about_is_no_fault() {
    let test = |id| format!("{{id: {id}, kind: condition, config: {{test: =trigger.vip}}}}");
    let nodes = format!(
        "{}, {}, {USER}, {}",
        test("a"),
        test("b"),
        send("mail", "Hi {{ nodes.user.item.email }}")
    );
    let report = dry(&nodes, "start a, a.true user b, a.false b, b.true mail");
    assert_eq!((&report.faults, &report.null_bindings), (&vec![], &vec![]));
    let report =
        dry(&format!("{USER}, {}", send("mail", r#"={"A": 1}[item.email]"#)), "start user mail");
    assert_eq!((report.null_bindings.len(), report.unverifiable.len()), (0, 1));
}

#[test]
fn a_loop_that_does_not_end_is_named() {
    let report =
        dry(&format!("{{id: again, kind: loop}}, {USER}"), "start again, again.body user again");
    assert!(
        lines(&report.unverifiable)[0].starts_with("again.config.while: loop_limit"),
        "{report}"
    );
}

#[test]
fn a_get_that_overrides_its_method_is_a_write() {
    for part in [
        "headers: {X-HTTP-Method-Override: DELETE}",
        "query: {_method: DELETE}",
        r#"headers: '={"x-http-method": "PUT"}'"#,
    ] {
        let get = format!(
            "{{id: get, kind: http_request, config: {{method: GET, url: 'https://a.example', {part}}}}}"
        );
        assert_eq!(writers(&dry(&get, "start get")), ["get"]);
    }
}
