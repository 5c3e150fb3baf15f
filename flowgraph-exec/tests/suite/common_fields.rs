//! Each common field, on each kind, changes what a run does or is a finding.

use crate::support::{graph, yaml};
use flowgraph::node::{Kinds, NodeFields};
use flowgraph::{Graph, Object, Value, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_validate::Validator;

const FOR_PEOPLE: [&str; 7] = ["id", "kind", "config", "name", "notes", "position", "metadata"];

/// For each field: values to try, and the fields that it needs beside it to show.
const FIELDS: &str = "
disabled: {values: [true]}
execution: {values: [once]}
concurrency: {values: [3]}
rate: {values: [{calls: 1, per: 1h}], beside: {retry: {}}}
retry: {values: [{attempts: 2}]}
timeout: {values: [1s]}
idempotent: {values: [true], beside: {timeout: 1s, retry: {}}}
on_error: {values: [route, continue, park]}
approval: {values: [ask, ask_once, ask_all, read_only]}
approval_deadline: {values: [1h], beside: {approval: ask_all}}
undo: {values: [{tool: send, args: {n: =result.body.missing}}]}
";

/// The bindings fail on the item `{n: 0}`.
const CONFIGS: &str = r#"
trigger: {}
transform: {value: =6 / item.n}
condition: {test: =6 / item.n > 3}
filter: {test: =6 / item.n > 3}
switch: {cases: [{port: big, test: =6 / item.n > 3}]}
merge: {mode: join, left_key: =6 / item.n, right_key: =item.n}
split_out: {from: "=[6 / item.n]"}
aggregate: {value: =6 / item.n}
sort: {by: [{key: =6 / item.n}]}
limit: {count: =item.n / item.n}
dedup: {key: =6 / item.n, scope: flow}
loop: {while: =pass < 2}
for_each: {}
sub_workflow: {graph: {nodes: [{id: start, kind: trigger}, {id: call, kind: tool_call, config: {tool: send}}], edges: [{from: start, to: call}]}}
wait: {event: "paid:{{ 6 / item.n }}"}
approval: {message: "{{ 6 / item.n }}"}
stop: {}
respond: {body: =6 / item.n}
tool_call: {tool: send}
http_request: {method: POST, url: "https://shop.example/"}
code: {language: python, source: pass}
memory: {op: set, key: k, value: 1}
agent: {prompt: Go, tools: [send]}
output_parser: {text: =6 / item.n | tojson}
"#;

fn flow(kind: &str, fields: &Object) -> Graph {
    let config = yaml(CONFIGS)[kind].clone();
    assert!(!config.is_null(), "`{kind}` needs a config here");
    let node =
        Value::from(fields.clone().with("id", "it").with("kind", kind).with("config", config));
    match kind {
        "trigger" => Object::new().with("nodes", vec![node]).into(),
        "merge" => graph(&node.to_string(), "start it.left, start it.right"),
        "loop" | "for_each" => {
            let nodes = format!("{node}, {{id: call, kind: tool_call, config: {{tool: send}}}}");
            graph(&nodes, "start it.body call it")
        }
        _ => graph(&node.to_string(), "start it"),
    }
}

/// What runs give where calls are slow or fail, and where an item is bad.
fn behaviour(graph: &Graph) -> Vec<Value> {
    let mut all = Vec::new();
    for fails in [false, true] {
        let reply = |result: &str| match fails {
            true => "[{error: busy, retryable: true}]".into(),
            false => format!("[{{delay: 1m, {result}}}]"),
        };
        let mocks = format!(
            "{{now: '2030-01-01T00:00:00Z', contracts: [{{name: send, effect: write}}], tools: {{send: {any}}}, code: {{it: {any}}},
              http: {{it: {}}}, memory: {{it: {}}}, model: {{it: {}}}}}",
            reply("value: {status: 200}"),
            reply("value: [true]"),
            reply("tool_calls: [{tool: send, args: {}}]"),
            any = reply("value: [1]"),
        );
        let engine = Engine::new().with_mocks(Mocks::try_from(&yaml(&mocks)).unwrap().shared());
        for numbers in [[1, 2], [0, 1]] {
            let options = RunOptions::new().items(numbers.map(|n| value!({"n": n}))).run_id("r");
            all.push(Value::from_serde(&crate::support::run(&engine, graph, options)).unwrap());
        }
    }
    all
}

