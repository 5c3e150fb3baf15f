//! Random edits of flows that write, judged by running them.

use crate::running::tools_called;
use crate::{edit, outline, wired};
use flowgraph::capability::Answer;
use flowgraph::{Graph, Node, Op, Value, value};
use flowgraph_ops::{apply, merge, parse_ops};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeSet;

const GUARDS: usize = 4;
const ORDINARY_EDITS: usize = 14;

fn cases() -> usize {
    std::env::var("PROPTEST_CASES").map_or(400, |count| count.parse().unwrap())
}

fn bases() -> Vec<Graph> {
    let branching = edit(
        &wired("s>n1=find>n2 n2.true>n3=pay>n5=mail n2.false>n4=note>n5"),
        "{op: update_node, id: n2, patch: {kind: condition, config: {tool: null, test: '=trigger.flag'}}}",
    );
    let looping = edit(
        &wired("s>n1=find>n2 n2.body>n3=log>n4=pay>n2 n2.done>n5=mail"),
        "{op: update_node, id: n2, patch: {kind: for_each, config: {tool: null}}}",
    );
    let inner = value!(wired("s>n1=log>n2=pay>n3=note"));
    let nested = edit(
        &wired("s>n1=find>n2>n3=mail"),
        &format!(
            "{{op: update_node, id: n2, patch: {{kind: sub_workflow, config: {{tool: null, graph: {inner}}}}}}}"
        ),
    );
    let plain = [
        "s>n1=find>n2=log>n3=pay>n4=mail",
        "s>n1=find>n2=pay>n4=mail n1>n3=log>n4",
        "s>n1=find>ok>n2=log>n3=pay",
    ];
    plain.map(wired).into_iter().chain([branching, looping, nested]).collect()
}

struct Editor {
    rng: TestRng,
    /// Counts up, so that each new tool and id is unlike all others.
    names: usize,
}

