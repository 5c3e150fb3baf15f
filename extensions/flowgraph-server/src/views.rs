//! Flows and drafts, as replies and refusals show them.

use flowgraph::Value;
use flowgraph_host::requests::AnyObject;
use flowgraph_store::{Draft, SavedFlow};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(crate) struct FlowRow {
    flow_id: String,
    name: String,
    /// A change must name it as `expected_version`.
    version: u64,
    /// Whether its triggers start runs.
    enabled: bool,
    require_approval: bool,
    updated: String,
}

impl From<&SavedFlow> for FlowRow {
    fn from(flow: &SavedFlow) -> Self {
        Self {
            flow_id: flow.id.to_string(),
            name: flow.name.to_string(),
            version: flow.version,
            enabled: flow.enabled,
            require_approval: flow.require_approval,
            updated: flow.updated.to_string(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Flow")]
pub(crate) struct FlowView {
    #[serde(flatten)]
    row: FlowRow,
    #[schemars(with = "AnyObject")]
    graph: Value,
}

impl From<SavedFlow> for FlowView {
    fn from(flow: SavedFlow) -> Self {
        Self { row: FlowRow::from(&flow), graph: flow.graph.into() }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DraftRow {
    draft_id: String,
    name: String,
    version: u64,
    /// The flow that it edits.
    flow_id: Option<String>,
    /// The version of that flow with which it began.
    base_version: Option<u64>,
    updated: String,
}

impl From<&Draft> for DraftRow {
    fn from(draft: &Draft) -> Self {
        Self {
            draft_id: draft.id.to_string(),
            name: draft.name.to_string(),
            version: draft.version,
            flow_id: draft.flow.as_ref().map(ToString::to_string),
            base_version: draft.base_version,
            updated: draft.updated.to_string(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Draft")]
pub(crate) struct DraftView {
    #[serde(flatten)]
    row: DraftRow,
    #[schemars(with = "AnyObject")]
    graph: Value,
}

impl From<Draft> for DraftView {
    fn from(draft: Draft) -> Self {
        Self { row: DraftRow::from(&draft), graph: draft.graph.into() }
    }
}
