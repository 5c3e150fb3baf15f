//! Undo steps. The simulation in `crashes` has them too.

mod mocked;
mod stored;
mod unreplayed;

/// A node that calls the tool of its own name, and is undone by `undo`.
fn write(id: &str, undo: &str, more: &str) -> String {
    format!(
        "{{id: {id}, kind: tool_call, {more} config: {{tool: {id}, args: {{n: =item.n}}}},
          undo: {{tool: {undo}, args: {{n: =result.n * 10}}}}}}"
    )
}

const FAIL: &str = "{id: end, kind: stop, config: {status: failed}}";

fn two_items() -> flowgraph_exec::RunOptions {
    flowgraph_exec::RunOptions::new().items([1, 2].map(|n| flowgraph::value!({"n": n})))
}

/// The address and status of each write that the run had to undo.
fn undone(outcome: &flowgraph_exec::Outcome) -> String {
    let all = outcome.undo().iter().map(|it| format!("{} {}", it.address(), it.status().as_str()));
    all.collect::<Vec<_>>().join(", ")
}