impl Editor {
    fn new(seed: u8) -> Self {
        Self { rng: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), names: 0 }
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> Option<T> {
        (!all.is_empty()).then(|| all[self.below(all.len())].clone())
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Makes the edit of this number: a guard, or from `GUARDS` on an ordinary one. It may be made
    /// inside a sub-flow. `None` if it is refused.
    fn edit(&mut self, flow: &Graph, which: usize) -> Option<Graph> {
        let nodes = flow.as_object()["nodes"].elements();
        let steps: Vec<_> =
            nodes.iter().filter(|node| node["kind"] != "trigger").cloned().collect();
        let node = self.pick(&steps)?;
        let id = &node["id"];
        if let Ok(inner) = Graph::try_from(node["config"]["graph"].clone())
            && self.below(4) > 0
        {
            let op = Op::new("set_config").with("id", id).with("path", "/graph");
            return Some(
                apply(flow, &[op.with("value", self.edit(&inner, which)?)]).ok()?.into_graph(),
            );
        }
        let other = self.pick(&steps)?["id"].clone();
        let source = self.pick(nodes)?["id"].clone();
        let edge = self.pick(flow.as_object()["edges"].elements())?;
        let new = self.fresh("x");
        let approval = value!({"id": new, "kind": "approval", "config": {"message": new}});
        let call = |id: &Value| value!({"id": id, "kind": "tool_call", "config": {"tool": new}});
        let rename =
            |id: &Value, new: &Value| value!({"op": "rename_node", "id": id, "new_id": new});
        let link = |from: &Value, port: &str, to: &Value, to_port: &str| value!({"op": "add_edge", "edge": {"from": from, "from_port": port, "to": to, "to_port": to_port}});
        let put = |node: Value| value!({"op": "set_field", "id": id, "path": "", "value": node});
        let new = &Value::from(new.as_str());
        let unlink = value!({"op": "remove_edge", "edge": edge});
        let add_approval = value!({"op": "add_node", "node": approval});
        let ops = match which {
            0 => value!([{"op": "insert_node", "node": approval, "edge": edge}]),
            1 => value!([{"op": "update_node", "id": id, "patch": {"approval": "ask"}}]),
            2 => value!([
                add_approval,
                link(&"s".into(), "main", new, "main"),
                link(new, "approved", id, "after")
            ]),
            3 => value!([
                unlink,
                add_approval,
                link(&source, "main", new, "main"),
                link(new, "approved", &edge["to"], "main")
            ]),
            4 => value!([rename(id, new)]),
            5 => value!([rename(id, new), rename(&other, id), rename(new, &other)]),
            // Another node takes the id.
            6 => {
                value!([{"op": "insert_node", "node": call(&"t".into()), "edge": edge}, rename(id, new), rename(&"t".into(), id)])
            }
            7 => value!([{"op": "remove_node", "id": id, "reconnect": true}, rename(&other, id)]),
            8 => value!([{"op": "insert_node", "node": call(new), "edge": edge}]),
            9 => value!([{"op": "remove_node", "id": id, "reconnect": true}]),
            10 => value!([{"op": "remove_node", "id": id}]),
            11 => value!([unlink, link(&source, "main", &edge["to"], "main")]),
            12 => value!([link(&source, "main", id, "main")]),
            13 => value!([unlink]),
            14 => value!([{"op": "update_node", "id": id, "patch": {"disabled": true}}]),
            15 => value!([put(call(id)), rename(id, new)]),
            16 => {
                let inner = value!({"nodes": [{"id": "s", "kind": "trigger"}, node], "edges": [{"from": "s", "to": id}]});
                let holder =
                    put(value!({"id": id, "kind": "sub_workflow", "config": {"graph": inner}}));
                value!([holder, rename(id, self.pick(&[id, new])?)])
            }
            _ => value!([{"op": "update_node", "id": id, "patch": {"notes": new}}]),
        };
        Some(apply(flow, &parse_ops(&ops).unwrap()).ok()?.into_graph())
    }

    /// One of the `count` edits from `first` on, which leaves a flow that can run.
    fn valid_edit(&mut self, flow: &Graph, first: usize, count: usize) -> Graph {
        loop {
            let which = first + self.below(count);
            if let Some(edited) = self.edit(flow, which)
                && edited != *flow
                && flowgraph_exec::Engine::new()
                    .with_mocks(Default::default())
                    .compile(&edited)
                    .is_ok()
            {
                return edited;
            }
        }
    }

    fn maybe_more(&mut self, flow: Graph) -> Graph {
        let is_small = flow.edges().count() < 2;
        if is_small || self.below(2) == 0 {
            flow
        } else {
            self.valid_edit(&flow, 0, GUARDS + ORDINARY_EDITS)
        }
    }
}

/// The tools that the flow calls after a yes, and not after a no.
fn guarded_tools(flow: &Graph) -> BTreeSet<String> {
    let [yes, no] =
        [Answer::approve(), Answer::reject()].map(|answer| tools_called(flow, &answer).unwrap());
    &yes - &no
}

#[test]
fn a_write_behind_an_approval_on_either_side_still_is_or_there_is_a_conflict() {
    let bases = bases();
    let mut editor = Editor::new(1);
    let mut clean = 0;
    for _ in 0..cases() {
        let base = editor.pick(&bases).unwrap();
        let sides = [(0, GUARDS), (GUARDS, ORDINARY_EDITS)].map(|(first, count)| {
            let edited = editor.valid_edit(&base, first, count);
            editor.maybe_more(edited)
        });
        let guarded = sides.each_ref().map(guarded_tools);
        let verdicts = [[0, 1], [1, 0]].map(|[ours, theirs]| {
            let merged = merge(&base, &sides[ours], &sides[theirs]);
            let is_clean = merged.conflicts().is_empty();
            // Our guards hold even at a conflict.
            let kept =
                if is_clean { &guarded[ours] | &guarded[theirs] } else { guarded[ours].clone() };
            let unasked = tools_called(merged.graph(), &Answer::reject()).unwrap_or_default();
            let all = [&base, &sides[ours], &sides[theirs], merged.graph()];
            assert!(
                kept.is_disjoint(&unasked),
                "{kept:?} {unasked:?} in {:#?}",
                all.map(|it| value!(it).to_string())
            );
            is_clean
        });
        assert_eq!(verdicts[0], verdicts[1], "{:#?}", [&base, &sides[0], &sides[1]].map(outline));
        clean += usize::from(verdicts[0]);
    }
    println!("{clean} of {} pairs merge cleanly", cases());
    assert!(clean * 3 > cases());
}

#[test]
fn edits_of_different_branches_merge_cleanly() {
    let branch = |name: &str| wired(&format!("s>{name}0>{name}1>{name}2>{name}3"));
    let joined = |left: &Graph, right: &Graph| -> Graph {
        let both = |key: &str| -> Value {
            let all = [left, right].map(|flow| flow.as_object()[key].elements());
            all[0].iter().chain(all[1].iter().filter(|it| it["id"] != "s")).collect()
        };
        value!({"nodes": both("nodes"), "edges": both("edges")}).try_into().unwrap()
    };
    let parts = |flow: &Graph| -> BTreeSet<String> {
        let lists = ["nodes", "edges"].map(|key| flow.as_object()[key].elements());
        lists.concat().iter().map(Value::to_string).collect()
    };
    let (left, right) = (branch("a"), branch("b"));
    let mut editor = Editor::new(2);
    for _ in 0..cases() {
        let [new_left, new_right] =
            [&left, &right].map(|flow| editor.valid_edit(flow, 0, GUARDS + ORDINARY_EDITS));
        let (ours, theirs) = (joined(&new_left, &right), joined(&left, &new_right));
        let merged = merge(&joined(&left, &right), &ours, &theirs);
        assert_eq!(merged.conflicts(), [], "{} | {}", outline(&ours), outline(&theirs));
        assert_eq!(parts(merged.graph()), parts(&joined(&new_left, &new_right)));
    }
}

#[test]
fn reconnecting_leaves_each_write_behind_its_approval() {
    let bases = bases();
    let mut editor = Editor::new(3);
    let is_guard = |node: &Node| value!(node).to_string().contains("approval");
    for _ in 0..cases() / 4 {
        let base = editor.pick(&bases).unwrap();
        let flow = editor.valid_edit(&base, 2, 1);
        let flow = editor.maybe_more(flow);
        let guarded = guarded_tools(&flow);
        for node in flow.nodes().filter(|node| !is_guard(node)) {
            let op = Op::new("remove_node").with("id", node.id()).with("reconnect", true);
            let Ok(removed) = apply(&flow, &[op]) else { continue };
            let unasked = tools_called(removed.graph(), &Answer::reject()).unwrap_or_default();
            assert!(guarded.is_disjoint(&unasked), "{} of {}", node.id(), outline(&flow));
        }
    }
}