fn has_finding(graph: &Graph, field: &str) -> bool {
    let report = Validator::new().validate(graph);
    let mut findings = report.diagnostics().iter().map(|it| Value::from_serde(it).unwrap());
    findings.any(|it| it["node"] == "it" && it["field"] == field && it["code"] != "unrouted_error")
}

#[test]
fn no_field_is_ignored_on_any_kind() {
    let trials = yaml(FIELDS);
    let mut ignored = Vec::new();
    for field in NodeFields::KEYS.iter().filter(|key| !FOR_PEOPLE.contains(key)) {
        let trial = &trials[*field];
        assert!(!trial.is_null(), "`{field}` needs values here");
        let beside = trial["beside"].as_object().cloned().unwrap_or_default();
        for kind in Kinds::builtin().names() {
            let plain = behaviour(&flow(kind, &beside));
            for value in trial["values"].elements() {
                let graph = flow(kind, &beside.clone().with(*field, value));
                if !has_finding(&graph, field) && behaviour(&graph) == plain {
                    ignored.push(format!("{kind}.{field}: {value}"));
                }
            }
        }
    }
    // That one takes a second trigger to show, as the next test has.
    assert_eq!(ignored, ["trigger.disabled: true"]);
}

#[test]
fn a_disabled_trigger_does_not_start_a_run() {
    let flow: Graph = "nodes: [{id: off, kind: trigger, disabled: true}, {id: on, kind: trigger}, {id: end, kind: stop, config: {status: failed}}]\n\
                       edges: [{from: off, to: end}]".parse().unwrap();
    assert!(crate::support::run(&Engine::new(), &flow, RunOptions::new()).error().is_none());
}

#[test]
fn the_fields_of_a_loop_are_findings_only_if_its_body_makes_no_call() {
    for (body, is_finding) in
        [("kind: transform", true), ("kind: tool_call, config: {tool: t}", false)]
    {
        let nodes = format!(
            "{{id: it, kind: for_each, approval: ask, timeout: 1s, retry: {{}}, rate: {{calls: 1, per: 1s}}}},
             {{id: inner, kind: for_each}}, {{id: body, {body}}}"
        );
        let flow = graph(&nodes, "start it.body inner.body body inner.done it");
        for field in ["approval", "timeout", "retry", "rate"] {
            assert_eq!(has_finding(&flow, field), is_finding, "{field} with {body}");
        }
    }
}

#[test]
fn a_literal_time_in_milliseconds_is_refused() {
    let has_errors = |until: &str| {
        let node = format!("{{id: it, kind: wait, config: {{until: {until}}}}}");
        Validator::new().validate(&graph(&node, "start it")).has_errors()
    };
    let times = ["1893456060000", "1893456060", "'9999-01-01T00:00:00Z'"];
    assert_eq!(times.map(has_errors), [true, false, false]);
}

#[test]
fn fields_about_writes_are_findings_on_what_only_reads_and_idempotent_on_a_sub_flow() {
    let get = "kind: http_request, config: {url: 'https://shop.example/'}";
    let script = "kind: code, config: {language: javascript, source: return 1}";
    let sub = "kind: sub_workflow, config: {graph: {nodes: [{id: start, kind: trigger}]}}";
    for (node, field, value, is_finding) in [
        (get, "idempotent", "true", true),
        (script, "idempotent", "true", true),
        (sub, "idempotent", "true", true),
        (sub, "idempotent", "true, timeout: 1m", false),
        (get, "approval", "ask", true),
        (script, "approval", "ask_once", true),
        (get, "approval", "ask_all", false),
        (get, "approval", "read_only", false),
    ] {
        let flow = graph(&format!("{{id: it, {node}, {field}: {value}}}"), "start it");
        assert_eq!(has_finding(&flow, field), is_finding, "{node}, {field}: {value}");
    }
}
