//! `runnable`, and the warnings that say why a flow is not.

use crate::support::{imported, workflow, yaml};
use flowgraph_import::Imported;

fn n8n(nodes: &str, paths: &str) -> Imported {
    imported(&workflow(&yaml(nodes), paths))
}

fn tinyflows(node: &str) -> Imported {
    let edges = "[{from_node: s, to_node: a}]";
    imported(&yaml(&format!(
        "{{schema_version: 1, nodes: [{{id: s, kind: trigger}}, {{id: a, {node}}}], edges: {edges}}}"
    )))
}

fn agentspec(step: &str) -> Imported {
    let tools = "[{name: tell, action: slack_post_message, token: '${T}', channel: C, text: hi}]";
    imported(&yaml(&format!(
        "{{version: '1.0', agent: {{tools: {tools}, workflow: [{{step: a, {step}}}]}}}}"
    )))
}

#[track_caller]
fn assert_not_runnable(done: &Imported, code: &str, node: &str) {
    let is_reason = |it: &flowgraph::Diagnostic| it.code() == code && it.node() == Some(node);
    assert!(done.diagnostics().iter().any(is_reason), "{:?}", done.diagnostics());
    assert!(!done.is_runnable());
}

#[test]
fn connections_and_a_model_are_all_that_a_runnable_flow_needs() {
    let nodes = "
        get: {is: httpRequest 4.2, with: {url: 'https://shop.example'}, credentials: {httpBasicAuth: {name: Shop}}}
        ask: {is: chainLlm 1.5, with: {promptType: define, text: Why}}
        off: {is: trello 1, disabled: true}";
    let done = n8n(nodes, "start get ask off");
    assert_eq!(done.diagnostics().len(), 1);
    assert!(done.diagnostics()[0].message().contains("connections.http.shop"));
    assert!(done.is_runnable());
    assert!(tinyflows("kind: agent, config: {prompt: Why}").is_runnable());
    assert!(agentspec("type: tool, tool: tell").is_runnable());
}

#[test]
fn what_the_host_must_supply_is_named_on_the_node_that_needs_it() {
    let cases = [
        (n8n("a: {is: trello 1, continueOnFail: true}", "start a"), "a_raw"),
        (n8n("a: {is: noOp 1}\nloose: {is: trello 1}", "start a"), "loose"),
        (n8n("a: {is: agent 2}\nt: {is: toolCalculator 1}", "start a, t@ai_tool a"), "a"),
        (n8n("a: {is: executeWorkflow 1, with: {workflowId: '4'}}", "start a"), "a"),
        (n8n("a: {is: wait 1.1, with: {resume: webhook}}", "start a"), "a"),
        (n8n("a: {is: stripeTrigger 1}", "start"), "a"),
        (tinyflows("kind: tool_call, config: {slug: find}"), "a_raw"),
        (tinyflows("kind: spawn, config: {slug: find}"), "a_raw"),
        (tinyflows("kind: agent, config: {tools: [{slug: find}]}"), "a"),
        (tinyflows("kind: agent, config: {agent_ref: clerk}"), "a"),
        (tinyflows("kind: shell, config: {source: ls}"), "a"),
        (
            tinyflows(
                "kind: sub_workflow, config: {workflow: {nodes: [{id: t, kind: tool_call, config: {slug: find}}]}}",
            ),
            "a",
        ),
    ];
    for (done, node) in cases {
        assert_not_runnable(&done, "needs_setup", node);
    }
}

#[test]
fn a_gap_counts_on_a_branch_that_the_mocked_run_does_not_take() {
    let nodes = "always: {is: if 2}\nnever: {is: sort 1, with: {type: random}}";
    assert_not_runnable(&n8n(nodes, "start always.1 never"), "unsupported", "never");
}

#[test]
fn code_that_uses_what_only_n8n_has_is_not_runnable() {
    let coding =
        |source: &str| n8n(&format!("a: {{is: code 2, with: {{jsCode: '{source}'}}}}"), "start a");
    let lacking = [
        "await new Promise((go) => setTimeout(go, 9))",
        "return [{size: new TextEncoder().encode($json.s).length}]",
        "return [{n: $ifEmpty($json.n, 1)}]",
    ];
    for source in lacking {
        assert_not_runnable(&coding(source), "unsupported", "a");
    }
    let own_names = coding("return [{day: $json.startDateTime.slice(0, 10), at: toURL($json)}]");
    assert!(own_names.is_runnable() && own_names.diagnostics().is_empty());
}

#[test]
fn a_mocked_run_that_does_not_complete_is_reported_where_it_stops() {
    let polling =
        "poll: {is: httpRequest 4.2, with: {url: 'https://shop.example'}}\nagain: {is: if 2}";
    let second = "a: {is: interval 1}\nhalt: {is: stopAndError 1}";
    let cases = [
        (n8n("a: {is: httpRequest 4.2, with: {url: '={{ $json.link }}'}}", "start a"), "a_raw"),
        (n8n(second, "start, a halt"), "halt"),
        (tinyflows("kind: approval"), "a"),
        (agentspec("type: approval"), "a"),
    ];
    for (done, node) in cases {
        assert_not_runnable(&done, "mocked_run_incomplete", node);
    }
    let endless = n8n(polling, "start poll again poll");
    assert!(!endless.is_runnable());
    assert!(endless.diagnostics()[0].message().contains("does not end"));
}
