//! Cost is counted in allocations, which do not depend on the machine's load.

use crate::support::{graph, start};
use allocation_counter::{AllocationInfo, measure};
use flowgraph::{Graph, Node, Value, value};
use flowgraph_exec::{Engine, RunOptions};

/// Checks, compiles and runs on a small stack, where recursion over the graph would overflow.
fn cost(graph: Graph, expected: Value) -> AllocationInfo {
    let work = move || {
        measure(|| {
            let run = start(&Engine::new(), &graph, RunOptions::new().input(value!({"n": 0})));
            assert_eq!(futures::executor::block_on(run).output(), [expected]);
        })
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap()
}

fn assert_linear(small: AllocationInfo, large: AllocationInfo) {
    assert!(large.count_total <= 12 * small.count_total, "{small:?} {large:?}");
    assert!(large.bytes_total <= 15 * small.bytes_total, "{small:?} {large:?}");
    assert!(large.bytes_max <= 15 * small.bytes_max, "{small:?} {large:?}");
}

fn chain(length: usize, binding: impl Fn(usize) -> String) -> AllocationInfo {
    let step =
        |n| Node::new(format!("n{n}"), "transform").with_config("set", value!({"n": binding(n)}));
    let chain = (1..=length)
        .map(step)
        .fold(Graph::builder().node(Node::new("n0", "trigger")), |b, n| b.then(n));
    cost(chain.build(), value!({"n": length}))
}

#[test]
fn a_chain_of_10_000_nodes_costs_linearly() {
    let plain = |_| "=item.n + 1".into();
    assert_linear(chain(1_000, plain), chain(10_000, plain));
}

#[test]
fn so_does_one_whose_nodes_read_each_other() {
    let reading = |n| format!("=nodes.n{}.item.n + nodes.n0.item.n + 1", n - 1);
    assert_linear(chain(1_000, reading), chain(10_000, reading));
}

#[test]
fn a_loop_of_100_000_passes_holds_flat_memory() {
    let passes = |count: usize| {
        let nodes = format!(
            "{{id: again, kind: loop, config: {{while: =item.n < {count}, max_passes: {count}}}}},
             {{id: inc, kind: transform, config: {{set: {{n: '=(nodes.inc.item.n // 0) + 1'}}}}}}"
        );
        cost(graph(&nodes, "start again.body inc again"), value!({"n": count}))
    };
    let (small, large) = (passes(10_000), passes(100_000));
    assert_linear(small, large);
    assert!(large.bytes_max <= small.bytes_max + 1024, "{small:?} {large:?}");
}
