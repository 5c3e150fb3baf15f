//! A model's suggestions for a flow, after a run of it has completed.

mod evidence;

use crate::engine::Engine;
use crate::options::RunOptions;
use flowgraph::{Failure, Graph, Node, Op, Text, Value, object, value};
use flowgraph_machine::plan::{Flow, StartError};
use flowgraph_machine::report::{Outcome, Spending, Status};
use serde::{Deserialize, Serialize};

/// How a run is reviewed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReviewOptions {
    model: Option<Text>,
}

impl ReviewOptions {
    /// A review by the host's default model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the model.
    pub fn model(self, model: impl Into<Text>) -> Self {
        Self { model: Some(model.into()) }
    }
}

/// What a model suggests for a flow.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    suggestions: Vec<Suggestion>,
    usage: Spending,
}

/// What a suggestion is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewArea {
    /// An agent's prompt or persona.
    Prompt,
    /// The tools that are granted or called.
    Tools,
    /// The choice or settings of a model.
    Model,
    /// What agents pass to each other.
    Coordination,
    /// The nodes and edges.
    Graph,
}

/// One change that a model suggests. Nothing applies it but the host.
#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    area: ReviewArea,
    node: Option<Text>,
    advice: Text,
    ops: Vec<Op>,
    dropped: Option<String>,
}

/// Why there is no review. The run stays as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReviewError {
    /// The run has this status.
    #[error("the run is {0}, and only one that has completed is reviewed")]
    NotCompleted(Status),
    /// The engine lacks the model.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The model failed, or its answer could not be used.
    #[error("the review failed with {0}")]
    Model(Failure),
}

impl Review {
    /// The suggestions, each on its own against the graph that ran.
    pub fn suggestions(&self) -> &[Suggestion] {
        &self.suggestions
    }

    /// What the review cost. It is no part of the run's usage.
    pub fn usage(&self) -> Spending {
        self.usage
    }
}

impl Suggestion {
    /// What it is about.
    pub fn area(&self) -> ReviewArea {
        self.area
    }

    /// The node that it is about, if the graph has that.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// What to change and why.
    pub fn advice(&self) -> &str {
        &self.advice
    }

    /// The change, if the model gave ops that apply and leave a graph without errors.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// Why the model's ops were not kept.
    pub fn dropped(&self) -> Option<&str> {
        self.dropped.as_deref()
    }
}

/// The review is a flow of one agent, so that it has the engine's repair, limits and mocks.
fn reviewer(options: ReviewOptions) -> Graph {
    let suggestion = value!({"type": "object", "required": ["area", "advice"], "properties": {
        "area": {"enum": ["prompt", "tools", "model", "coordination", "graph"]},
        "node": {"type": ["string", "null"]},
        "advice": {"type": "string", "minLength": 1},
        "ops": {"type": ["array", "null"], "items": {"type": "object"}},
    }});
    let all = value!({"type": "array", "items": suggestion, "maxItems": 10});
    let schema =
        value!({"type": "object", "required": ["suggestions"], "properties": {"suggestions": all}});
    let agent = Node::new("review", "agent")
        .with_config("system", "=item.task")
        .with_config("prompt", "=item.run");
    let agent = agent
        .with_config("output_schema", schema)
        .with_config("max_turns", 2)
        .with_config("model", options.model);
    Graph::builder().node(Node::new("start", "trigger")).then(agent).build()
}

impl Engine {
    /// Asks a model what would improve a flow, given a run of it that has completed. The model sees
    /// the graph, the usage and, if the outcome has a trace, the beginnings of what was passed.
    /// Under mocks, its node is `review`.
    pub async fn review(
        &self,
        graph: &Graph,
        outcome: &Outcome,
        options: ReviewOptions,
    ) -> Result<Review, ReviewError> {
        if outcome.status() != Status::Completed {
            return Err(ReviewError::NotCompleted(outcome.status()));
        }
        let engine = self.bare();
        let flow = engine.compile(&reviewer(options)).map_err(StartError::from)?;
        let catalog = self.capabilities.catalog().unwrap_or_default();
        let item = object! {"task" => evidence::task(self.kinds()), "run" => evidence::of(graph, outcome, &catalog)};
        let review = engine.run(&flow, RunOptions::new().input(item))?.await;
        if let Some(error) = review.error() {
            return Err(ReviewError::Model(error.failure().clone()));
        }
        let given = review.output().iter().flat_map(|answer| answer["suggestions"].elements());
        let suggestions = given.filter_map(|given| self.vet(graph, given)).collect();
        Ok(Review { suggestions, usage: review.usage().total() })
    }

    /// The ops, unless they would keep the graph from running here.
    fn try_ops(&self, graph: &Graph, ops: &Value) -> Result<Vec<Op>, Box<dyn std::error::Error>> {
        let ops = flowgraph_ops::parse_ops(ops)?;
        let lacks = |flow: &Flow| -> Vec<_> {
            flow.tables()
                .needs
                .iter()
                .filter_map(|(_, node, need)| self.capabilities.lack(node, need))
                .collect()
        };
        let applied = flowgraph_ops::Ops::new(self.vocabulary()).apply(graph, &ops)?;
        let after = lacks(&self.compile(applied.graph())?);
        let before = self.compile(graph).as_ref().map(lacks).unwrap_or_default();
        after
            .into_iter()
            .find(|lack| !before.contains(lack))
            .map_or(Ok(ops), |lack| Err(lack.into()))
    }

    fn vet(&self, graph: &Graph, given: &Value) -> Option<Suggestion> {
        let ops = match given["ops"].elements() {
            [] => Ok(Vec::new()),
            _ => self.try_ops(graph, &given["ops"]).map_err(|error| error.to_string()),
        };
        let is_node = |id: &&Text| graph.nodes().any(|node| **id == node.id());
        Some(Suggestion {
            area: given["area"].to_serde().ok()?,
            node: given["node"].as_text().filter(is_node).cloned(),
            advice: given["advice"].as_text()?.clone(),
            dropped: ops.as_ref().err().cloned(),
            ops: ops.unwrap_or_default(),
        })
    }
}
