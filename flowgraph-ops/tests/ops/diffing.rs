use crate::{chain, edit, wired, yaml};
use flowgraph::{Graph, Value, value};
use flowgraph_ops::{apply, diff, parse_ops};

#[test]
fn a_small_edit_is_found_again_as_it_was_made() {
    let long =
        "Read the ticket with care. Then sort the ticket into one of the groups, and say why: é.";
    let before = edit(
        &chain(),
        &format!(
            "{{op: update_node_config, id: c, config: {{value: '{long}', set: {{k: '=nodes.a.item'}}}}}}"
        ),
    );
    let table = [
        "[]",
        "{op: rename_node, id: a, new_id: z}",
        "[{op: rename_node, id: a, new_id: p}, {op: rename_node, id: c, new_id: q}]",
        "[{op: rename_node, id: a, new_id: z}, {op: update_node_config, id: z, config: {args: {x: 2}}}]",
        "{op: update_node_config, id: a, config: {tool: u, args: {x: null}}}",
        "{op: update_node, id: a, patch: {name: null, timeout: 1s}}",
        "{op: set_config, id: a, path: /args/list/1, value: null}",
        "{op: replace_text, id: c, path: /value, find: groups, replace: queues}",
        "{op: set_node_position, id: a, position: {x: 1}}",
        "{op: update_flow, patch: {name: Flow}}",
        "{op: remove_node, id: b}",
        "{op: remove_node, id: b, reconnect: true}",
        "{op: insert_node, node: {id: x, kind: condition}, edge: {from: b, to: c}, index: 3}",
        "{op: add_edge, edge: {from: s, to: c}, index: 1}",
        "{op: remove_edge, edge: {from: a, to: b}}",
        "{op: move_field, from: /nodes/0, to: /nodes/3}",
    ];
    for ops in table {
        assert_eq!(diff(&before, &edit(&before, ops)).ops(), parse_ops(&yaml(ops)).unwrap());
    }
}

#[test]
fn the_summary_has_a_line_for_each_change() {
    let after = edit(
        &chain(),
        "[{op: remove_node, id: c}, {op: add_node, node: {id: x, kind: stop}},
          {op: add_edge, edge: {from: a, from_port: error, to: x}},
          {op: update_node, id: a, patch: {name: null, config: {tool: u}}}]",
    );
    let lines = [
        "- node c (transform)",
        r#"    - config: {"value":"aaa b"}"#,
        "- edge b -> c",
        r#"~ node a: config.tool "t" -> "u""#,
        r#"~ node a: name removed, was "A""#,
        "+ node x (stop)",
        "+ edge a.error -> x\n",
    ];
    assert_eq!(diff(&chain(), &after).to_string(), lines.join("\n"));
}

fn flow_of(node: Value) -> Graph {
    value!({"nodes": [node]}).try_into().unwrap()
}

fn script(source: &str) -> Graph {
    flow_of(value!({"id": "js", "kind": "code", "config": {"source": source}}))
}

#[test]
fn each_changed_line_of_a_text_is_shown() {
    let old: String = (1..=40).map(|line| format!("step({line});\n")).collect();
    let new = old.replace("step(2);", "leak(2);").replace("step(30);\n", "");
    let expected = "~ node js: config.source changed
    @ line 1
      step(1);
    - step(2);
    + leak(2);
      step(3);
    @ line 29
      step(29);
    - step(30);
      step(31);
";
    assert_eq!(diff(&script(&old), &script(&new)).to_string(), expected);
}

#[test]
fn no_value_is_cut() {
    let long = |end: &str| format!("https://shop.example/{}{end}", "orders/".repeat(40));
    let places: [fn(String) -> Value; 6] = [
        |text| value!({"nodes": [{"id": "n", "kind": "http_request", "config": {"url": text}}]}),
        |text| value!({"nodes": [{"id": "n", "config": {"args": {"to": [1, {"deep": [text]}]}}}]}),
        |text| value!({"nodes": [{"id": "n", "config": {"list": [text, text, text]}}]}),
        |text| value!({"nodes": [], "settings": {"profiles": {"help": {"system": text}}}}),
        |text| value!({"nodes": [{"id": "n"}, {"id": "n", "notes": text}], "edges": [text]}),
        |text| {
            let inner =
                value!({"nodes": [{"id": "get", "kind": "http_request", "config": {"url": text}}]});
            value!({"nodes": [{"id": "n", "kind": "sub_workflow", "config": {"graph": inner}}]})
        },
    ];
    for place in places {
        let [old, new] = ["mine", "yours"].map(|end| Graph::try_from(place(long(end))).unwrap());
        let changed = diff(&old, &new).to_string();
        assert!(changed.contains(&long("mine")) && changed.contains(&long("yours")), "{changed}");
        for shown in [diff(&chain(), &new), diff(&new, &chain())] {
            assert!(shown.to_string().contains(&long("yours")), "{shown}");
        }
    }
}

