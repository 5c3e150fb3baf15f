//! A kind that says nothing of itself makes a call, as a tool does.

use super::{Desk, Number, engine_of, numbers, ports};
use crate::support::{graph, run, start, yaml};
use flowgraph::capability::{
    Answer, CallContext, CallKind, Effect, Layer, Next, OutgoingCall, async_trait,
};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::{ApprovalMode, Failure, Graph, Scope, Value, value};
use flowgraph_exec::mock::{Mocks, Reply};
use flowgraph_exec::{RunOptions, Status};
use futures::executor::block_on;

fn ticket(title: &str, fields: &str) -> Graph {
    let node = format!("{{id: it, kind: ticket, config: {{queue: q, title: {title}}}, {fields}}}");
    graph(&node, "start it")
}

fn one() -> RunOptions {
    RunOptions::new().input(value!({"n": 1}))
}

#[test]
fn it_is_a_write_whose_data_a_reviewer_can_edit_but_not_its_target() {
    let desk = Desk::default();
    let options = one().approval_floor(ApprovalMode::Ask).trace(true);
    let mut run = start(&desk.engine(), &ticket("a", ""), options);
    let request = block_on(run.outcome()).waiting()[0].clone();
    let subject = value!({"kind": "ticket", "version": 1, "target": {"queue": "q"}, "config": {"title": "a"}, "item": {"n": 1}});
    assert_eq!((request.subject(), desk.calls().len()), (&subject, 0));

    let answer = |key: &str, value: Value| {
        let edit = subject.as_object().unwrap().clone().with(key, value);
        let answer = Answer::approve().as_object().clone().with("subject", edit);
        block_on(run.handle().answer(request.id(), answer.into()))
    };
    assert_eq!(answer("target", value!({"queue": "other"})).unwrap_err().code(), "invalid_answer");
    answer("config", value!({"title": "b", "queue": "other"})).unwrap();
    let outcome = block_on(run);
    assert_eq!((outcome.output(), desk.calls()), (&[value!({"id": 1})][..], vec!["q/b/1".into()]));
    assert_eq!(outcome.trace().calls()[0].kind(), CallKind::Plugin);
}

#[test]
fn no_one_is_asked_about_a_call_that_does_not_fit_or_that_only_reads() {
    let desk = Desk::default();
    let asking = |options: RunOptions| options.approval_floor(ApprovalMode::Ask);
    let outcome = run(&desk.engine(), &ticket("a", ""), asking(RunOptions::new().input("text")));
    assert_eq!(outcome.error().unwrap().code(), "type_mismatch");
    let reading = engine_of([desk.ticket(1).with_effect(Effect::Read)]);
    assert_eq!(run(&reading, &ticket("a", ""), asking(one())).status(), Status::Completed);
}

#[test]
fn it_is_retried_times_out_and_may_panic() {
    let code = |title: &str, fields: &str| {
        let desk = Desk::default();
        let engine = engine_of([desk.ticket(1).idempotent()]);
        let outcome = run(&engine, &ticket(title, fields), one());
        assert!(!Value::from_serde(&outcome).unwrap().to_string().contains("secret"));
        (outcome.error().map(|error| error.code().to_owned()), desk.calls().len())
    };
    assert_eq!(code("busy", "retry: {attempts: 2, delay: 1ms}"), (None, 2));
    assert_eq!(code("hang", "timeout: 20ms").0.as_deref(), Some("timeout"));
    assert_eq!(code("panic", ""), (Some("panic".into()), 1));
}

#[test]
fn it_gets_the_context_of_its_call_and_no_item_that_it_does_not_use() {
    let whose = |_: Unused, _: Unused, context: CallContext| async move {
        Ok(format!("{} {}", context.scope().as_str(), context.node()))
    };
    let scope = Scope::try_from(flowgraph::Text::from("acme")).unwrap();
    let engine = engine_of([PluginKind::new("whose", 1, whose)]).scoped(&scope).unwrap();
    let outcome = run(&engine, &graph("{id: it, kind: whose}", "start it"), one());
    assert_eq!(outcome.output(), ["acme it"]);
    assert!(outcome.trace().calls()[0].request()["item"].is_null());
}

