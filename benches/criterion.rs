//! The workloads under criterion, to compare two versions of flowgraph.

use criterion::{BenchmarkId, Criterion};
use flowgraph_benches::{WORKLOADS, Workload};
use std::cell::LazyCell;

fn main() -> std::io::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for (name, size) in WORKLOADS {
        let workload = LazyCell::new(|| runtime.block_on(Workload::new(name, *size)));
        criterion.bench_with_input(BenchmarkId::new(*name, size), size, |bencher, _| {
            let Some(workload) = &*workload else { return };
            bencher.iter_custom(|times| {
                (0..times).map(|_| runtime.block_on(workload.sample()).wall).sum()
            });
        });
    }
    criterion.final_summary();
    Ok(())
}
