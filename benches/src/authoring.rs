//! Loading, checking and editing a chain of so many nodes, each with one expression.

use crate::Workload;
use crate::flows::{add_one, chain};
use flowgraph::{Graph, Op, value};
use flowgraph_bench_harness::timed;
use flowgraph_exec::Engine;
use flowgraph_validate::Validator;

pub(crate) fn workload(name: &str, size: usize) -> Option<Workload> {
    let text = || chain((1..size.max(2)).map(|_| add_one())).to_json();
    let graph = || text().parse::<Graph>().unwrap();
    Some(match name {
        "parse" => {
            let text = text();
            Workload::of(async move || {
                let (graph, sample) = timed(async { text.parse::<Graph>() }).await;
                assert_eq!(graph.unwrap().nodes().count(), size.max(2));
                sample
            })
        }
        "validate" => {
            let (graph, validator) = (graph(), Validator::new());
            Workload::of(async move || {
                let (count, sample) =
                    timed(async { validator.validate(&graph).diagnostics().len() }).await;
                assert_eq!(count, 0);
                sample
            })
        }
        "compile" => {
            let (graph, engine) = (graph(), Engine::new());
            Workload::of(async move || {
                let (flow, sample) = timed(async { engine.compile(&graph) }).await;
                assert_eq!(flow.unwrap().layers().len(), size.max(2));
                sample
            })
        }
        "patch1" => patch(graph(), 1),
        "patch100" => patch(graph(), 100),
        _ => return None,
    })
}

/// Changes the configs of so many nodes, evenly spread. It does not validate.
fn patch(graph: Graph, count: usize) -> Workload {
    let steps = graph.nodes().count() - 1;
    let count = count.min(steps);
    let op = |at: usize| {
        let id = format!("s{}", (2 * at + 1) * steps / (2 * count));
        Op::new("update_node_config").with("id", id).with("config", value!({"set": {"m": 1}}))
    };
    let ops: Vec<_> = (0..count).map(op).collect();
    Workload::of(async move || {
        let (applied, sample) = timed(async { flowgraph_ops::apply(&graph, &ops) }).await;
        let changed =
            applied.unwrap().graph().nodes().filter(|node| node.config()["set"]["m"] == 1).count();
        assert_eq!(changed, count);
        sample
    })
}
