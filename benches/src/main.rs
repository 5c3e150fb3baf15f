//! `workload WORKLOAD SIZE` measures one workload and prints one line.

use flowgraph_bench_harness::Case;
use flowgraph_benches::Workload;

#[tokio::main]
async fn main() {
    let case = Case::from_args("flowgraph", env!("CARGO_PKG_VERSION"));
    let Some(workload) = Workload::new(&case.workload, case.size).await else { case.unknown() };
    case.measure(async || workload.sample().await).await;
}
