//! Any bytes as a file to import, and as an n8n expression, whose translation must compile and run.
#![no_main]

use flowgraph::value;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_import::{ImportError, ImportOptions, import};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ImportOptions::new().limits(flowgraph_fuzz::limits());
    let (as_file, text) = (import(bytes, &options), String::from_utf8_lossy(bytes));
    assert!(!matches!(as_file, Err(ImportError::Thread(_))));
    if as_file.is_ok() || text.len() > 400 {
        return;
    }
    let node =
        value!([{"name": "a", "type": "a.b", "parameters": {"x": format!("={{{{ {text} }}}}")}}]);
    let imported = import(node.to_string().as_bytes(), &options).unwrap();
    let limits = flowgraph_fuzz::limits().with_expression_steps(50_000);
    let engine = Engine::new().with_limits(limits).with_mocks(Default::default());
    let flow = engine.compile(imported.graph()).unwrap();
    let item = value!({"s": "a 👍", "n": 1.5, "a": [2, null, "x"], "o": {"k": {}}, "d": "2027-03-14T02:30"});
    futures::executor::block_on(engine.run(&flow, RunOptions::new().input(item)).unwrap());
});
