//! Any bytes as a stored journal, and any records under checksums that fit them.
#![no_main]

use flowgraph::Value;
use flowgraph_exec::ResumeOptions;
use flowgraph_fuzz::case::{self, RUN};
use flowgraph_fuzz::journal;
use futures::executor::block_on;

fn open(records: Vec<Vec<u8>>) {
    let engine = case::engine(&Value::Null).with_store(journal::store(records));
    let history = block_on(engine.history(RUN));
    _ = block_on(engine.record_case(RUN));
    if let Some(flow) = history.ok().and_then(|history| engine.compile(history.graph()).ok())
        && let Ok(fork) = block_on(engine.fork(RUN, &flow))
    {
        fork.preview();
        case::finish(&mut fork.run_id("fork").start(ResumeOptions::new()));
    }
    if let Ok(mut run) = block_on(engine.resume(RUN, ResumeOptions::new().trace(true))) {
        case::finish(&mut run);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    open(bytes.split(|byte| *byte == b'\n').map(Vec::from).collect());
    if let Some(records) = journal::records(bytes) {
        open(journal::sealed(&records));
    }
});

flowgraph_fuzz::mutate_trees!(journal::records);