#[test]
fn mocks_answer_by_node_or_make_a_result_from_the_type() {
    let desk = Desk::default();
    let mocked = |mocks: Mocks, flow: &Graph| run(&desk.engine().with_mocks(mocks), flow, one());
    assert_eq!(mocked(Mocks::new(), &ticket("a", "")).output(), [value!({"id": 1})]);
    let file = yaml("plugin: {it: [{when: {config: {title: a}}, value: {id: 7}}]}");
    assert_eq!(
        mocked(Mocks::try_from(&file).unwrap(), &ticket("a", "")).output(),
        [value!({"id": 7})]
    );
    assert!(desk.calls().is_empty());

    let signs = graph("{id: it, kind: signs}", "start it");
    let reply = |result: Value| mocked(Mocks::new().plugin("it", Reply::value(result)), &signs);
    assert_eq!(ports(&reply(value!([{"negative": "x"}])), "it"), value!({"negative": ["x"]}));
    assert_eq!(reply(value!([{"other": 1}])).error().unwrap().code(), "unknown_port");
    assert_eq!(reply(value!("zero")).error().unwrap().code(), "invalid_result");
}

#[test]
fn a_dry_run_takes_each_port_with_an_item_of_its_type_and_calls_nothing() {
    let desk = Desk::default();
    for kind in ["sign", "signs"] {
        let nodes = format!(
            "{{id: it, kind: {kind}}}, {{id: big, kind: transform, config: {{value: {{n: =item.size}}}}}},
             {{id: open, kind: ticket, config: {{queue: q, title: a}}}},
             {{id: id, kind: transform, config: {{value: =item.id + 1}}}},
             {{id: low, kind: transform, config: {{value: =item | ascii_upcase}}}}"
        );
        let flow =
            desk.engine().compile(&graph(&nodes, "start it.positive big open id, it.negative low"));
        let report =
            desk.engine().dry_run(&flow.unwrap(), RunOptions::new().items(numbers([0]))).unwrap();
        assert!(report.coverage.missed.is_empty() && report.faults.is_empty(), "{report}");
        assert!(report.unverifiable.is_empty() && report.null_bindings.is_empty(), "{report}");
        assert_eq!(report.writes.last().unwrap().request["target"], value!({"queue": "q"}));
    }
    assert!(desk.calls().is_empty());
}

#[test]
fn a_test_run_does_only_its_reads() {
    let desk = Desk::default();
    let double = |_: Unused, item: Number, _| async move { Ok(Number { n: item.n * 2 }) };
    let engine =
        engine_of([desk.ticket(1), PluginKind::new("double", 1, double).with_effect(Effect::Read)]);
    let nodes = "{id: a, kind: double}, {id: b, kind: ticket, config: {queue: q, title: a}}";
    let flow = engine.compile(&graph(nodes, "start a b")).unwrap();
    let outcome = block_on(engine.test_run(&flow, RunOptions::new().items(numbers([21]))).unwrap());
    assert_eq!(
        (ports(&outcome, "a"), outcome.status()),
        (value!({"main": [{"n": 42}]}), Status::Completed)
    );
    assert!(desk.calls().is_empty());
}

#[test]
fn a_layer_wraps_its_call_and_knows_its_connection() {
    struct NameConnection;

    #[async_trait]
    impl Layer for NameConnection {
        async fn call(
            &self,
            call: OutgoingCall,
            context: &CallContext,
            next: Next<'_>,
        ) -> Result<Value, Failure> {
            let connection = call.connection().map(String::from);
            Ok(value!([connection, next.run(call, context).await?]))
        }
    }

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Ping {
        connection: String,
    }
    let ping = |config: Ping, _: Unused, _| async move { Ok(config.connection) };
    let engine = engine_of([PluginKind::new("ping", 1, ping)]).with_layer(NameConnection);
    let flow = graph("{id: it, kind: ping, config: {connection: crm}}", "start it");
    assert_eq!(run(&engine, &flow, one()).output(), [value!(["crm", "crm"])]);
}
