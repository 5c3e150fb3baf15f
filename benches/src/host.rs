//! The capabilities that the workloads call.

use flowgraph::capability::{
    CallContext, Effect, Model, ModelReply, ModelRequest, ToolCall, ToolContract, Tools,
    async_trait,
};
use flowgraph::{Failure, Object, Value};
use flowgraph_bench_harness::sleep_ms;
use flowgraph_exec::Engine;

struct Bench;

#[async_trait]
impl Tools for Bench {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![ToolContract::new("sleep", Effect::Read), ToolContract::new("add_one", Effect::Write)]
    }

    async fn invoke(&self, call: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        let args = call.args();
        if call.tool() == "add_one" {
            return Ok(Object::new().with("n", args["n"].as_u64().unwrap() + 1).into());
        }
        sleep_ms(args["ms"].as_u64().unwrap()).await;
        Ok(args["item"].clone())
    }
}

/// Calls `add_one` until the conversation has as many turns as its prompt says.
#[async_trait]
impl Model for Bench {
    async fn complete(
        &self,
        request: ModelRequest,
        _: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let messages = request.as_object()["messages"].elements();
        let (turn, turns) = (messages.len().div_ceil(2), messages[0]["text"].as_str().unwrap());
        let call = || ToolCall::new("add_one", Object::new().with("n", turn));
        Ok(ModelReply::new(turn.to_string())
            .with_usage(flowgraph::capability::Usage::new(100, 10))
            .with_tool_calls((turn.to_string() != turns).then(call)))
    }
}

pub(crate) fn engine() -> Engine {
    let engine = Engine::new().with_tools(Bench).with_model(Bench);
    crate::kinds::all().into_iter().try_fold(engine, Engine::with_kind).unwrap()
}
