//! `{flow, ops, theirs}`: undo and redo are exact, a diff leads to the other graph, and a merge
//! with an unchanged side gives the changed one.
#![no_main]

use flowgraph::{Graph, Value};
use flowgraph_fuzz::{case, document};
use flowgraph_ops::{apply, diff, merge, parse_ops};

/// The graph after those of the ops that it accepts.
fn edited(base: &Graph, batch: &Value) -> Graph {
    let ops = batch.elements().iter().filter_map(|op| parse_ops(&vec![op.clone()].into()).ok());
    let (mut graph, mut accepted) = (base.clone(), Vec::new());
    for op in ops {
        if let Ok(applied) = apply(&graph, &op) {
            graph = applied.into_graph();
            accepted.extend(op);
        }
    }
    let applied = apply(base, &accepted).unwrap();
    assert_eq!(applied.graph().to_json(), graph.to_json());
    let undone = apply(&graph, applied.undo()).unwrap();
    assert_eq!(undone.graph().to_json(), base.to_json());
    assert_eq!(apply(base, undone.undo()).unwrap().graph().to_json(), graph.to_json());
    graph
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = document(bytes) else { return };
    let base = case::graph(&case);
    _ = parse_ops(&case["ops"]).map(|ops| apply(&base, &ops));
    let (ours, theirs) = (edited(&base, &case["ops"]), edited(&base, &case["theirs"]));
    for (old, new) in [(&base, &ours), (&ours, &theirs)] {
        let found = diff(old, new);
        assert_eq!(apply(old, found.ops()).unwrap().graph(), new, "{found}");
    }
    for merged in [merge(&base, &ours, &base), merge(&base, &base, &ours)] {
        assert_eq!((merged.graph(), merged.conflicts()), (&ours, &[][..]));
    }
    let (merged, swapped) = (merge(&base, &ours, &theirs), merge(&base, &theirs, &ours));
    assert_eq!(merged.conflicts().is_empty(), swapped.conflicts().is_empty());
});

flowgraph_fuzz::mutate_trees!(document);
