//! What the engine does with a flow. Tests take that as the truth, and not what edits think of it.

use flowgraph::capability::Answer;
use flowgraph::{Graph, Value, value};
use flowgraph_exec::mock::{Mocks, Reply};
use flowgraph_exec::{Engine, RunOptions};
use futures::executor::block_on;
use std::collections::BTreeSet;
use std::time::Duration;

/// `None` if the flow has errors.
pub(crate) fn output(graph: &Graph) -> Option<Vec<Value>> {
    let engine = Engine::new();
    let run = engine.run(&engine.compile(graph).ok()?, RunOptions::new()).unwrap();
    Some(block_on(run).output().to_vec())
}

fn answer_all(mut mocks: Mocks, graph: &Value, answer: &Answer) -> Mocks {
    // All that does not wait for the answer happens first, also where a no ends the run.
    let late = Reply::from(answer.clone()).after(Duration::from_secs(60));
    for node in graph["nodes"].elements() {
        mocks = mocks.answer(node["id"].as_str().unwrap(), late.clone());
        mocks = answer_all(mocks, &node["config"]["graph"], answer);
    }
    mocks
}

/// The tools that runs with `trigger.flag` true and false call, if people always give this answer.
/// `None` if the flow has errors.
pub(crate) fn tools_called(graph: &Graph, answer: &Answer) -> Option<BTreeSet<String>> {
    let engine = Engine::new().with_mocks(answer_all(Mocks::new(), &graph.clone().into(), answer));
    let flow = engine.compile(graph).ok()?;
    let mut tools = BTreeSet::new();
    for flag in [true, false] {
        let options = RunOptions::new().input(value!({"flag": flag})).trace(true);
        let outcome = block_on(engine.run(&flow, options).unwrap());
        for call in outcome.trace().calls() {
            tools.extend(call.request()["tool"].as_str().map(String::from));
        }
    }
    Some(tools)
}
