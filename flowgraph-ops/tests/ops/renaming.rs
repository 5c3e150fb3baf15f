use crate::running::output;
use crate::{chain, edit, graph, yaml};
use flowgraph::{Graph, Node, Value, value};
use flowgraph_ops::{apply, diff, merge, parse_ops};

fn renamed(kind: &str, config: Value, new_id: &str) -> Value {
    let reader = Node::new("reader", kind)
        .with_field("config", config)
        .with_field("notes", "=nodes.get.item");
    let before = Graph::builder().node(Node::new("get", "trigger")).then(reader).build();
    let after = edit(&before, &format!("{{op: rename_node, id: get, new_id: '{new_id}'}}"));
    let reader = after.node("reader").unwrap();
    assert_eq!(reader.as_object()["notes"], "=nodes.get.item");
    reader.config().clone()
}

#[test]
fn only_references_change() {
    // `@` marks the id where it is a reference.
    let table = [
        r#"=nodes.@.item.get + nodes["@"].items + nodes."@".item + nodes.["@"].item"#,
        "=nodes.@ | .item",
        r#"é nodes.get {{ "nodes.get \(nodes.@.item)" }} \{{ nodes.get.item }} {{nodes.@.items}}"#,
        "=item.nodes.get # nodes.get.item",
        "=def nodes: {}; nodes.get.item",
        "==nodes.get.item",
        "=nodes.get2.item + nodes.fetch.item + nodes.@.item",
        r#"=nodes.@.item + "nodes.get \(nodes["@"].item)" + .nodes.get + nodes.get2 +"#,
        "=nodes.@.name",
        "{{ nodes.@.item }} nodes.get {{ 1 + }} {{ nodes.@.item",
    ];
    for source in table {
        for new_id in ["fetch", "if"] {
            let config = |id| value!({"value": {"k": [source.replace('@', id)]}});
            assert_eq!(renamed("transform", config("get"), new_id), config(new_id));
        }
    }
    let escaped = |id: &str| value!({"value": format!("=nodes[\"{id}\"].item")});
    assert_eq!(renamed("transform", escaped("\\u0067et"), "fetch"), escaped("fetch"));
}

#[test]
fn only_fields_that_take_bindings_change() {
    let table = [
        ("code", "{source: '{{ nodes.get.item }}'}"),
        ("agent", "{prompt: '=nodes.@.item', output_schema: {title: '=nodes.get.item'}}"),
        ("switch", "{cases: [{test: '=nodes.@.item'}, {port: p, test: '=nodes.@.item'}]}"),
        (
            "sub_workflow",
            "{inputs: {k: '=nodes.@.item'}, graph: {nodes: [{id: get, kind: filter, config: {test: '=nodes.get.item'}}]}}",
        ),
        ("misspelt", "{any: ['=nodes.@.item'], source: '=nodes.get.item'}"),
    ];
    for (kind, config) in table {
        let with = |id| yaml(&config.replace('@', id));
        assert_eq!(renamed(kind, with("get"), "fetch"), with("fetch"));
    }
}

#[test]
fn the_undo_of_a_plain_rename_is_a_rename() {
    let ops = |text| parse_ops(&yaml(text)).unwrap();
    let applied = apply(&chain(), &ops("{op: rename_node, id: a, new_id: z}")).unwrap();
    assert_eq!(applied.undo(), ops("{op: rename_node, id: z, new_id: a}"));
}

#[test]
fn a_planner_and_a_continued_agent_follow_their_node() {
    let flow = |id: &str, prompt: &str| {
        let nodes = format!(
            "[{{id: {id}, kind: agent, config: {{prompt: Plan}}}},
              {{id: next, kind: agent, config: {{prompt: {prompt}, continue_from: {id}}}}}]"
        );
        format!("{{settings: {{planner: {id}}}, nodes: {nodes}}}").parse::<Graph>().unwrap()
    };
    let (before, after) = (flow("plan", "plan"), flow("think", "plan"));
    assert_eq!(edit(&before, "{op: rename_node, id: plan, new_id: think}"), after);
    assert_eq!(diff(&before, &after).ops().len(), 1);
    let merged = merge(&before, &flow("plan", "Go"), &after);
    assert_eq!((merged.graph(), merged.conflicts().len()), (&flow("think", "Go"), 0));
}

