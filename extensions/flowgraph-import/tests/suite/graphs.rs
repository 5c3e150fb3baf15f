//! Any wiring of n8n's nodes gives a flow without errors.

use crate::support::{imported, workflow};
use flowgraph::{Object, value};
use flowgraph_exec::Engine;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

#[test]
fn random_cycles_joins_and_reads_validate() {
    let rounds: usize = std::env::var("FLOWGRAPH_ROUNDS").map_or(40, |it| it.parse().unwrap());
    let (mut rng, mut faults) = (TestRng::deterministic_rng(RngAlgorithm::ChaCha), Vec::new());
    let mut below = |bound: usize| rng.next_u32() as usize % bound;
    for _ in 0..rounds * 8 {
        let (count, mut nodes, mut paths) =
            (2 + below(6), Object::new(), vec!["start n0".to_owned()]);
        for at in 0..count {
            let read = format!(
                "={{{{ $('n{}').{}.json.a }}}}",
                below(count),
                ["item", "first()"][below(2)]
            );
            let (kind, with, outputs) = match below(7) {
                0 | 1 => ("if 1", value!({"conditions": {"string": [{"value1": read}]}}), 2),
                2 => ("splitInBatches 3", value!({}), 2),
                3 => ("merge 3", value!({"mode": (["append", "chooseBranch"][below(2)])}), 1),
                _ => ("app 1", value!({"text": read}), 1),
            };
            let flag = ["alwaysOutputData", "executeOnce", "disabled", "continueOnFail"]
                .get(below(16))
                .unwrap_or(&"none");
            nodes.insert(
                format!("n{at}"),
                Object::new().with("is", kind).with("with", with).with(*flag, true),
            );
            for edge in 0..1 + below(3) {
                let to = if edge > 0 { below(count) } else { (at + 1).min(count - 1) };
                paths.push(format!("n{at}.{} n{to}:{}", below(outputs), below(4) / 3));
            }
        }
        let (nodes, paths) = (nodes.into(), paths.join(", "));
        let refusal = Engine::new().compile(imported(&workflow(&nodes, &paths)).graph()).err();
        faults.extend(refusal.map(|error| {
            format!(
                "{paths}\n  {nodes}\n  {}",
                error.diagnostics().iter().find(|it| it.is_error()).unwrap()
            )
        }));
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} are refused:\n{}",
        faults.len(),
        faults[..faults.len().min(8)].join("\n")
    );
}
