use crate::{chain, edit, outline, wired};
use flowgraph::{Graph, Value, value};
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

/// Checks that both orders conflict, and that each gives exactly its own side.
fn assert_only_ours(base: &Graph, one: &Graph, other: &Graph) {
    for (ours, theirs) in [(one, other), (other, one)] {
        let merged = merge(base, ours, theirs);
        let sides = format!("{} | {}", outline(ours), outline(theirs));
        assert_ne!(merged.conflicts(), [], "{sides}");
        assert_eq!(outline(merged.graph()), outline(ours), "{sides}");
        assert_eq!(merged.graph(), ours, "{sides}");
    }
}

#[test]
fn a_route_that_one_side_removed_is_not_restored() {
    let base = "s>a>b>c";
    let table = [
        ("s>a b>c", "s>b>c"),
        ("s>a>b c", "s>a>c"),
        ("s a>b>c", "s>b>c"),
        ("s>a b>c", "s>x>b>c"),
        ("s>a b>c", "s>a>b>c a>x>b"),
        ("s>a b>c", "s>a>b>c s>c"),
        ("s>a>b c", "s>a>b>x"),
        ("s>a s>x>b>c", "s>b>c"),
    ];
    for (one, other) in table {
        assert_only_ours(&wired(base), &wired(one), &wired(other));
    }
}

#[test]
fn nothing_of_their_clashing_edit_is_kept() {
    let base = "s>a>b>c";
    let table = [
        // One id for two nodes, or for one node in two places.
        ("s>n=x>a>b>c", "s>a>b>n=y>c"),
        ("s>n>a>b>c", "s>a>b>n>c"),
        ("s>n=a>b>c", "s>a>b>n=y>c"),
        // A splice beside a node that is gone.
        ("s>a>c", "s>a>b>x>y>c"),
        ("s>a>x>c", "s>a>y>c"),
        // A renumbering that runs into a new id.
        ("s>b=a>c=b>d=c", "s>a>b>c>d"),
    ];
    for (one, other) in table {
        assert_only_ours(&wired(base), &wired(one), &wired(other));
    }
}

#[test]
fn their_other_edits_outlast_a_conflict() {
    let base = wired("s>a>b>c>d");
    let named = |text: &str| edit(&wired(text), "{op: update_node, id: d, patch: {name: Last}}");
    for (ours, theirs) in [("s>a>ok>b>c>d", "s>a>x>b>c>d>e"), ("s>a>x>b>c>d", "s>a>ok>b>c>d>e")] {
        let merged = merge(&base, &wired(ours), &named(theirs));
        assert_ne!(merged.conflicts(), []);
        assert_eq!(*merged.graph(), named(&format!("{ours}>e")));
    }
}

#[test]
fn a_change_follows_its_node_through_a_renumbering() {
    let base = wired("s>n1=find>n2=ship>n3=mail");
    let change = |flow: &Graph, id: &str| {
        edit(flow, &format!("{{op: update_node, id: {id}, patch: {{timeout: 5s}}}}"))
    };
    let table = [
        ("s>n1=log>n2=find>n3=ship>n4=mail", "n3"),
        ("s>n1=ship>n2=mail", "n1"),
        ("s>n1=find>n3=ship>n2=mail", "n3"),
        ("s>n2=find>n3=ship>n1=mail", "n3"),
    ];
    for (text, id) in table {
        let plain = wired(text);
        let edited = edit(
            &plain,
            &format!("{{op: set_config, id: {id}, path: /args, value: {{fast: true}}}}"),
        );
        for renumbered in [plain, edited] {
            let changed = change(&base, "n2");
            for merged in [merge(&base, &changed, &renumbered), merge(&base, &renumbered, &changed)]
            {
                assert_eq!(merged.conflicts(), [], "{text}");
                assert_eq!(*merged.graph(), change(&renumbered, id), "{text}");
            }
        }
    }
}

/// `wired`, with a merge patch on the config of some nodes.
fn configured(text: &str, configs: &[(&str, &str)]) -> Graph {
    configs.iter().fold(wired(text), |flow, (id, config)| {
        edit(&flow, &format!("{{op: update_node_config, id: {id}, config: {config}}}"))
    })
}

