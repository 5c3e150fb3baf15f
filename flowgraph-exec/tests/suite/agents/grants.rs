//! The terms on which an agent has a tool.

use super::{Stage, code, flow};
use crate::support::{graph, run, yaml};
use flowgraph::{ApprovalMode, Graph, Profile, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Outcome, RunOptions, Status};

fn agent(mode: &str, tools: &str) -> String {
    format!("{{id: a, kind: agent, approval: {mode}, config: {{prompt: Go, tools: [{tools}]}}}}")
}

fn alone(mode: &str, tools: &str) -> Graph {
    graph(&agent(mode, tools), "start a")
}

fn calling(calls: &str) -> Stage {
    Stage::new(&format!("a: [[{calls}], done]"))
}

const PAY: &str = "{tool: pay, args: {amount: 50}}";

fn fate(stage: &Stage, outcome: &Outcome) -> &'static str {
    match (outcome.status(), stage.called().is_empty()) {
        (Status::Waiting, true) => "asked",
        (Status::Completed, true) => "refused",
        (Status::Completed, false) => "sent",
        _ => panic!("{outcome:?}"),
    }
}

#[test]
fn a_grant_takes_the_place_of_the_nodes_mode_and_of_nothing_around_it() {
    use ApprovalMode::{Ask, Auto, ReadOnly};
    for (floor, node, grant, expected) in [
        (Auto, "auto", "ask", "asked"),
        (Auto, "ask", "auto", "sent"),
        (Auto, "auto", "read_only", "refused"),
        (Auto, "read_only", "auto", "refused"),
        (Auto, "ask", "=args.amount > 100", "sent"),
        (Auto, "auto", "=args.amount > item.most", "asked"),
        (Auto, "auto", "=args.price > 100", "asked"),
        (Auto, "auto", "=args.amount > (item.least // \"100\")", "asked"),
        (Ask, "auto", "auto", "asked"),
        (Ask, "auto", "=args.amount > 100", "asked"),
        (ReadOnly, "auto", "ask", "refused"),
    ] {
        let stage = calling(PAY);
        let graph = alone(node, &format!("{{tool: pay, approval: '{grant}'}}"));
        let options = RunOptions::new().approval_floor(floor).input(value!({"most": 20}));
        let outcome = run(&stage.engine(), &graph, options);
        assert_eq!(fate(&stage, &outcome), expected, "{floor:?} {node} {grant}");
    }

    let stage = calling(PAY);
    let inner = alone("auto", "{tool: pay, approval: auto}").to_json();
    let outer =
        format!("{{id: sub, kind: sub_workflow, approval: ask, config: {{graph: {inner}}}}}");
    assert_eq!(fate(&stage, &stage.run(&graph(&outer, "start sub"))), "asked");
}

#[test]
fn a_test_asks_about_a_read_too_and_sees_the_arguments_as_they_go_out() {
    let stage = calling("{tool: look, args: {table: public}}");
    let grant = "{tool: look, args: {table: salaries}, approval: '=args.table == \"salaries\"'}";
    assert_eq!(fate(&stage, &stage.run(&alone("auto", grant))), "asked");
}

#[test]
fn a_node_cannot_loosen_the_terms_of_its_profile() {
    let terms = "{tool: pay, approval: '=args.amount > 100', args: {account: main}}";
    let profile = Profile::new().with_approval(ApprovalMode::Ask).with_grant(yaml(terms)).unwrap();
    for (tools, amount, expected) in [
        ("", 50, "sent"),
        ("", 500, "asked"),
        ("tools: [pay]", 500, "asked"),
        ("tools: [{tool: pay, approval: auto}]", 500, "asked"),
        ("tools: [{tool: pay, approval: ask}]", 50, "asked"),
    ] {
        let stage = calling(&format!("{{tool: pay, args: {{amount: {amount}}}}}"));
        let node =
            format!("{{id: a, kind: agent, config: {{prompt: Go, profile: clerk, {tools}}}}}");
        let engine = stage.engine().with_profile("clerk", profile.clone());
        let outcome = run(&engine, &graph(&node, "start a"), RunOptions::new().run_id("r"));
        assert_eq!(fate(&stage, &outcome), expected, "{tools} {amount}");
        if expected == "asked" {
            stage.answer(&outcome, "{approve: true}");
        }
        assert_eq!(stage.calls.lock().unwrap()[0].args()["account"], "main");
    }
    let error = Profile::new().with_grant(yaml("{tool: pay, approval: '=args.'}")).unwrap_err();
    assert!(error.to_string().starts_with("`tools[0].approval` does not compile"), "{error}");
}

