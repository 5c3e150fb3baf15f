use crate::{chain, edit, graph, outline, yaml};
use flowgraph::{Graph, Node, Op, Schema, Value, value};
use flowgraph_ops::{OpErrorKind, apply, ops_schema, parse_ops};

#[test]
fn ops_on_nodes_and_edges_keep_the_order() {
    #[rustfmt::skip]
    let table = [
        ("{op: add_node, node: {id: x}}", "s a b c x s>a a>b b>c"),
        ("{op: add_node, node: {id: x}, index: 1}", "s x a b c s>a a>b b>c"),
        ("{op: remove_node, id: a}", "s b c b>c"),
        ("{op: remove_node, id: a, keep_edges: true}", "s b c s>a a>b b>c"),
        ("{op: remove_node, id: a, reconnect: true}", "s b c s>b b>c"),
        ("{op: add_edge, edge: {from: s, to: c, to_port: after}, index: 0}", "s a b c s>c.after s>a a>b b>c"),
        ("{op: remove_edge, edge: {from: a, from_port: main, to: b}}", "s a b c s>a b>c"),
        ("[{op: add_edge, edge: {from: a, from_port: true, to: c}}, {op: remove_edge, edge: {from: a, from_port: 'true', to: c}}]", "s a b c s>a a>b b>c"),
        ("{op: insert_node, node: {id: x, kind: condition}, edge: {from: a, to: b}}", "s a b c x s>a a>x x.true>b b>c"),
        ("{op: insert_node, node: {id: x, kind: merge, config: {mode: zip}}, edge: {from: s, to: a}}", "s a b c x s>x.left x>a a>b b>c"),
        ("{op: move_field, from: /nodes/3, to: /nodes/0}", "c s a b s>a a>b b>c"),
        ("{op: set_field, path: /edges/1}", "s a b c s>a b>c"),
    ];
    for (ops, expected) in table {
        assert_eq!(outline(&edit(&chain(), ops)), expected, "{ops}");
    }
}

#[test]
fn reconnecting_joins_data_edges_to_the_first_port_in_place() {
    let before = graph(
        "{nodes: [{id: x, kind: condition}], edges: [{from: p, from_port: error, to: x}, {from: q, to: x},
          {from: early, to: t}, {from: x, from_port: true, to: t},
          {from: late, to: t}, {from: x, from_port: false, to: f}, {from: q, to: u},
          {from: x, from_port: true, to: u}]}",
    );
    let after = edit(&before, "{op: remove_node, id: x, reconnect: true}");
    assert_eq!(outline(&after), "early>t p.error>t q>t late>t q>u p.error>u");
}

#[test]
fn ops_on_fields_keep_the_order_of_keys() {
    let before = graph("{nodes: [{id: a, config: {p: 'one two', q: [1, 2]}, name: A}]}");
    #[rustfmt::skip]
    let table = [
        ("update_node, patch: {name: null, retry: {attempts: 2, delay: null}}", "config: {p: one two, q: [1, 2]}, retry: {attempts: 2}"),
        ("update_node_config, config: {p: null, absent: null, q: [null]}", "config: {q: [null]}, name: A"),
        ("set_config, path: /r/a~1b, value: null", "config: {p: one two, q: [1, 2], r: {a/b: null}}, name: A"),
        ("set_config, path: /q/-, value: 3", "config: {p: one two, q: [1, 2, 3]}, name: A"),
        ("replace_text, path: /p, find: two, replace: more", "config: {p: one more, q: [1, 2]}, name: A"),
        ("set_node_position, position: [1, 2]", "config: {p: one two, q: [1, 2]}, name: A, position: [1, 2]"),
        ("set_field, path: /config/q/0", "config: {p: one two, q: [2]}, name: A"),
        ("set_field, path: /config/r/-, value: 1", "config: {p: one two, q: [1, 2], r: [1]}, name: A"),
        ("set_field, path: /kind, value: k, index: 1", "kind: k, config: {p: one two, q: [1, 2]}, name: A"),
        ("move_field, from: /config/p, to: /config/z", "config: {z: one two, q: [1, 2]}, name: A"),
        ("move_field, from: /config/p, to: /m/p", "config: {q: [1, 2]}, name: A, m: {p: one two}"),
    ];
    for (op, fields) in table {
        let after = edit(&before, &format!("{{id: a, op: {op}}}"));
        assert_eq!(
            after.to_json(),
            graph(&format!("{{nodes: [{{id: a, {fields}}}]}}")).to_json(),
            "{op}"
        );
    }
    assert_eq!(edit(&before, "{op: update_flow, patch: {name: N}}").name(), Some("N"));
}

