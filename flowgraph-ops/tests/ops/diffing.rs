use crate::{chain, edit, yaml};
use flowgraph_ops::{diff, parse_ops};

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
        "- node c",
        r#"~ node a: config.tool "t" -> "u""#,
        "~ node a: name removed",
        "+ node x (stop)",
        "+ edge a.error -> x\n",
    ];
    assert_eq!(diff(&chain(), &after).to_string(), lines.join("\n"));
}
