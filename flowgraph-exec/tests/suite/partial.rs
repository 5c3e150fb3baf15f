use crate::support::{graph, run};
use flowgraph::{Graph, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions, StartError};

fn pipeline() -> Graph {
    graph(
        "{id: user, kind: tool_call, config: {tool: user}},
         {id: gate, kind: condition, config: {test: =item.vip}},
         {id: text, kind: transform, config: {value: 'Hi {{ nodes.user.item.name }}, {{ item.n }}'}},
         {id: loud, kind: transform, config: {value: =item | ascii_upcase}},
         {id: send, kind: tool_call, config: {tool: send, args: {text: =item}}}",
        "start user gate.false text loud send",
    )
}

#[test]
fn one_node_runs_alone_on_the_input_and_needs_no_other_capability() {
    assert_eq!(
        run(&Engine::new(), &pipeline(), RunOptions::new().only("loud").input("a")).output(),
        ["A"]
    );
}

#[test]
fn a_range_takes_its_input_and_its_references_from_pins() {
    let range =
        RunOptions::new().start_at("text").end_at("loud").pin("user", [value!({"name": "Ada"})]);
    let outcome =
        run(&Engine::new(), &pipeline(), range.pin("gate", [value!({"n": 1}), value!({"n": 2})]));
    assert_eq!(outcome.output(), ["HI ADA, 1", "HI ADA, 2"]);
}

#[test]
fn a_run_can_end_early() {
    let engine =
        Engine::new().with_mocks(Mocks::new().pin("user", [value!({"name": "Ada", "n": 3})]));
    let outcome = run(&engine, &pipeline(), RunOptions::new().end_at("text"));
    assert_eq!(outcome.output(), ["Hi Ada, 3"]);
    assert!(outcome.trace().calls().is_empty());
}

#[test]
fn a_bad_range_is_refused_by_name() {
    let refusal = |options| {
        let engine = Engine::new();
        engine.run(&engine.compile(&pipeline()).unwrap(), options).unwrap_err()
    };
    assert!(
        matches!(refusal(RunOptions::new().only("text")), StartError::MissingPin { node, .. } if node == "user")
    );
    assert_eq!(refusal(RunOptions::new().start_at("loud").end_at("text")).code(), "empty_range");
    assert_eq!(refusal(RunOptions::new().only("lout")).code(), "unknown_node");
}

#[test]
fn a_loop_runs_with_its_region_and_a_node_of_it_runs_once() {
    let counting = graph(
        "{id: again, kind: loop, config: {while: =item < 3}},
         {id: inc, kind: transform, config: {value: '=item + (nodes.back.item // 1)'}},
         {id: back, kind: transform}",
        "start again.body inc back again",
    );
    let only = |node| {
        run(&Engine::new(), &counting, RunOptions::new().only(node).input(0)).output().to_vec()
    };
    assert_eq!((only("again"), only("inc")), (vec![value!(4)], vec![value!(1)]));
}
