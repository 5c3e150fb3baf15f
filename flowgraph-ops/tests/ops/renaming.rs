use crate::{chain, edit, yaml};
use flowgraph::{Graph, Node, Value};
use flowgraph_ops::{apply, parse_ops};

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
            let config = |id| flowgraph::value!({"value": {"k": [source.replace('@', id)]}});
            assert_eq!(renamed("transform", config("get"), new_id), config(new_id));
        }
    }
    let escaped = |id: &str| flowgraph::value!({"value": format!("=nodes[\"{id}\"].item")});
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
    assert_eq!(flowgraph_ops::diff(&before, &after).ops().len(), 1);
    let merged = flowgraph_ops::merge(&before, &flow("plan", "Go"), &after);
    assert_eq!((merged.graph(), merged.conflicts().len()), (&flow("think", "Go"), 0));
}
