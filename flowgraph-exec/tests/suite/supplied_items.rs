//! The item that a person supplies for parked work must fit what the node would have emitted.

use crate::support::{graph, run, yaml};
use flowgraph::capability::Answer;
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

const SCHEMA: &str = "{type: object, required: [report], properties: {report: {type: string}}}";

fn is_taken(node: &str, value: &str) -> bool {
    let mocks = Mocks::try_from(&yaml("model: {it: [{error: down}]}")).unwrap().shared();
    let engine = Engine::new().with_mocks(mocks).with_store(MemoryStore::new());
    let flow = graph(&format!("{{id: it, on_error: park, {node}}}"), "start it");
    let parked = run(&engine, &flow, RunOptions::new().run_id("r"));
    block_on(engine.answer("r", parked.waiting()[0].id(), Answer::value(yaml(value)))).is_ok()
}

fn sub(node: &str) -> String {
    let child = graph(&format!("{{id: it, {node}}}"), "start it").to_json();
    format!("kind: sub_workflow, config: {{graph: {child}}}")
}

#[test]
fn an_agent_a_parser_and_a_sub_flow_that_ends_in_one_have_their_schema() {
    let agent = format!("kind: agent, config: {{prompt: Go, output_schema: {SCHEMA}}}");
    let parser = format!("kind: output_parser, config: {{text: none, schema: {SCHEMA}}}");
    for node in [sub(&agent), sub(&sub(&parser)), agent, parser] {
        let values = ["{report: fine}", "{reprot: fine}", "{report: 1}"];
        assert_eq!(values.map(|value| is_taken(&node, value)), [true, false, false], "{node}");
    }
}

#[test]
fn what_an_agent_hands_off_is_given_as_a_note() {
    let agent =
        format!("kind: agent, config: {{prompt: Go, handoff: report, output_schema: {SCHEMA}}}");
    let values = ["{report: {summary: fine}}", "{report: fine}", "{}"];
    assert_eq!(values.map(|value| is_taken(&agent, value)), [true, false, false]);
}
