//! What an editor shows is what a run computes.

use crate::support::{graph, run, start, yaml};
use flowgraph::{Failure, Graph, Node, Object, Sample, Value, literal, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

fn evaluate(draft: &Graph, node: &str, field: &str, sample: &Sample) -> Result<Value, Failure> {
    Engine::new().validator().inspect(draft).evaluate(node, field, sample)
}

fn stored(flow: &Graph, input: &str) -> Engine {
    let engine = Engine::new().with_store(MemoryStore::new());
    block_on(start(&engine, flow, RunOptions::new().run_id("r").input(yaml(input))));
    engine
}

fn sample_of(engine: &Engine, step: &str, item: usize) -> Option<Sample> {
    block_on(engine.sample_of("r", step, item)).unwrap()
}

#[test]
fn each_port_has_its_shape_although_the_draft_has_faults() {
    let draft = graph(
        "{id: a, kind: transform, config: {value: {n: 1}}},
         {id: b, kind: transform, on_error: route, config: {value: {s: x}}},
         {id: both, kind: merge, config: {mode: zip}},
         {id: broken, kind: no_such_kind}",
        "start a both.left, start b both.right, both broken",
    );
    let draft = Engine::new().validator().inspect(&draft);
    let keys = |schema: Option<Value>| {
        let schema = schema.unwrap();
        Vec::from_iter(schema["properties"].members().map(|(key, _)| key.to_string()))
    };
    assert_eq!(keys(draft.input("both", "left")), ["n"]);
    assert_eq!(keys(draft.input("both", "right")), ["s"]);
    assert_eq!(keys(draft.output("b", "error")), ["error", "item"]);
    assert_eq!(draft.output_ports("b"), ["main", "error"]);
    assert_eq!(draft.upstream("b"), ["start"]);
    assert_eq!(draft.upstream("both"), ["start", "a", "b"]);
    assert_eq!(draft.output("a", "error"), None);
    assert_eq!(draft.input("nowhere", "main"), None);
}

#[test]
fn a_request_is_escaped_as_the_run_sends_it() {
    let flow = graph(
        r#"{id: send, kind: http_request, config: {
              method: POST, url: "https://a.example/{{ item.text }}?q={{ item.text }}",
              query: {also: "{{ item.text }}"}, headers: {content-type: "=item.type"},
              body: "<note>{{ item.text }}</note>"}}"#,
        "start send",
    );
    for media_type in ["application/xml", "text/plain", "text/html"] {
        let item = value!({"text": "a/b <\"&> ?", "type": media_type});
        let engine = Engine::new().with_mocks(Mocks::new());
        let outcome = run(&engine, &flow, RunOptions::new().input(&item));
        let sent = outcome.trace().calls()[0].request().clone();
        for key in ["url", "query", "headers", "body"] {
            let shown = evaluate(&flow, "send", &format!("config.{key}"), &Sample::new(&item));
            assert_eq!(shown.unwrap(), sent[key], "{key} of {media_type}");
        }
    }
}

#[test]
fn a_failure_is_that_of_the_run() {
    let nodes = [
        ("condition", "test", "=item.absent > 1"),
        ("condition", "test", "=item.n"),
        ("limit", "count", "=item.absent"),
        ("wait", "for", "=item.word"),
        ("transform", "value", "{{ item.absent }}"),
        ("transform", "value", "=item.n + item.word"),
    ];
    for (kind, key, binding) in nodes {
        let node = Node::new("it", kind).with_config(key, binding);
        let flow = Graph::builder().node(Node::new("start", "trigger")).then(node).build();
        let item = value!({"n": 1, "word": "soon"});
        let outcome = run(&Engine::new(), &flow, RunOptions::new().input(&item));
        let failed = outcome.error().unwrap();
        let shown =
            evaluate(&flow, "it", &format!("config.{key}"), &Sample::new(item)).unwrap_err();
        assert_eq!((shown.code(), shown.message()), (failed.code(), failed.message()));
    }
}

#[test]
fn a_sample_has_the_flows_functions_and_the_defaults_of_its_inputs() {
    let draft = yaml(
        "inputs: {rate: {default: 2}, unit: {}}
settings: {functions: ['def twice: . * 2;']}
nodes:
  - {id: it, kind: transform, config: {value: {'a.b': ['=[item * inputs.rate | twice, inputs.unit, index, nodes.x.item]']}}}",
    );
    let sample = Sample::among([1, 5], 1).unwrap().with_node("x", "up");
    let draft = draft.try_into().unwrap();
    let shown = |sample: &Sample| evaluate(&draft, "it", "config.value.a.b[0]", sample);
    assert_eq!(shown(&sample).unwrap_err().code(), "missing_input");
    let sample = sample.with_inputs(Object::new().with("unit", "km"));
    assert_eq!(shown(&sample).unwrap(), value!([20, "km", 1, "up"]));
}

