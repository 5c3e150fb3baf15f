use crate::support::{shop_validator, yaml};
use flowgraph::capability::Connection;
use flowgraph::{Diagnostic, Graph, Limits, Value};
use flowgraph_validate::{Context, Findings, Validator};

fn flow(node: &str) -> Graph {
    format!("{{nodes: [{{id: s, kind: trigger}}, {{id: n, {node}}}], edges: [{{from: s, to: n}}]}}")
        .parse()
        .unwrap()
}

fn nested(node: &str) -> Graph {
    flow(&format!("kind: sub_workflow, config: {{graph: {}}}", Value::from(flow(node))))
}

#[test]
fn side_effects_count_through_sub_flows_and_when_unsure() {
    for (node, writes) in [
        ("kind: tool_call, config: {tool: find_user}", false),
        ("kind: http_request, config: {url: 'https://a.example'}", false),
        ("kind: tool_call, disabled: true, config: {tool: refund}", false),
        ("kind: agent, config: {prompt: a, tools: [find_user, refund]}", true),
        ("kind: http_request, config: {method: =item.method, url: 'https://a.example'}", true),
        ("kind: tool_call, config: {tool: mystery}", true),
        ("kind: code, config: {language: python, source: ''}", true),
        ("kind: sub_workflow, config: {flow: elsewhere}", true),
        ("kind: mystery", true),
    ] {
        assert_eq!(
            [flow(node), nested(node)]
                .map(|graph| shop_validator().validate(&graph).has_side_effects()),
            [writes; 2],
            "{node}"
        );
    }
}

#[test]
fn connections_are_listed_as_connected_or_missing() {
    let graph = nested(
        "kind: tool_call, config: {tool: send_mail, connection: work, args: {to: a, text: b}}",
    );
    for (toolkit, connected) in [("mail", true), ("billing", false)] {
        let report = shop_validator()
            .with_connections([Connection::new("work").with_toolkit(toolkit)])
            .validate(&graph);
        let expected = yaml(&format!("[{{toolkit: mail, name: work, connected: {connected}}}]"));
        assert_eq!(Value::from_serde(&report).unwrap()["connections"], expected);
    }
}

#[test]
fn a_hosts_rule_runs_in_sub_flows_too_and_sees_shapes() {
    let rule = |context: &Context<'_>, findings: &mut Findings| {
        for node in context.graph().nodes().filter(|node| node.kind() == "limit") {
            assert_eq!(context.input_schema(node.id()), Some(yaml("{}")));
            findings.report(
                Diagnostic::warning("house", "no limits")
                    .with_node(node.id())
                    .with_field("config.count"),
            );
        }
    };
    let report =
        Validator::new().with_rule(rule).validate(&nested("kind: limit, config: {count: 1}"));
    let finding = &report.diagnostics()[0];
    assert_eq!(
        (finding.node(), finding.field()),
        (Some("n"), Some("config.graph.nodes[1].config.count"))
    );
}

#[test]
fn a_long_text_is_mended_by_a_short_op() {
    let prompt =
        format!("{} {{{{ inputs.tnoe }}}} {}", "Be brief. ".repeat(20), "Be kind. ".repeat(20));
    let graph = flow(&format!("kind: agent, config: {{prompt: '{prompt}'}}"))
        .as_object()
        .clone()
        .with("inputs", yaml("tone: {}"));
    let report = Validator::new().validate(&graph.into());
    let fix = Value::from_serde(report.diagnostics()[0].fix()).unwrap();
    assert!(fix[0]["op"] == "replace_text" && fix.to_string().len() < 150, "{fix}");
}

#[test]
fn a_graph_past_a_limit_has_one_finding() {
    let report = Validator::new()
        .with_limits(Limits::default().with_nodes(1))
        .validate(&flow("kind: transform"));
    assert_eq!(
        report.diagnostics().iter().map(Diagnostic::code).collect::<Vec<_>>(),
        ["too_large"]
    );
}

#[test]
fn a_function_must_be_one_definition_that_reads_nothing_of_the_run() {
    let flow = "{settings: {functions: ['def a: item;', 'def b: 1; def c: 2;', 'def d: e;', 'def ok: 1;']},
        nodes: [{id: s, kind: trigger}, {id: t, kind: transform, config: {value: =ok}}], edges: [{from: s, to: t}]}";
    let report = flowgraph_validate::Validator::new().validate(&flow.parse().unwrap());
    let found: Vec<_> = report.diagnostics().iter().map(|it| (it.code(), it.pointer())).collect();
    assert_eq!(
        found,
        [0, 1, 2].map(|at| ("expression_syntax", format!("/settings/functions/{at}")))
    );
}
