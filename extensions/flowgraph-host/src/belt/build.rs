//! A model at work with the belt.

use super::{Belt, BeltTool};
use crate::base::names;
use crate::{Conversation, ConversationKind, FlowsError, Level};
use flowgraph::{Graph, Node, Text, Value, object};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions, Spending};

const TASK: &str = "Do what is asked with the tools, in one draft that has no errors. No one can \
    answer questions. End with two or three sentences: what the draft does, what you assumed, and \
    what a person still has to connect.";

/// How a model builds a draft.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct BuildOptions {
    flow: Option<Text>,
    model: Option<Text>,
    max_turns: Option<usize>,
}

impl BuildOptions {
    /// A new flow, by the default model, in at most 40 turns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Changes this saved flow.
    pub fn flow(self, id: impl Into<Text>) -> Self {
        Self { flow: Some(id.into()), ..self }
    }

    /// Names the model.
    pub fn model(self, model: impl Into<Text>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Sets the most calls of the model.
    pub fn max_turns(self, turns: usize) -> Self {
        Self { max_turns: Some(turns.max(1)), ..self }
    }
}

/// What a model has built.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Built {
    /// The id of the last draft that it worked on, if it made one.
    pub draft: Option<Text>,
    /// Its last words; or, if it did not finish, why not.
    pub reply: Text,
    /// Whether it came to an end by itself.
    pub finished: bool,
    /// What it cost.
    pub usage: Spending,
}

impl Belt {
    /// Lets the model of `engine` work on a request with the tools of the level `read`, so that
    /// nothing is saved. The conversation is recorded. Under mocks, its node is `builder`.
    pub async fn build(
        &self,
        engine: &Engine,
        request: &str,
        options: BuildOptions,
    ) -> Result<Built, FlowsError> {
        let flows = &self.agent.flows;
        let mut task = format!("{TASK}\n");
        if request.trim().is_empty() {
            return Err(FlowsError::Invalid("the request is empty; say what to build".into()));
        }
        let kind =
            if options.flow.is_some() { ConversationKind::Edit } else { ConversationKind::Build };
        let new = || Conversation::new(format!("build-{}", names::random(12)), kind);
        let mut conversation = self.conversation.clone().unwrap_or_else(new);
        conversation.title.get_or_insert_with(|| super::clip::text(request, 200).into());
        if let Some(id) = &options.flow {
            task += &format!("Change the saved flow `{}`.\n", flows.flow(id).await?.id);
            conversation = conversation.with_flow(id);
        }
        let id = conversation.id.clone();
        let belt = Self { level: Level::Read, ..self.clone() }.in_conversation(conversation);
        let builder = Node::new("builder", "agent")
            .with_config("system", "=item.system")
            .with_config("prompt", "=item.request")
            .with_config("tools", belt.tools().map(BeltTool::name).collect::<Value>())
            .with_config("model", options.model)
            .with_config("max_turns", options.max_turns.unwrap_or(40))
            .with_field("retry", object! {"attempts" => 3});
        let graph = Graph::builder().node(Node::new("start", "trigger")).then(builder).build();
        let system = [belt.instructions(), belt.host_guide(), task].join("\n");
        let item = object! {"system" => system, "request" => request};
        let mut engine = engine.clone().sharing_mocks();
        if let Some(mocks) = engine.mocks().cloned() {
            engine =
                engine.with_mocks(belt.tools().map(BeltTool::name).fold(mocks, Mocks::real_tool));
        }
        let engine = engine.detached().without_tools().with_tools(belt);
        let outcome = engine.run(&engine.compile(&graph)?, RunOptions::new().input(item))?.await;
        let draft = flows.conversation(&id).await?.and_then(|mut done| done.drafts.pop());
        let reply = match outcome.error() {
            Some(error) if draft.is_none() => {
                return Err(FlowsError::Call(error.failure().clone()));
            }
            Some(error) => error.failure().to_string().into(),
            None => outcome
                .output()
                .iter()
                .find_map(|it| it["text"].as_text())
                .cloned()
                .unwrap_or_default(),
        };
        let finished = outcome.status() == flowgraph_exec::Status::Completed;
        Ok(Built { draft, reply, finished, usage: outcome.usage().total() })
    }
}
