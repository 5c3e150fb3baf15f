use flowgraph::Graph;
use flowgraph_validate::Validator;
use std::collections::HashMap;

fn flow(trigger: &str, node: &str) -> Graph {
    let nodes = format!("{{id: hook, kind: trigger, config: {{{trigger}}}}}, {{id: a, {node}}}");
    format!("{{nodes: [{nodes}], edges: [{{from: hook, to: a}}]}}").parse().unwrap()
}

fn lacks_auth(graph: &Graph) -> bool {
    let saved = HashMap::from([
        ("fetches".to_owned(), flow("on: webhook", "kind: tool_call, config: {tool: look}")),
        ("computes".to_owned(), flow("on: flow", "kind: transform")),
    ]);
    let report = Validator::new().with_resolver(saved).validate(graph);
    let found = report.diagnostics().iter().find(|it| it.code() == "missing_auth");
    assert!(found.is_none_or(|it| it.is_error() && it.fix().is_empty()), "only a person can say");
    assert_eq!(report.has_errors(), found.is_some(), "{:?}", report.diagnostics());
    found.is_some()
}

#[test]
fn a_webhook_before_any_call_states_its_auth() {
    let inline = flow("on: flow", "kind: memory, config: {op: get, key: k}").to_json();
    for node in [
        "kind: http_request, config: {url: 'https://shop.example'}",
        "kind: tool_call, config: {tool: look}",
        "kind: agent, config: {prompt: Hello}",
        "kind: code, config: {language: javascript, source: 'return item'}",
        "kind: memory, config: {op: get, key: k}",
        "kind: sub_workflow, config: {flow: fetches}",
        &format!("kind: sub_workflow, config: {{graph: {inline}}}"),
    ] {
        assert!(lacks_auth(&flow("on: webhook", node)), "{node}");
        assert!(lacks_auth(&flow("on: webhook, auth: null", node)), "{node}");
        for trigger in ["on: webhook, auth: none", "on: webhook, auth: github, connection: c", ""] {
            assert!(!lacks_auth(&flow(trigger, node)), "{trigger} {node}");
        }
    }
}

#[test]
fn a_flow_that_calls_nothing_need_not() {
    for node in [
        "kind: respond",
        "kind: approval, config: {message: Go}",
        "kind: sub_workflow, config: {flow: computes}",
        "kind: tool_call, disabled: true, config: {tool: look}",
    ] {
        assert!(!lacks_auth(&flow("on: webhook", node)), "{node}");
    }
}
