//! Each limit holds at its value, and its refusal names it.

use crate::support::{graph, run};
use flowgraph::capability::ToolContract;
use flowgraph::{Graph, Limits, object, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions, Status};
use std::collections::HashMap;

fn engine(limits: Limits, flow: &Graph) -> Engine {
    Engine::new().with_limits(limits).with_resolver(HashMap::from([("own".into(), flow.clone())]))
}

fn completes(flow: &Graph, limits: Limits) {
    let outcome = run(&engine(limits, flow), flow, RunOptions::new());
    assert_eq!(outcome.status(), Status::Completed, "{:?}", outcome.error());
}

fn fails(flow: &Graph, limits: Limits, code: &str, limit: &str) {
    let outcome = run(&engine(limits, flow), flow, RunOptions::new());
    let error = outcome.error().unwrap();
    assert!(error.code() == code && error.message().contains(limit), "{error:?}");
}

fn is_refused(flow: &Graph, limits: Limits, words: &str) {
    let refusal = engine(limits, flow).compile(flow).unwrap_err();
    let [finding] = refusal.diagnostics() else { panic!("{refusal}") };
    assert!(finding.message().contains(words), "{refusal}");
}

const TEN: &str = "{id: ten, kind: split_out, config: {from: '=[range(10)]'}}";
/// Its items have the size 1,000.
const FAT: &str = "{id: fat, kind: transform, config: {value: '=\"x\" * 984'}}";

#[test]
fn edges() {
    let flow = graph(&format!("{TEN}, {FAT}"), "start ten fat");
    completes(&flow, Limits::default().with_edges(2));
    is_refused(&flow, Limits::default().with_edges(1), "more than 1 edges");
}

#[test]
fn bindings_size() {
    let flow = graph("{id: a, kind: transform, config: {value: [=1, '{{2}}', text]}}", "start a");
    completes(&flow, Limits::default().with_bindings_size(39));
    is_refused(&flow, Limits::default().with_bindings_size(38), "bytes of bindings");
}

#[test]
fn expression_size() {
    let flow = |text: &str| {
        graph(&format!("{{id: a, kind: transform, config: {{value: '{text}'}}}}"), "start a")
    };
    for text in ["=1 + 234", "a{{ 1 }}"] {
        completes(&flow(text), Limits::default().with_expression_size(8));
        is_refused(&flow(text), Limits::default().with_expression_size(7), "more than 7 bytes");
    }
    is_refused(&flow(&"{{1}}".repeat(60_000)), Limits::default(), "longer than 256 KiB");
}

#[test]
fn items_size_bounds_a_node_and_what_a_loop_collects() {
    let each = "{id: each, kind: for_each}";
    let after = "{id: after, kind: limit, config: {count: 1}}";
    for flow in [
        graph(&format!("{TEN}, {FAT}"), "start ten fat"),
        graph(&format!("{TEN}, {each}, {FAT}"), "start ten each.body fat each"),
        graph(&format!("{TEN}, {each}, {FAT}, {after}"), "start ten each.body fat after"),
    ] {
        completes(&flow, Limits::default().with_items_size(11_000));
        fails(&flow, Limits::default().with_items_size(9_999), "item_limit", "`items_size`");
    }
}

#[test]
fn items_size_does_not_add_up_what_a_loop_feeds_back() {
    let again = "{id: again, kind: loop, config: {while: '=pass < 50'}}";
    let flow = graph(&format!("{again}, {FAT}"), "start again.body fat again");
    completes(&flow, Limits::default().with_items_size(1_000));
}

#[test]
fn run_items_ends_a_flow_that_outlives_its_errors() {
    let flow = graph(&format!("{TEN}, {FAT}"), "start ten fat");
    completes(&flow, Limits::default().with_run_items(21));
    fails(&flow, Limits::default().with_run_items(19), "item_limit", "`run_items`");

    let call = "{id: call, kind: sub_workflow, on_error: continue, config: {flow: own}}";
    let first = "{id: first, kind: limit, config: {count: 1}}";
    let flow = graph(&format!("{TEN}, {call}, {first}"), "start ten call first");
    fails(&flow, Limits::default().with_run_items(2_000), "item_limit", "`run_items`");
}

#[test]
fn open_flows_ends_a_flow_that_calls_itself_in_parallel() {
    let call = "{id: call, kind: sub_workflow, concurrency: 10, config: {flow: own}}";
    let flow = graph(&format!("{TEN}, {call}"), "start ten call");
    fails(&flow, Limits::default().with_open_flows(50), "flow_limit", "`open_flows`");
}

#[test]
fn a_binding_ends_once_its_parts_are_too_large_together() {
    let parts = "['=\"x\" * 600', {a: '=\"x\" * 600'}, '=error(\"too late\")']";
    let flow = graph(&format!("{{id: a, kind: transform, config: {{value: {parts}}}}}"), "start a");
    fails(&flow, Limits::default().with_value_size(1_000), "value_limit", "`value_size`");
}

#[test]
fn a_mock_does_not_multiply_the_texts_of_a_schema() {
    let (flow, long) =
        (graph("{id: a, kind: tool_call, config: {tool: a}}", "start a"), "x".repeat(50_000));
    for items in [value!({"const": long}), value!({"required": [long]})] {
        let schema = value!({"minItems": 50_000, "items": items});
        let contract = ToolContract::from(object! {"name" => "a", "output_schema" => schema});
        let engine = Engine::new().with_mocks(Mocks::new().contract(contract));
        let outcome = run(&engine, &flow, RunOptions::new());
        assert!(outcome.output()[0].size() < 4 << 20);
    }
}
