//! Undo steps with pending tools, plugins' kinds and a host's functions.

use crate::support::{graph, start};
use flowgraph::capability::{CallContext, Effect, Pending, SharedLimit, Tool};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::{Failure, JqFunction, Value, value};
use flowgraph_exec::{Engine, ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use std::future::ready;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
struct Shop {
    store: MemoryStore,
    /// The key and the arguments of each call.
    calls: Arc<Mutex<Vec<String>>>,
}

impl Shop {
    fn tool(&self, name: &str, reply: Result<Value, Failure>) -> Tool {
        let calls = self.calls.clone();
        Tool::new(name, Effect::Write, move |args: Value, context: CallContext| {
            calls.lock().unwrap().push(format!("{} {args}", context.idempotency_key()));
            ready(reply.clone())
        })
    }

    /// A new process, whose function `note` puts `mark` before a text.
    fn engine(&self, mark: &str) -> Engine {
        let hold =
            PluginKind::new("hold", 1, |_: Unused, _: Unused, _: CallContext| ready(Ok("h1")));
        let engine = Engine::new()
            .with_store(self.store.clone())
            .with_tools(self.tool("now", Ok("done".into())))
            .with_tools(self.tool("later", Err(Pending::within(Duration::from_secs(7200)).into())))
            .with_tools(self.tool("fails", Err(Failure::new("no_stock", "it is sold out"))))
            .with_layer(SharedLimit::concurrency(1));
        let note = JqFunction::jq(format!("def note: \"{mark}\" + .;"));
        engine.with_kind(hold).unwrap().with_function(note).unwrap()
    }

    fn complete_and_resume(&self, key: &str, result: &str) -> Status {
        let engine = self.engine("new ");
        assert!(block_on(engine.complete(key, Ok(result.into()))).unwrap().is_taken());
        block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap()).status()
    }
}

#[test]
fn a_pending_undo_call_holds_back_that_of_a_plugins_kind_across_processes() {
    let shop = Shop::default();
    let nodes = "{id: a, kind: hold, undo: {tool: now, args: {of: =result | note}}},
        {id: b, kind: tool_call, config: {tool: later}, undo: {tool: later, args: {of: =result | note}}},
        {id: c, kind: tool_call, config: {tool: fails}}";
    let options = RunOptions::new().run_id("r").input(value!({}));
    let run = start(&shop.engine("old "), &graph(nodes, "start a b c"), options);
    assert_eq!(block_on(run).status(), Status::Waiting);

    assert_eq!(shop.complete_and_resume("r:b.0", "b1"), Status::Waiting);
    let mut expected = vec!["r:b.0 {}", "r:c.0 {}", r#"r:b.0.undo {"of":"old b1"}"#];
    assert_eq!(*shop.calls.lock().unwrap(), expected);

    assert_eq!(shop.complete_and_resume("r:b.0.undo", "gone"), Status::Failed);
    expected.push(r#"r:a.0.undo {"of":"old h1"}"#);
    assert_eq!(*shop.calls.lock().unwrap(), expected);
}
