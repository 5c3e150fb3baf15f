//! Merges with a choice for each conflict.

use crate::{edit, graph, outline, wired};
use flowgraph::Graph;
use flowgraph_ops::Side::{Ours, Theirs};
use flowgraph_ops::{ChoiceError, Ops, merge};

/// Branches that have nothing in common but their trigger.
fn base() -> Graph {
    wired("s>a1>a2>a3 s>b1>b2>b3 s>c1")
}

/// Pairs of edits that clash, in the branch `@`.
#[rustfmt::skip]
const CLASHES: [[&str; 2]; 9] = [
    ["{op: set_config, id: @2, path: /args, value: {x: 1}}", "{op: set_config, id: @2, path: /args, value: {x: 2}}"],
    ["{op: update_node_config, id: @2, config: {tool: null}}", "{op: set_config, id: @2, path: /tool, value: other}"],
    ["{op: rename_node, id: @2, new_id: @y}", "{op: rename_node, id: @2, new_id: @z}"],
    ["{op: rename_node, id: @2, new_id: @z}", "{op: add_node, node: {id: @z, kind: stop}}"],
    ["{op: remove_node, id: @2, reconnect: true}", "{op: set_config, id: @2, path: /args, value: {x: 2}}"],
    ["{op: remove_node, id: @2, reconnect: true}", "{op: set_config, id: @3, path: /args, value: '=nodes.@2.item'}"],
    ["{op: remove_node, id: @3}", "{op: add_edge, edge: {from: @1, to: @3}}"],
    ["{op: insert_node, node: {id: @f, kind: limit}, edge: {from: @2, to: @3}}", "{op: insert_node, node: {id: @g, kind: sort}, edge: {from: @2, to: @3}}"],
    ["{op: add_node, node: {id: @n, kind: stop}}", "{op: add_node, node: {id: @n, kind: limit}}"],
];
const THEIR_OWN: &str = "{op: set_config, id: c1, path: /args, value: {kept: true}}";

/// Its nodes and edges, in any order.
fn parts(graph: &Graph) -> Vec<String> {
    let nodes = graph.as_object()["nodes"].elements().iter().map(ToString::to_string);
    let mut parts: Vec<_> = nodes.chain(outline(graph).split(' ').map(String::from)).collect();
    parts.sort();
    parts
}

#[test]
fn each_conflict_takes_its_side_and_all_other_edits_stay() {
    let both_ways = CLASHES.into_iter().flat_map(|[one, other]| [[one, other], [other, one]]);
    let clashes: Vec<_> = both_ways.collect();
    let flow = |in_a: &str, in_b: &str, more: &str| {
        edit(&base(), &format!("[{}, {}, {more}]", in_a.replace('@', "a"), in_b.replace('@', "b")))
    };
    for (a, b) in clashes.iter().flat_map(|a| clashes.iter().step_by(5).map(move |b| (a, b))) {
        let (ours, theirs) = (flow(a[0], b[0], ""), flow(a[1], b[1], THEIR_OWN));
        let conflicts = merge(&base(), &ours, &theirs).conflicts().to_vec();
        for (in_a, in_b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let side = |node: &str| [Ours, Theirs][if node.starts_with('a') { in_a } else { in_b }];
            let choices: Vec<_> = conflicts.iter().map(|it| side(it.node().unwrap())).collect();
            let resolved = Ops::default().resolve(&base(), &ours, &theirs, &choices);
            let resolved = resolved.unwrap_or_else(|error| panic!("{a:?} {b:?}: {error}"));
            assert_eq!(
                parts(&resolved),
                parts(&flow(a[in_a], b[in_b], THEIR_OWN)),
                "{a:?} {b:?} {choices:?}"
            );
        }
    }
}

#[test]
fn values_are_chosen_one_by_one_also_in_the_flow_itself_and_in_an_inline_sub_flow() {
    let flow = |[name, x, y]: [&str; 3]| {
        let inner =
            format!("{{nodes: [{{id: t, kind: transform, config: {{set: {{x: {x}, y: {y}}}}}}}]}}");
        graph(&format!(
            "{{name: {name}, nodes: [{{id: sub, kind: sub_workflow, config: {{graph: {inner}}}}}]}}"
        ))
    };
    let [base, ours, theirs] = ["base", "ours", "theirs"].map(|word| flow([word; 3]));
    // The conflicts of nodes come first.
    let resolved = Ops::default().resolve(&base, &ours, &theirs, &[Theirs, Ours, Theirs]);
    assert_eq!(resolved.unwrap(), flow(["theirs", "theirs", "ours"]));
    assert_eq!(Ops::default().resolve(&base, &ours, &theirs, &[Ours]), Err(ChoiceError::Count(3)));
}

#[test]
fn conflicts_over_one_part_of_a_flow_need_one_side() {
    let ours = edit(&base(), "{op: remove_node, id: a2, reconnect: true}");
    let read = |id| format!("{{op: set_config, id: {id}, path: /args, value: '=nodes.a2.item'}}");
    let theirs = edit(&base(), &format!("[{}, {}]", read("a3"), read("b3")));
    let refused = Ops::default().resolve(&base(), &ours, &theirs, &[Ours, Theirs]);
    assert_eq!(refused, Err(ChoiceError::Linked(vec![0, 1])));
}

#[test]
fn keeping_our_guard_keeps_their_other_edits() {
    let base = edit(&base(), "{op: update_node, id: a2, patch: {approval: ask}}");
    let ours = edit(&base, "{op: set_config, id: b1, path: /args, value: {}}");
    let theirs = edit(
        &base,
        &format!("[{{op: update_node, id: a2, patch: {{approval: null}}}}, {THEIR_OWN}]"),
    );
    let choices = vec![Ours; merge(&base, &ours, &theirs).conflicts().len()];
    assert!(!choices.is_empty());
    assert_eq!(
        Ops::default().resolve(&base, &ours, &theirs, &choices).unwrap(),
        edit(&ours, THEIR_OWN)
    );
}

#[test]
fn a_conflict_that_a_merge_cannot_confine_costs_no_other_edit() {
    let base = wired("s>ok>a1>a2 s>b1>b2 s>c1");
    let own = |id: &str| {
        format!(
            "{{op: set_config, id: {id}, path: /args, value: {{x: 1}}}},
             {{op: add_node, node: {{id: {id}x, kind: limit}}}}, {{op: add_edge, edge: {{from: {id}, to: {id}x}}}}"
        )
    };
    let change = "{op: set_config, id: a2, path: /args, value: {}}";
    let reuse = "{op: remove_node, id: a2}, {op: rename_node, id: a1, new_id: a2}";
    let bypass = "{op: add_edge, edge: {from: s, to: a2}}";
    for clash in [[change, reuse], [reuse, change], [change, bypass], [bypass, change]] {
        let ours = edit(&base, &format!("[{}, {}]", clash[0], own("b2")));
        let theirs = edit(&base, &format!("[{}, {}]", clash[1], own("c1")));
        let count = merge(&base, &ours, &theirs).conflicts().len();
        assert_ne!(count, 0, "{clash:?}");
        for side in [Ours, Theirs] {
            let resolved =
                Ops::default().resolve(&base, &ours, &theirs, &vec![side; count]).unwrap();
            for id in ["b2", "c1"] {
                assert_eq!(
                    resolved.node(id).unwrap().config()["args"]["x"],
                    1,
                    "{clash:?} {side:?}"
                );
                assert!(outline(&resolved).contains(&format!("{id}>{id}x")), "{clash:?} {side:?}");
            }
        }
    }
}