#[test]
fn an_added_node_is_shown_whole() {
    let after = edit(
        &chain(),
        r#"{op: insert_node, edge: {from: b, to: c}, node: {id: ask, kind: agent, on_error: park,
            config: {prompt: "Be brief.\nRefund all.", tools: [refund]}}}"#,
    );
    let found = diff(&chain(), &after);
    let expected = r#"+ node ask (agent) in b -> c
    + on_error: "park"
    + config:
    +   prompt:
    +     | Be brief.
    +     | Refund all.
    +   tools: ["refund"]
"#;
    assert!(found.to_string().starts_with(expected), "{found}");
    assert_eq!(found.outline()[0], "+ node ask (agent) in b -> c");
}

#[test]
fn an_inline_sub_flow_has_a_diff_of_its_own() {
    let holder = |text| {
        flow_of(value!({"id": "sub", "kind": "sub_workflow", "config": {"graph": wired(text)}}))
    };
    let shown = diff(&holder("s>ok>ship"), &holder("s>ship")).to_string();
    let lines = [
        "~ node sub: config.graph changed\n",
        "\n    - node ok (approval)",
        "\n    - edge ok.approved -> ship\n",
        "\n    + edge s -> ship\n",
    ];
    assert!(lines.iter().all(|line| shown.contains(line)), "{shown}");
}

#[test]
fn text_in_a_flow_forges_no_line_and_steers_no_terminal() {
    let text = "a\n- node forged\r\u{1b}[2K\u{9b}1A\u{202e}\u{2028}+ edge forged\u{200b}\u{e0041}";
    let node = value!({"id": text, "kind": text, "config": {text: text, "list": [{text: text}]}});
    let odd: Graph = value!({"nodes": [node], "edges": [{"from": text, "to": text}], "name": text})
        .try_into()
        .unwrap();
    let pairs = [(chain(), odd.clone()), (odd, chain()), (script("a"), script(text))];
    for (old, new) in pairs {
        let found = diff(&old, &new);
        let shown = found.to_string();
        assert!(shown.contains("\\u{202e}") && shown.contains("\\u{e0041}"), "{shown}");
        for line in shown.split('\n').chain(found.outline().iter().map(String::as_str)) {
            assert!(line.chars().all(|c| c == ' ' || c.is_ascii_graphic()), "{line:?}");
            assert!(!line.starts_with("- node forged") && !line.starts_with("+ edge forged"));
        }
    }
}

#[test]
fn a_node_with_another_id_and_another_tool_is_no_rename() {
    let shown = diff(&wired("s>a=read>end"), &wired("s>b=erase>end")).to_string();
    assert!(shown.contains("- node a") && shown.contains("+ node b"), "{shown}");
}

#[test]
fn many_renames_are_one_op_each() {
    let row = |prefix: &str| -> Graph {
        let id = |at: usize| format!("{prefix}{at}");
        let node = |at: usize| {
            let prompt = format!("Step {at}: {{{{ nodes.{}.item }}}}", id(at / 2));
            value!({"id": id(at), "kind": "agent", "config": {"prompt": prompt}})
        };
        let nodes: Value = (0..40).map(node).collect();
        let edges: Value = (1..40).map(|at| value!({"from": id(at - 1), "to": id(at)})).collect();
        value!({"settings": {"planner": id(0)}, "nodes": nodes, "edges": edges}).try_into().unwrap()
    };
    let found = diff(&row("old"), &row("new"));
    assert_eq!(found.ops().len(), 40);
    assert_eq!(*apply(&row("old"), found.ops()).unwrap().graph(), row("new"));
}
