//! A test case: its flow is validated, fixed, and if it then compiles, run under its mocks. A replay
//! of the run must give the same outcome.
#![no_main]

use flowgraph::Value;
use flowgraph_fuzz::case::{self, RUN};
use flowgraph_fuzz::document;
use flowgraph_ops::apply;
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

/// The tests' tables are split into lists of one case.
fn read(bytes: &[u8]) -> Option<Value> {
    document(bytes).map(|document| document.elements().first().unwrap_or(&document).clone())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = read(bytes) else { return };
    let case = case::with_short_loops(&case);
    let (draft, engine) = (case::graph(&case), case::engine(&case).with_store(MemoryStore::new()));
    let fixed = engine.validator().fix(&draft);
    assert_eq!(apply(&draft, fixed.ops()).unwrap().graph(), fixed.graph());
    let compiled = engine.compile(fixed.graph());
    assert_eq!(compiled.is_err(), fixed.report().has_errors());

    let Ok(flow) = compiled else { return };
    let Ok(mut run) = engine.run(&flow, case::options(&case)) else { return };
    let Some(outcome) = case::finish(&mut run) else { return };
    drop(run);
    let history = block_on(engine.history(RUN)).unwrap();
    let replayed = history.outcome();
    assert_eq!((replayed.status(), replayed.output()), (outcome.status(), outcome.output()));
});

flowgraph_fuzz::mutate_trees!(read);