#[test]
fn what_cannot_be_evaluated_says_why() {
    let draft = graph(
        "{id: a, kind: transform, config: {value: '=item +'}},
         {id: b, kind: tool_call, config: {tool: t, args: {x: =nodes.a.item}}}",
        "start a b",
    );
    let code =
        |node, field| evaluate(&draft, node, field, &Sample::new(1)).unwrap_err().code().to_owned();
    assert_eq!(code("c", "config.value"), "unknown_node");
    assert_eq!(code("a", "config.other"), "unknown_field");
    assert_eq!(code("a", "config.value"), "expression_syntax");
    assert_eq!(code("b", "config.tool"), "not_a_binding");
    assert_eq!(code("b", "config.args"), "not_in_sample");
}

const NAMES: &str = "=[item, items, index, pass, now, trigger, run.id, nodes.rows.item, \
    nodes.rows.items, nodes.each.items, nodes.cells.items]";

fn nested_lists(binding: &str) -> Graph {
    graph(
        &format!(
            "{{id: rows, kind: split_out, config: {{from: =item}}}}, {{id: each, kind: for_each}},
             {{id: cells, kind: split_out, config: {{from: =item}}}},
             {{id: it, kind: transform, config: {{value: '{binding}'}}}}"
        ),
        "start rows each, each.body cells it each",
    )
}

#[test]
fn a_stored_run_gives_each_name_the_value_that_it_had() {
    let flow = nested_lists(NAMES);
    let engine = stored(&flow, "[[1], [2, 3]]");
    let output = block_on(engine.history("r")).unwrap().outcome().output().to_vec();
    let shown = [("each.0:it", 0), ("each.1:it", 0), ("each.1:it", 1)].map(|(step, item)| {
        evaluate(&flow, "it", "config.value", &sample_of(&engine, step, item).unwrap()).unwrap()
    });
    assert_eq!(output, shown);
    assert!(sample_of(&engine, "each.1:it", 2).is_none());
    assert!(sample_of(&engine, "each.2:it", 0).is_none());
}

#[test]
fn a_stored_run_has_what_it_never_read_and_the_items_after_a_failure() {
    let engine = stored(&nested_lists("=error(\"no\")"), "[[2, 3], [4]]");
    let draft = nested_lists("=[item, nodes.rows.item, nodes.rows.items, trigger[1]]");
    let shown =
        evaluate(&draft, "it", "config.value", &sample_of(&engine, "each.0:it", 1).unwrap());
    assert_eq!(shown.unwrap(), value!([3, [2, 3], [[2, 3], [4]], [4]]));
}

#[test]
fn a_loops_own_test_has_a_sample_for_each_pass() {
    let flow = graph(
        "{id: poll, kind: loop, config: {while: '=item < 40'}},
         {id: add, kind: transform, config: {value: =item + 10}}",
        "start poll, poll.body add poll",
    );
    let engine = stored(&flow, "10");
    let seen = ["poll", "poll.2", "poll.3"].map(|step| {
        let sample = sample_of(&engine, step, 0).unwrap();
        value!([sample.item(), evaluate(&flow, "poll", "config.while", &sample).unwrap()])
    });
    assert_eq!(seen, [value!([10, true]), value!([30, true]), value!([40, false])]);
}

#[test]
fn a_literal_gives_any_text_back() {
    let marks = ["=", "{", "}", "\\", "{{", " item "];
    let mut texts = vec![String::new()];
    for _ in 0..4 {
        texts.extend(
            texts.clone().iter().flat_map(|text| marks.map(|mark| format!("{text}{mark}"))),
        );
    }
    texts.push("{{ item }}".repeat(30_000));
    let wanted = value!({"={{ key }}": texts});
    let node = Node::new("it", "transform").with_config("value", literal(&wanted));
    let flow = Graph::builder().node(Node::new("start", "trigger")).then(node).build();
    assert_eq!(run(&Engine::new(), &flow, RunOptions::new()).output(), [wanted]);
}