#[test]
fn a_run_gives_the_same_after_a_rename() {
    let programs = [
        "nodes.get.item.get",
        r#"nodes["\u0067et"].item"#,
        "nodes # which?\n .get.item",
        "nodes.get | {item}",
        "nodes.get as {item: {$get}} | {$get}",
        "nodes.get.item | {get}",
        "nodes.get?.item",
        "nodes.get.item[nodes.get.item | keys[0]]",
        "reduce nodes.get.items[] as $it (nodes.get.item.get; . + $it.get)",
        r#"@base64 "\(nodes.get.item)""#,
        "def nodes: {get: 5}; nodes.get",
        "def own(nodes): nodes.get; [own({get: 6}), nodes.get.item]",
        "{nodes: {get: 7}} | .nodes .get",
        "{nodes: {get: 8}} | . as $nodes | $nodes.nodes.get",
    ];
    let hiding = ("def nodes: {get: {item: 9}};", "nodes.get.item");
    let cases = programs.map(|program| ("def other: 0;", program)).into_iter().chain([hiding]);
    for (function, program) in cases {
        for binding in [
            format!("={program}"),
            format!("=({program}) | boxed"),
            format!("{{{{ ({program}) | boxed }}}}"),
        ] {
            let before = value!({
                "settings": {"functions": ["def boxed: [.];", function]},
                "nodes": [
                    {"id": "s", "kind": "trigger"},
                    {"id": "get", "kind": "transform", "config": {"value": {"get": 1}}},
                    {"id": "use", "kind": "transform", "config": {"value": binding}},
                ],
                "edges": [{"from": "s", "to": "get"}, {"from": "get", "to": "use"}],
            });
            let before = Graph::try_from(before).unwrap();
            let expected = output(&before);
            assert!(expected.as_ref().is_some_and(|items| items.len() == 1), "{binding}");
            let named = edit(&before, "{op: update_flow, patch: {name: Other}}");
            for id in ["fetch", "and", "item", "nodes", "__loc__"] {
                let after = edit(&before, &format!("{{op: rename_node, id: get, new_id: {id}}}"));
                assert_eq!(output(&after), expected, "{binding} {id}");
                assert_eq!(
                    output(merge(&before, &named, &after).graph()),
                    expected,
                    "{binding} {id}"
                );
            }
        }
    }
}

#[test]
fn a_rename_writes_down_where_dedup_keys_are_stored() {
    let dedup =
        |scope| format!("{{id: seen, kind: dedup, config: {{key: '=item.id', scope: {scope}}}}}");
    let holder =
        |node| format!("{{id: seen, kind: sub_workflow, config: {{graph: {{nodes: [{node}]}}}}}}");
    let flow = |node: String| graph(&format!("{{nodes: [{node}]}}"));
    let rename = "{op: rename_node, id: seen, new_id: fresh}";
    for node in [dedup("flow"), holder(dedup("flow")), holder(holder(dedup("flow")))] {
        let before = flow(node.clone());
        let renamed = edit(&before, rename);
        let again = edit(&renamed, "{op: rename_node, id: fresh, new_id: third}");
        let config = again.node("third").unwrap().config().clone();
        assert!(config["identity"] == "seen" || config["graph"]["id"] == "seen", "{config}");
        let found = diff(&before, &renamed);
        assert_eq!(found.to_string(), "~ node seen: renamed to fresh\n");
        assert_eq!(*apply(&before, found.ops()).unwrap().graph(), renamed);
        // A reviewer is not told that it is only a rename if the keys are lost.
        let after = flow(node.replacen("seen", "fresh", 1));
        let found = diff(&before, &after);
        assert!(found.to_string().starts_with("- node seen"), "{found}");
        assert_eq!(*apply(&before, found.ops()).unwrap().graph(), after);
    }
    for node in [dedup("run"), holder(dedup("list"))] {
        assert!(edit(&flow(node), rename).node("fresh").is_some());
    }
}

#[test]
fn the_bindings_of_an_undo_are_rewritten() {
    let undo = |id: &str| value!({"tool": "refund", "args": {"id": format!("=[result, nodes.{id}.item]")}});
    let pay =
        Node::new("pay", "tool_call").with_config("tool", "pay").with_field("undo", undo("get"));
    let before = Graph::builder().node(Node::new("get", "trigger")).then(pay).build();
    let after = edit(&before, "{op: rename_node, id: get, new_id: fetch}");
    assert_eq!(after.node("pay").unwrap().as_object()["undo"], undo("fetch"));
}