#[test]
fn a_refusal_says_where_and_what_to_do() {
    use OpErrorKind::*;
    #[rustfmt::skip]
    let table = [
        ("{op: update_node_config, node_id: a, config: {k: s3cret}}", Malformed, "You sent: `op`, `node_id`, `config`. `update_node_config` takes `id`, `config`"),
        ("{type: add_node}", Malformed, "`op` is required. You sent: `type`."),
        ("s3cret", Malformed, "must be an object"),
        ("{op: add_nod}", UnknownOp, "did you mean `add_node`?"),
        ("{op: remove_node, id: A}", UnknownNode, "did you mean `a`?"),
        ("{op: add_node, node: {id: a}}", DuplicateNode, "`a`"),
        ("{op: add_node, node: {id: x}, index: 1e30}", InvalidPath, "at most 4"),
        ("{op: rename_node, id: a, new_id: b}", DuplicateNode, "`b`"),
        ("{op: rename_node, id: a, new_id: 1b}", Malformed, "`new_id` must match"),
        ("{op: update_node, id: a, patch: {id: z}}", Malformed, "rename_node"),
        ("{op: update_flow, patch: {nodes: []}}", Malformed, "`patch.nodes`"),
        ("{op: remove_edge, edge: {from: a, from_port: error, to: b}}", UnknownEdge, "`a -> b`"),
        ("{op: replace_text, id: c, path: /value, find: aa, replace: s3cret}", TextMismatch, "more than once"),
        ("{op: replace_text, id: c, path: /value, find: s3cret, replace: ''}", TextMismatch, "does not occur"),
        ("{op: replace_text, id: c, path: /valeu, find: b, replace: ''}", InvalidPath, "did you mean `value`?"),
        ("{op: set_config, id: a, path: /args/list/2, value: 1}", InvalidPath, "an array of 2"),
        ("{op: set_config, id: a, path: /tool/x, value: 1}", InvalidPath, "in a string"),
        ("{op: set_config, id: a, path: tool, value: 1}", Malformed, "`path`"),
        ("{op: set_field, id: a, path: /nme}", InvalidPath, "did you mean `name`?"),
        ("{op: set_field, path: '', value: 1}", InvalidPath, "must be an object"),
        ("{op: move_field, id: a, from: /name, to: /kind}", InvalidPath, "already has a value"),
    ];
    for (op, kind, words) in table {
        let batch = yaml(&format!("[{{op: update_flow, patch: {{}}}}, {op}]"));
        let error = parse_ops(&batch).and_then(|ops| apply(&chain(), &ops)).unwrap_err();
        let text = error.to_diagnostic().to_string();
        assert_eq!((error.kind(), error.index()), (kind, Some(1)), "{text}");
        assert!(
            text.contains("op 1") && text.contains(words) && !text.contains("s3cret"),
            "{text}"
        );
    }
}

#[test]
fn a_result_nests_no_deeper_than_a_file_may() {
    let set = |depth| [Op::new("set_field").with("path", "/k".repeat(depth)).with("value", 1)];
    let deepest = apply(&chain(), &set(127)).unwrap().into_graph();
    assert_eq!(deepest.to_json().parse::<Graph>().unwrap(), deepest);
    for depth in [128, 100_000] {
        assert_eq!(apply(&chain(), &set(depth)).unwrap_err().kind(), OpErrorKind::TooDeep);
    }
}

#[test]
fn a_batch_may_be_a_string_or_one_op() {
    let op = value!({"op": "remove_node", "id": "a"});
    let batch = Value::from(vec![&op]);
    for form in [batch.to_string().into(), op.to_string().into(), op.clone()] {
        assert_eq!(parse_ops(&form).unwrap(), parse_ops(&batch).unwrap());
    }
    assert_eq!(parse_ops(&"[{".into()).unwrap_err().index(), None);
    let schema = Schema::new(ops_schema()).unwrap();
    assert!(schema.check(&op).is_ok() && schema.check(&value!({"op": "remove_node"})).is_err());
}

#[test]
fn a_long_batch_finds_nodes_that_came_went_and_moved() {
    let on = |name, n: usize| Op::new(name).with("id", format!("n{n}"));
    let mut ops = Vec::new();
    for n in 0..600 {
        ops.push(Op::new("add_node").with("node", Node::new(format!("n{n}"), "filter")));
        ops.push(on("set_node_position", n).with("position", n));
        if n % 50 == 49 {
            ops.extend([
                on("remove_node", n),
                on("rename_node", n - 2).with("new_id", format!("n{n}")),
            ]);
            ops.extend([on("set_node_position", n).with("position", 0), on("remove_node", n - 9)]);
        }
    }
    let applied = apply(&chain(), &ops).unwrap();
    assert_eq!(applied.graph().nodes().count(), 4 + 600 - 24);
    assert_eq!(
        apply(applied.graph(), applied.undo()).unwrap().graph().to_json(),
        chain().to_json()
    );
}