/// A row of nodes of one kind behind a trigger, from each one's id and config.
fn row_of(kind: &str, configs: &[(&str, &str)]) -> Graph {
    let ids: Vec<_> = configs.iter().map(|(id, _)| *id).collect();
    configs.iter().fold(wired(&format!("s>{}", ids.join(">"))), |flow, (id, config)| {
        let ops = format!(
            "[{{op: update_node, id: {id}, patch: {{kind: {kind}}}}},
              {{op: set_field, id: {id}, path: /config, value: {config}}}]"
        );
        edit(&flow, &ops)
    })
}

fn with_timeout(flow: &Graph, id: &str) -> Graph {
    edit(flow, &format!("{{op: update_node, id: {id}, patch: {{timeout: 5s}}}}"))
}

/// Checks that a change of the base's node `old` lands on the node `new` of `side`, in both orders.
fn assert_follows(base: &Graph, old: &str, side: &Graph, new: &str) {
    let changed = with_timeout(base, old);
    for merged in [merge(base, &changed, side), merge(base, side, &changed)] {
        assert_eq!(merged.conflicts(), [], "{}", outline(side));
        assert_eq!(*merged.graph(), with_timeout(side, new), "{}", outline(side));
    }
}

#[test]
fn a_change_follows_a_node_that_was_renumbered_and_edited_among_its_like() {
    let ann = "{args: {to: ann, text: Hello}}";
    let ann_edited = "{args: {to: ann, text: Welcome}}";
    let bob = "{args: {to: bob, text: Done}}";
    let base = configured("s>n1=mail", &[("n1", ann)]);
    let pushed_down = configured("s>n1=mail>n2=mail", &[("n1", bob), ("n2", ann_edited)]);
    assert_follows(&base, "n1", &pushed_down, "n2");

    let base = configured("s>n1=mail>n2=mail", &[("n1", bob), ("n2", ann)]);
    let pulled_up = configured("s>n1=mail", &[("n1", ann_edited)]);
    assert_follows(&base, "n2", &pulled_up, "n1");
    assert_only_ours(&base, &with_timeout(&base, "n1"), &pulled_up);

    let bob_edited = "{args: {to: bob, text: Sent}}";
    let swapped = configured("s>n1=mail>n2=mail", &[("n1", ann_edited), ("n2", bob_edited)]);
    assert_follows(&base, "n2", &swapped, "n1");

    let base = row_of("agent", &[("n1", "{prompt: Sum up this ticket}")]);
    let side = [("n1", "{prompt: Translate it}"), ("n2", "{prompt: Sum up this ticket briefly}")];
    assert_follows(&base, "n1", &row_of("agent", &side), "n2");
}

#[test]
fn a_change_conflicts_if_two_nodes_could_be_its_own() {
    let base = configured("s>n1=mail>end", &[("n1", "{args: {to: ann, text: Hello}}")]);
    let halves = [("n1", "{args: {to: bob, text: Hello}}"), ("n2", "{args: {to: ann, text: Bye}}")];
    let side = configured("s>n1=mail>n2=mail>end", &halves);
    assert_only_ours(&base, &with_timeout(&base, "n1"), &side);

    let base = edit(&base, "{op: remove_node, id: end}");
    let side = edit(&side, "{op: remove_node, id: end}");
    assert_only_ours(&base, &with_timeout(&base, "n1"), &side);
}

