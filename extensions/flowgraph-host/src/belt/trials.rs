//! Trying flows and tools with no side effect.

use super::clip::clip;
use super::parameters::lean;
use super::tool::{Call, Reach, Reply, Tool};
use crate::FlowsError;
use crate::requests::AnyObject;
use flowgraph::capability::Effect;
use flowgraph::{ApprovalMode, Graph, Node, Object, Value, value};
use flowgraph_exec::RunOptions;

/// The most entries of each list of a report.
const LISTED: usize = 20;

fn list<T>(all: &[T], row: impl Fn(&T) -> Value) -> Value {
    let more = (all.len() > LISTED).then(|| format!("… {} more", all.len() - LISTED));
    all.iter().take(LISTED).map(row).chain(more.map(Value::from)).collect()
}

fn write(node: &str, request: &Object) -> Value {
    value!({"node": node, "request": clip(request.clone())})
}

parameters! {
    /// Tries every branch, approval outcome and error route on made-up values, and calls nothing.
    /// Gives the coverage, the faults, the risks on values that a schema allows, and the writes.
    struct DryRunFlow [draft_id, flow_id, graph, start] {}
}

impl Tool for DryRunFlow {
    const NAME: &str = "dry_run_flow";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let report = call.flows.dry_run(&self.source()?, self.start.into()).await?;
        let remarks = |all: &[_]| list(all, |remark| clip(value!(remark)));
        let missed = list(&report.coverage.missed, |name| name.as_str().into());
        Ok(value!({
            "coverage": lean(&value!(report.coverage)).with("missed", missed),
            "faults": remarks(&report.faults),
            "risks": remarks(&report.risks),
            "null_bindings": remarks(&report.null_bindings),
            "unverifiable": remarks(&report.unverifiable),
            "writes": list(&report.writes, |it| write(&it.node, &it.request)),
        }))
    }
}

parameters! {
    /// Runs a flow once with real reads, models included. Writes are mocked and never sent, each
    /// approval is given, and the run is not stored. HTTP reaches only the hosts that a person has named.
    struct TestRunFlow [draft_id, flow_id, graph, start] {}
}

impl Tool for TestRunFlow {
    const NAME: &str = "test_run_flow";
    const REACH: Reach = Reach::RealReads;

    async fn call(self, call: &Call<'_>) -> Reply {
        let outcome = call.agent.test_run(&self.source()?, self.start.into()).await?;
        let writes: Vec<_> = outcome.trace().calls().iter().filter(|it| it.is_write()).collect();
        let mut reply = Object::new().with("status", outcome.status().as_str());
        reply.extend(super::runs::outline(&outcome).iter());
        Ok(reply.with("mocked_writes", list(&writes, |it| write(it.node(), it.request()))).into())
    }
}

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
        let contract = call.flows.tool_contract(&self.tool)?;
        let args = self.args.unwrap_or_default();
        if contract.effect() != Effect::Read {
            let advice = "is not a read, so it was not called; `get_tool_contract` has its schemas";
            return Err(FlowsError::Invalid(format!("`{}` {advice}", self.tool)));
        }
        let schema = contract.input_schema().and_then(|it| flowgraph::Schema::new(it).ok());
        if let Some(schema) = schema {
            schema.check(&args.clone().into())?;
        }
        let node = Node::new("sample", "tool_call")
            .with_config("tool", self.tool)
            .with_config("args", "=item");
        let node = node.with_config("connection", self.connection).with_field("timeout", "30s");
        let graph = Graph::builder().node(Node::new("start", "trigger")).then(node).build();
        let library = call.flows.library();
        let flow = library.compile(&library.bundle(None, &graph).await?)?;
        let options = RunOptions::new().input(args).approval_floor(ApprovalMode::ReadOnly);
        let outcome = library.engine.clone().detached().run(&flow, options)?.await;
        match outcome.error() {
            Some(error) => Err(FlowsError::Call(error.failure().clone())),
            None => Ok(value!({"sample": clip(outcome.output().first())})),
        }
    }
}