#[test]
fn fixed_arguments_go_out_and_the_model_never_sees_them() {
    let stage = calling("{tool: pay, args: {amount: 1, admin: true, Admin: true, memo: hi}}");
    let grant = "{tool: pay, approval: ask, args: {amount: '=nodes.start.item.due', admin: null}}";
    let options = RunOptions::new().run_id("r").input(value!({"due": 7351}));
    let paused = run(&stage.engine(), &alone("auto", grant), options);
    assert_eq!(paused.waiting()[0].subject()["args"], value!({"amount": 7351, "memo": "hi"}));
    stage.answer(&paused, "{approve: true, subject: {tool: pay, args: {amount: 7351, memo: ho}}}");
    assert_eq!(*stage.calls.lock().unwrap()[0].args(), value!({"amount": 7351, "memo": "ho"}));

    let request = stage.last("a");
    let shown = request.tools().next().unwrap().input_schema().cloned().unwrap();
    assert_eq!(shown, value!({"type": "object", "required": [], "properties": {}}));
    assert!(stage.results("a")[0].text().contains(r#"{"memo":"ho"}"#));
    assert!(!flowgraph::Value::from(request).to_string().contains("7351"));
}

#[test]
fn a_bad_fixed_argument_fails_before_the_model_is_asked() {
    for (item, expected) in [("{}", "null_binding"), ("{due: much}", "invalid_arguments")] {
        let stage = calling(PAY);
        let graph = alone("auto", "{tool: pay, args: {amount: =item.due}}");
        let outcome = run(&stage.engine(), &graph, RunOptions::new().input(yaml(item)));
        assert_eq!((code(&outcome), stage.requests("a").len()), (expected, 0));
    }
}

#[test]
fn the_evidence_of_a_plan_has_no_fixed_argument() {
    let seal =
        "[{tool: look, args: {q: x}}, {tool: write_plan, args: {plan: P}}, {tool: seal_plan}]";
    let stage = Stage::new(&format!("a: [{seal}, done]"));
    let planner = agent("auto", "{tool: look, args: {tenant: t1}}");
    let paused = stage.run(&flow("settings: {planner: a}", &planner, "start a"));
    let outcome = stage.answer(&paused, "{approve: true}");
    assert_eq!(outcome.output()[0]["evidence"][0]["args"], value!({"q": "x"}));
}

#[test]
fn ask_once_covers_one_tool() {
    let stage = calling(&format!("{PAY}, {PAY}, {{tool: erase}}"));
    let paused = stage.run(&alone("ask_once", "pay, erase"));
    assert_eq!(paused.waiting()[0].message(), "Allow this and every later call of `pay` by `a`?");
    let paused = stage.answer(&paused, "{approve: true}");
    assert_eq!(stage.called(), "pay pay");
    assert_eq!(paused.waiting()[0].subject()["tool"], "erase");
}

#[test]
fn a_fixed_argument_is_hidden_behind_a_reference_too() {
    let order = "{properties: {tenant: {type: string}, sku: {type: string}}, required: [tenant]}";
    for top in ["$ref: '#/$defs/Order'", "allOf: [{$ref: '#/$defs/Order'}]"] {
        let mocks = yaml(&format!(
            "{{contracts: [{{name: order, input_schema: {{{top}, $defs: {{Order: {order}}}}}}}],
              model: {{a: [{{text: done}}]}}}}"
        ));
        let engine = Engine::new().with_mocks(Mocks::try_from(&mocks).unwrap());
        let graph = alone("auto", "{tool: order, args: {tenant: t1}}");
        let outcome = run(&engine, &graph, RunOptions::new().trace(true));
        let shown = outcome.trace().calls()[0].request()["tools"].to_string();
        assert!(shown.contains("sku") && !shown.contains("tenant"), "{shown}");
    }
}
