use crate::{chain, edit, outline};
use flowgraph::{Value, value};
use flowgraph_ops::{ConflictKind, merge};

const RENAME: &str = "{op: rename_node, id: a, new_id: z}";
const REMOVE: &str = "{op: remove_node, id: a, reconnect: true}";
const CHANGE: &str = "{op: set_config, id: a, path: /args/x, value: 2}";
const READ: &str = "{op: set_config, id: c, path: /value, value: '=nodes.a.item'}";
const LINK: &str = "{op: add_edge, edge: {from: a, to: c}}";
const GATE: &str = "{op: insert_node, node: {id: ok, kind: approval}, edge: {from: b, to: c}}";
const SPLICE: &str = "{op: insert_node, node: {id: f, kind: limit}, edge: {from: b, to: c}}";
const CUT: &str = "{op: remove_edge, edge: {from: b, to: c}}";
const ADD: &str = "{op: add_node, node: {id: z, kind: stop}}";

#[test]
fn edits_that_can_follow_each_other_merge_in_either_order() {
    #[rustfmt::skip]
    let table = [
        (READ, RENAME),
        (LINK, RENAME),
        (CHANGE, RENAME),
        (CHANGE, "{op: set_config, id: a, path: /args/y, value: 2}"),
        ("{op: set_config, id: a, path: /args/list/0, value: 5}", "{op: set_config, id: a, path: /args/list/1, value: 6}"),
        ("{op: add_node, node: {id: w}}", ADD),
        ("{op: remove_node, id: c}", RENAME),
        ("{op: insert_node, node: {id: w}, edge: {from: s, to: a}}", "{op: insert_node, node: {id: x}, edge: {from: b, to: c}}"),
        ("{op: set_field, path: /edges/1/to_port}", "{op: remove_edge, edge: {from: a, to: b}}"),
        ("{op: update_flow, patch: {inputs: {p: {}}}}", "{op: update_flow, patch: {inputs: {q: {}}}}"),
    ];
    for (first, second) in table {
        let (one, other) = (edit(&chain(), first), edit(&chain(), second));
        for merged in [merge(&chain(), &one, &other), merge(&chain(), &other, &one)] {
            assert_eq!(merged.conflicts(), [], "{first} {second}");
            assert_eq!(*merged.graph(), edit(&one, second), "{first} {second}");
        }
    }
}

#[test]
fn a_conflict_names_its_place_and_keeps_ours() {
    use ConflictKind::*;
    #[rustfmt::skip]
    let table = [
        (CHANGE, "{op: set_config, id: a, path: /args/x, value: 3}", BothChanged, "a", Some("config.args.x")),
        (RENAME, "{op: rename_node, id: a, new_id: w}", BothChanged, "z", Some("id")),
        (RENAME, "{op: rename_node, id: b, new_id: z}", BothChanged, "b", Some("id")),
        (ADD, "{op: add_node, node: {id: z, kind: stop, name: Z}}", BothAdded, "z", None),
        (RENAME, ADD, BothAdded, "z", None),
        (ADD, RENAME, BothChanged, "a", Some("id")),
        (REMOVE, CHANGE, RemovedAndChanged, "a", None),
        (CHANGE, REMOVE, RemovedAndChanged, "a", None),
        (REMOVE, RENAME, RemovedAndChanged, "a", None),
        (RENAME, REMOVE, RemovedAndChanged, "z", None),
        (GATE, SPLICE, BothChanged, "b", Some("edges")),
        (GATE, CUT, RemovedAndChanged, "b", Some("edges")),
        (CUT, GATE, RemovedAndChanged, "b", Some("edges")),
        (REMOVE, LINK, RemovedAndUsed, "a", Some("edges")),
        (LINK, REMOVE, RemovedAndUsed, "a", Some("edges")),
        (REMOVE, READ, RemovedAndUsed, "c", Some("config.value")),
        (READ, REMOVE, RemovedAndUsed, "c", Some("config.value")),
    ];
    for (first, second, kind, node, field) in table {
        let ours = edit(&chain(), first);
        let merged = merge(&chain(), &ours, &edit(&chain(), second));
        let found: Vec<_> =
            merged.conflicts().iter().map(|c| (c.kind(), c.node(), c.field())).collect();
        assert_eq!(found, [(kind, Some(node), field)], "{first} {second}");
        assert_eq!(outline(merged.graph()), outline(&ours), "{first} {second}");
        assert_eq!(*merged.graph(), ours, "{first} {second}");
    }
}

#[test]
fn a_conflict_serializes_without_its_absent_values() {
    let theirs = edit(&chain(), "{op: set_field, id: a, path: /config/args/x}");
    let merged = merge(&chain(), &edit(&chain(), CHANGE), &theirs);
    let expected = value!([{"kind": "removed_and_changed", "node": "a", "field": "config.args.x", "base": 1, "ours": 2}]);
    assert_eq!(Value::from_serde(merged.conflicts()).unwrap(), expected);
}

#[test]
fn a_refused_edge_stays_out_though_it_is_the_only_one() {
    let base = edit(&chain(), "{op: set_field, path: /edges, value: []}");
    let ours = edit(&base, REMOVE);
    assert_eq!(*merge(&base, &ours, &edit(&base, LINK)).graph(), ours);
}
