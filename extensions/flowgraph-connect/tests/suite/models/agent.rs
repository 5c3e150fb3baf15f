//! An `agent` node on each protocol.

use crate::models::server::{Response, Server};
use crate::models::wire::{PROTOCOLS, Turn, says};
use flowgraph::capability::{CallContext, Effect, Tool};
use flowgraph::{Failure, Graph, Value, value};
use flowgraph_exec::{Engine, RunOptions};

const FLOW: &str = "
nodes:
  - {id: start, kind: trigger}
  - id: ask
    kind: agent
    retry: {attempts: 2}
    config:
      prompt: Where is order 7?
      tools: [shop.find]
      output_schema: {type: object, required: [place]}
edges: [{from: start, to: ask}]";

async fn find(args: Value, _: CallContext) -> Result<String, Failure> {
    Ok(format!("order {} is at the depot", args["order"]))
}

#[tokio::test]
async fn an_agent_outlasts_a_rate_limit_calls_a_tool_and_repairs_its_answer() {
    for kind in PROTOCOLS {
        let responses = [
            Response::error(429, "Slow down.").header("retry-after: 0"),
            Turn { calls: &[("shop_find", value!({"order": 7}))], ..Turn::default() }.by(kind),
            says(kind, "At the depot."),
            says(kind, r#"{"place": "depot"}"#),
        ];
        let server = Server::start(kind, responses).await;
        let engine = Engine::new()
            .with_model(server.builder().build().unwrap())
            .with_tools(Tool::new("shop.find", Effect::Read, find));
        let flow = engine.compile(&FLOW.parse::<Graph>().unwrap()).unwrap();
        let outcome = engine.run(&flow, RunOptions::new()).unwrap().await;
        assert_eq!(outcome.output(), [value!({"place": "depot"})], "{:?}", outcome.error());
        assert_eq!(server.received().len(), 4);
        assert!(server.body().to_string().contains("order 7 is at the depot"));
    }
}
