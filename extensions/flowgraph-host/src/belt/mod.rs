//! The service as tools for an agent.

#[macro_use]
mod parameters;

mod build;
mod catalog;
mod clip;
mod editing;
mod executing;
mod guide;
#[cfg(feature = "import")]
mod importing;
mod misnamed;
mod reading;
mod runs;
mod saving;
mod tool;
mod trials;

pub use build::{BuildOptions, Built};
pub use tool::BeltTool;

use crate::{Author, Conversation, Flows, FlowsError, Level};
use flowgraph::capability::{
    Approver, CallContext, Effect, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::messages::{listing, nearest};
use flowgraph::{Failure, Value};
use std::sync::LazyLock;
use tool::Call;

static TOOLS: LazyLock<Vec<BeltTool>> = LazyLock::new(|| {
    vec![
        BeltTool::of::<guide::GetGuide>(),
        BeltTool::of::<catalog::ListNodeKinds>(),
        BeltTool::of::<catalog::GetNodeKindContract>(),
        BeltTool::of::<catalog::SearchToolCatalog>(),
        BeltTool::of::<catalog::GetToolContract>(),
        BeltTool::of::<catalog::ListConnections>(),
        BeltTool::of::<catalog::ListAgentProfiles>(),
        BeltTool::of::<reading::ListFlows>(),
        BeltTool::of::<reading::GetFlow>(),
        BeltTool::of::<reading::GetFlowHistory>(),
        BeltTool::of::<reading::ListDrafts>(),
        BeltTool::of::<runs::ListRuns>(),
        BeltTool::of::<runs::GetRun>(),
        BeltTool::of::<editing::ValidateFlow>(),
        BeltTool::of::<trials::DryRunFlow>(),
        BeltTool::of::<editing::ProposeFlow>(),
        #[cfg(feature = "import")]
        BeltTool::of::<importing::ImportFlow>(),
        BeltTool::of::<editing::EditFlow>(),
        BeltTool::of::<editing::RebaseDraft>(),
        BeltTool::of::<trials::GetToolOutputSample>(),
        BeltTool::of::<trials::TestRunFlow>(),
        BeltTool::of::<saving::CreateFlow>(),
        BeltTool::of::<saving::DuplicateFlow>(),
        BeltTool::of::<saving::SaveFlow>(),
        BeltTool::of::<runs::CancelRun>(),
        BeltTool::of::<executing::RunFlow>(),
        BeltTool::of::<executing::ResumeRun>(),
        BeltTool::of::<executing::ForkRun>(),
    ]
});

/// The tools with which an agent builds, tests and repairs flows. None enables or deletes a flow,
/// or answers a request. As [`Tools`], it can be granted to an `agent` node.
#[derive(Clone, Debug)]
pub struct Belt {
    agent: Author,
    level: Level,
    conversation: Option<Conversation>,
}

impl Belt {
    /// The tools up to `level`, for the agent with this name.
    pub fn new(flows: &Flows, agent: &str, level: Level) -> Self {
        Self { agent: flows.agent(agent), level, conversation: None }
    }

    /// Records each draft and flow that its tools make or change as part of this conversation.
    #[must_use]
    pub fn in_conversation(self, conversation: Conversation) -> Self {
        Self { conversation: Some(conversation), ..self }
    }

    /// The tools that it has.
    pub fn tools(&self) -> impl Iterator<Item = &'static BeltTool> + use<> {
        let level = self.level;
        TOOLS.iter().filter(move |tool| tool.level() <= level)
    }

    /// How to use the tools, for the agent's prompt. It has at most 2,048 characters, where some
    /// MCP clients cut, and sends the agent to the tool `get_guide` for the [guide](Self::guide).
    pub fn instructions(&self) -> String {
        let reach = match self.level {
            Level::Read => "You can make drafts. A person reviews and saves them.",
            Level::Write => {
                "Save with `create_flow` or `save_flow` when asked to. A person runs flows."
            }
            Level::Execute => {
                "Save with `create_flow` or `save_flow` when asked to. A person confirms each run."
            }
        };
        format!("{}{reach}\n", include_str!("instructions.md"))
    }

    /// How to write a flow and change it with ops, as Markdown. It has only what is built in.
    pub fn guide() -> String {
        guide::whole(&Default::default(), &Default::default())
    }

    /// What `get_guide` gives: the [guide](Self::guide) with the host's kinds, sources and verifiers.
    pub fn host_guide(&self) -> String {
        guide::whole(self.agent.flows.kinds(), self.agent.flows.triggers())
    }

    /// Calls a tool. Confirmations, and the requests of the runs that they start, are put to
    /// `person`. With none, or no answer, they stay among the [open requests](Flows::requests).
    pub async fn call(
        &self,
        name: &str,
        arguments: Value,
        person: Option<&dyn Approver>,
    ) -> Result<Value, FlowsError> {
        let tool =
            TOOLS.iter().find(|tool| tool.name() == name).ok_or_else(|| self.unknown(name))?;
        if tool.level() > self.level {
            return Err(FlowsError::Forbidden(tool.level()));
        }
        let flows = &self.agent.flows;
        let reply = tool.call(&Call { agent: &self.agent, flows, person }, arguments).await?;
        if let Some(mut conversation) = self.conversation.clone().filter(|_| !tool.is_read_only()) {
            conversation.drafts.extend(reply["draft_id"].as_text().cloned());
            conversation.flows.extend(reply["flow_id"].as_text().cloned());
            // The tool has done its work, and an error would make the agent repeat it.
            drop(flows.record_conversation(conversation).await);
        }
        Ok(reply)
    }

    fn unknown(&self, name: &str) -> FlowsError {
        let names = || self.tools().map(BeltTool::name);
        let guess = || match nearest(name, names()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the tools are {}", listing(names())),
        };
        let advice = misnamed::way_to_use(name, &self.agent.flows).unwrap_or_else(guess);
        FlowsError::UnknownTool(format!("`{}`; {advice}", clip::text(name, 100)))
    }
}

#[async_trait]
impl Tools for Belt {
    fn contracts(&self) -> Vec<ToolContract> {
        let contract = |tool: &BeltTool| {
            let effect = match tool.level() {
                Level::Execute => Effect::Execute,
                _ if tool.is_read_only() => Effect::Read,
                _ => Effect::Write,
            };
            ToolContract::new(tool.name(), effect)
                .with_toolkit("flows")
                .with_description(tool.description())
                .with_input_schema(tool.input_schema())
        };
        self.tools().map(contract).collect()
    }

    /// Each of its tools that reaches the outside does so through calls of the engine.
    fn awaits_runs(&self, _: &str) -> bool {
        true
    }

    async fn invoke(&self, call: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        self.call(call.tool(), call.args().clone(), None).await.map_err(|error| {
            Failure::new(error.code(), error.to_string()).with_details(error.to_value())
        })
    }
}
