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

#[test]
fn a_gate_outside_the_range_never_fails_open() {
    let nodes = "{id: a, kind: transform}, {id: ok, kind: condition, config: {test: =true}},
                 {id: yes, kind: transform, config: {value: y}}, {id: no, kind: transform, config: {value: n}}";
    let (engine, flow) = (
        Engine::new(),
        graph(nodes, "start a yes, a no, start ok.true yes.after, ok.false no.after"),
    );
    let range = || RunOptions::new().start_at("a");
    assert_eq!(
        engine.run(&engine.compile(&flow).unwrap(), range()).unwrap_err().code(),
        "missing_pin"
    );
    assert_eq!(run(&engine, &flow, range().pin("ok", [1])).output(), ["y"]);
    assert!(run(&engine, &flow, range().pin("ok", [1; 0])).output().is_empty());
}

#[test]
fn a_pin_leaves_by_one_port_and_is_no_ancestor_of_its_sibling() {
    let nodes = "{id: a, kind: transform, on_error: route}, {id: b, kind: transform},
                 {id: both, kind: transform, config: {value: '=[item, nodes.a.item]'}}";
    let flow = graph(nodes, "start a both, a.error both, start b both");
    let outcome =
        run(&Engine::new(), &flow, RunOptions::new().only("both").pin("a", [7]).pin("b", [8]));
    assert_eq!(outcome.output(), [value!([7, 7]), value!([8, null])]);
    assert_eq!(outcome.trace().nodes().len(), 3);
}

#[test]
fn each_starting_item_is_its_own_trigger_and_a_pin_stays_out_of_sub_flows() {
    let child = flowgraph::Value::from(graph(
        "{id: a, kind: transform, config: {value: =item + 100}}",
        "start a",
    ));
    let nodes = format!(
        "{{id: a, kind: transform}}, {{id: b, kind: transform, config: {{value: =trigger}}}}, {{id: sub, kind: sub_workflow, config: {{graph: {child}}}}}"
    );
    let flow = graph(&nodes, "start a b sub");
    assert_eq!(
        run(&Engine::new(), &flow, RunOptions::new().start_at("b").items([1, 2])).output(),
        [101, 102]
    );
    assert_eq!(
        run(&Engine::new(), &flow, RunOptions::new().only("sub").pin("a", [0]).pin("b", [7]))
            .output(),
        [107]
    );
}
