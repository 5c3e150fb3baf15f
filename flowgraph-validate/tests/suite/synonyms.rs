//! What other engines call kinds, keys, choices and ports.

use crate::support::{shop_validator, yaml};
use flowgraph::{Graph, Value};

fn flow(node: &str) -> Graph {
    format!("{{nodes: [{{id: start, kind: trigger}}, {{id: it, {node}}}], edges: [{{from: start, to: it}}]}}")
        .replacen('{', "---\n{", 1)
        .parse()
        .unwrap()
}

/// The flow with the fixes of one report, which must leave no error.
fn with_fixes(graph: &Graph) -> Value {
    let validator = shop_validator();
    let report = validator.validate(graph);
    assert!(
        report.diagnostics().iter().any(|it| !it.fix().is_empty()),
        "{:?}",
        report.diagnostics()
    );
    let fixed = validator.fix(graph);
    assert!(!fixed.report().has_errors(), "{:?}", fixed.report().diagnostics());
    fixed.graph().clone().into()
}

#[test]
fn a_node_gets_the_words_of_flowgraph() {
    for line in "
        kind: if, config: {condition: =item.ok} --> kind: condition, config: {test: =item.ok}
        type: llm, params: {task: Go, system_prompt: Be, tools: refund} --> kind: agent, config: {prompt: Go, system: Be, tools: [refund]}
        kind: http, config: {uri: 'https://a.example', timeout_ms: 1500} --> kind: http_request, timeout: 1500ms, config: {url: 'https://a.example'}
        kind: tool, retries: 2, config: {name: find_user, arguments: {email: a}} --> kind: tool_call, retry: {attempts: 3}, config: {tool: find_user, args: {email: a}}
        kind: find_user, continueOnFail: true, config: {email: a} --> kind: tool_call, on_error: continue, config: {tool: find_user, args: {email: a}}
        kind: tool_call, timeout: 30, retry: {max_attempts: '2', delay_seconds: 5}, config: {tool: find_user} --> kind: tool_call, timeout: 30s, retry: {attempts: 2, delay: 5s}, config: {tool: find_user}
        kind: sleep, config: {minutes: 5} --> kind: wait, config: {for: 5m}
        kind: approval, config: {question: Go, timeout: 4h} --> kind: approval, config: {message: Go, deadline: 4h}
        kind: fail --> kind: stop, config: {status: failed}
        kind: python, config: {code: return 1} --> kind: code, config: {source: return 1, language: python}
        kind: dedupe, config: {field: id} --> kind: dedup, config: {key: =item.id}
        kind: sort, config: {field: total, order: descending} --> kind: sort, config: {by: [{key: =item.total, order: desc}]}
        kind: transform, enabled: false, description: x --> kind: transform, disabled: true, notes: x
        kind: tool_call, config: {tool: http_request, args: {url: 'https://a.example'}} --> kind: http_request, config: {url: 'https://a.example'}
        kind: tool_call, config: {tool: memory_get, args: {key: a}} --> kind: memory, config: {op: get, key: a}
    "
    .trim()
    .lines()
    {
        let (written, meant) = line.trim().split_once(" --> ").unwrap();
        let sorted = |flow: Value| {
            flowgraph::Jq::default().evaluate("[tostream | select(length == 2)] | sort", &flow, &Default::default())
        };
        assert_eq!(sorted(with_fixes(&flow(written))), sorted(flow(meant).into()), "{written}");
    }
}

#[test]
fn edges_and_triggers_get_them_too() {
    let graph: Graph = "
steps:
  - {id: start, kind: cron, config: {expression: '0 9 * * *'}}
  - {id: ask, kind: approval, config: {message: Go on}}
  - {id: user, kind: tool_call, config: {tool: find_user}}
  - {id: log, kind: transform}
connections:
  - {source: start, target: ask}
  - {from: ask, port: accept, to: user}
  - {from: user, from_port: failure, to: log}
"
    .parse()
    .unwrap();
    let fixed = with_fixes(&graph);
    assert_eq!(fixed["nodes"][0]["config"]["on"], "schedule");
    assert_eq!(fixed["nodes"][2]["on_error"], "route");
    let edges = "[{from: start, to: ask}, {from: ask, from_port: approved, to: user}, {from: user, from_port: error, to: log}]";
    assert_eq!(fixed["edges"], yaml(&format!("edges: {edges}"))["edges"]);
}

#[test]
fn a_near_word_that_says_something_else_is_no_fix() {
    for node in [
        "kind: end",
        "kind: step",
        "kind: tool_call, config: {tool: find_user, enabled: false}",
        "kind: merge, config: {mode: join, left_key: =.a, right_key: =.a, keep: matched}",
        "kind: sort, config: {by: [{key: =.a, order: dsc}]}",
        "kind: agent, config: {prompt: Go, min_tokens: 5}",
        "kind: tool_call, on_error: skip, config: {tool: find_user}",
        "kind: tool_call, timeout: 500, config: {tool: find_user}",
        "kind: tool_call, config: {tool: store}",
    ] {
        let fixed = shop_validator().fix(&flow(node));
        assert!(fixed.ops().is_empty() && fixed.report().has_errors(), "{node}");
    }
}

#[test]
fn what_is_no_tool_is_explained() {
    for (node, help) in [
        ("kind: tool_call, config: {tool: add_node}", "is an op"),
        ("kind: tool_call, config: {tool: ask_user}", "an `approval` node"),
        ("kind: tool_call, config: {tool: code}", "write `kind: code`"),
        ("kind: agent, config: {prompt: Go, tools: [http]}", "`http_request` is a node kind"),
        ("kind: agent, config: {prompt: Go, tools: [billing]}", "list it in `toolkits`"),
    ] {
        let report = shop_validator().validate(&flow(node));
        assert!(
            report.diagnostics()[0].help().unwrap().contains(help),
            "{:?}",
            report.diagnostics()
        );
    }
}
