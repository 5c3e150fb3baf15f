//! Trying flows and tools with no side effect.

use super::clip::clip;
use super::parameters::AnyObject;
use super::tool::{Reach, Tool};
use super::{Call, Reply};
use crate::FlowsError;
use flowgraph::capability::Effect;
use flowgraph::{ApprovalMode, Graph, Node, Object, value};
use flowgraph_exec::RunOptions;

parameters! {
    /// Really calls a tool that only reads, and gives the beginning of its result, to see its shape.
    struct GetToolOutputSample [] {
        /// The tool's name.
        tool: String,
        /// Its arguments.
        #[schemars(with = "Option<AnyObject>")]
        args: Option<Object>,
        /// The connection to use.
        connection: Option<String>,
    }
}

impl Tool for GetToolOutputSample {
    const NAME: &str = "get_tool_output_sample";
    const REACH: Reach = Reach::RealReads;

    async fn call(self, call: &Call<'_>) -> Reply {
        let (contract, args) =
            (call.flows.tool_contract(&self.tool)?, self.args.unwrap_or_default());
        if contract.effect() != Effect::Read {
            let advice = "is not a read, so it was not called; `get_tool_contract` has its schemas";
            return Err(FlowsError::Invalid(format!("`{}` {advice}", self.tool)));
        }
        let schema = contract.input_schema().and_then(|it| flowgraph::Schema::new(it).ok());
        schema.iter().try_for_each(|schema| schema.check(&args.clone().into()))?;
        let node = Node::new("sample", "tool_call").set("tool", self.tool).set("args", "=item");
        let node = node.set("connection", self.connection).field("timeout", "30s");
        let graph = Graph::builder().node(Node::new("start", "trigger")).then(node).build();
        let flow = call.flows.compile(&call.flows.family(None, &graph).await?)?;
        let options = RunOptions::new().input(args).approval_floor(ApprovalMode::ReadOnly);
        let outcome = call.flows.engine.clone().detached().run(&flow, options)?.await;
        match outcome.error() {
            Some(error) => Err(FlowsError::Call(error.failure().clone())),
            None => Ok(value!({"sample": clip(outcome.output().first())})),
        }
    }
}