#[test]
fn an_edited_node_keeps_its_changes_when_another_is_added() {
    let base = configured("s>a=mail>b", &[("a", "{args: {to: ann, text: Hello}}")]);
    let edited = ("a", "{args: {to: ann, text: Welcome}}");
    let added = ("c", "{args: {to: bob, text: Done}}");
    for text in ["s>a=mail>b>c=mail", "s>a=mail>c=mail>b", "s>c=mail>a=mail>b", "s>a=post>b>c"] {
        assert_follows(&base, "a", &configured(text, &[edited, added]), "a");
    }

    // It takes the place of a node that goes.
    let two = configured("s>c=mail>a=mail", &[("a", "{args: {to: ann, text: Hello}}"), added]);
    assert_follows(&two, "a", &configured("s>a=mail", &[edited]), "a");

    // The old value lives on in a new node elsewhere.
    let elsewhere = [("a", "{args: {to: eve, text: Hi}}"), ("c", "{args: {to: ann, text: Bye}}")];
    let side = configured("s>a=mail>b>c=mail", &elsewhere);
    assert_follows(&base, "a", &side, "a");

    // It takes over a value of a node that goes.
    let base = configured("s>a=mail>b>c=mail", &[edited, added]);
    let side = configured("s>a=mail>b", &[("a", "{args: {to: bob, text: Hi}}")]);
    assert_follows(&base, "a", &side, "a");

    let base = row_of("agent", &[("a", "{prompt: Help, tools: [find]}")]);
    let side = [("a", "{prompt: Help, tools: [find, ship]}"), ("b", "{prompt: Check}")];
    assert_follows(&base, "a", &row_of("agent", &side), "a");
}

#[test]
fn equal_nodes_that_swap_ids_are_told_apart_by_their_edges() {
    let base = wired("s>small>p=pay s>large>q=pay");
    let ask = |flow: &Graph, id: &str| {
        edit(flow, &format!("{{op: update_node, id: {id}, patch: {{approval: ask}}}}"))
    };
    let swapped = wired("s>small>q=pay s>large>p=pay");
    assert_eq!(*merge(&base, &ask(&base, "q"), &swapped).graph(), ask(&swapped, "p"));
}

#[test]
fn a_change_does_not_land_on_a_node_that_does_another_job() {
    let base = wired("s>n1=find>n2=ship");
    let changed = edit(&base, "{op: update_node, id: n2, patch: {timeout: 5s}}");
    for other in ["s>n1=find>n3=refund", "s>n1=find>n2=log>n3=refund", "s>n2=find"] {
        assert_only_ours(&base, &changed, &wired(other));
    }
}

#[test]
fn inline_sub_flows_merge_as_flows() {
    let holder = |inner: Graph| -> Graph {
        let node = value!({"id": "sub", "kind": "sub_workflow", "config": {"graph": inner}});
        value!({"nodes": [node]}).try_into().unwrap()
    };
    let base = holder(wired("s>a>b"));
    let merged = merge(&base, &holder(wired("s>a>ok>b")), &holder(wired("s>x>z=a>b")));
    assert_eq!((merged.graph(), merged.conflicts()), (&holder(wired("s>x>z=a>ok>b")), &[][..]));

    let merged = merge(&base, &holder(wired("s>a>y>b")), &holder(wired("s>a>x>b")));
    let places: Vec<_> = merged.conflicts().iter().map(|it| (it.node(), it.field())).collect();
    assert_eq!(places, [(Some("sub"), Some("config.graph.nodes.a.edges"))]);
}

#[test]
fn a_renumbering_of_ten_thousand_nodes_merges() {
    let row = |first: usize| -> Graph {
        let id = |at: usize| format!("n{}", first + at);
        let node =
            |at| value!({"id": id(at), "kind": "tool_call", "config": {"tool": format!("t{at}")}});
        let start = value!({"id": id(0), "kind": "trigger"});
        let nodes: Value = [start].into_iter().chain((1..10_000).map(node)).collect();
        let edges: Value =
            (1..10_000).map(|at| value!({"from": id(at - 1), "to": id(at)})).collect();
        value!({"nodes": nodes, "edges": edges}).try_into().unwrap()
    };
    let gated = |flow: &Graph, from: &str, to: &str| {
        edit(
            flow,
            &format!(
                "{{op: insert_node, node: {{id: ok, kind: approval}}, edge: {{from: {from}, to: {to}}}}}"
            ),
        )
    };
    let (base, shifted) = (row(0), row(1));
    let merged = merge(&base, &gated(&base, "n50", "n51"), &shifted);
    assert_eq!(merged.conflicts(), []);
    assert!(*merged.graph() == gated(&shifted, "n51", "n52"));
}
