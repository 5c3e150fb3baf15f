//! Looking at flows and drafts.

use super::parameters::lean;
use super::tool::{Call, Reach, Reply, Tool};
use crate::{FlowsError, Source};
use flowgraph::messages::listing;
use flowgraph::{Edge, Graph, Node, Object, Text, Value, value};
use flowgraph_store::{Draft, SavedFlow};

const PAGE: usize = 100;
/// The most lines of one revision's diff.
const CHANGES: usize = 10;

pub(super) fn flow_row(flow: &SavedFlow) -> Object {
    lean(&value!({
        "flow_id": flow.id, "name": flow.name, "version": flow.version,
        "enabled": flow.enabled, "require_approval": flow.require_approval,
    }))
}

fn draft_row(draft: &Draft) -> Object {
    lean(&value!({
        "draft_id": draft.id, "name": draft.name, "origin": draft.origin,
        "flow_id": draft.flow, "base_version": draft.base_version,
    }))
}

/// The rows come in the order of their ids.
fn page(key: &str, rows: impl Iterator<Item = (Text, Object)>, after: Option<&str>) -> Value {
    let mut rows = rows.filter(|(id, _)| Some(id.as_str()) > after).map(|(_, row)| row);
    let reply = Object::new().with(key, rows.by_ref().take(PAGE).collect::<Value>());
    reply.with("more", rows.count()).into()
}

pub(super) fn no_node(id: &str, graph: &Graph) -> FlowsError {
    let all = listing(graph.nodes().map(|node| node.id().to_owned()));
    FlowsError::NotFound(format!("node `{id}`; the nodes are {all}"))
}

parameters! {
    /// Lists the saved flows.
    struct ListFlows [] {
        /// For the next page: the last id of this one.
        after: Option<String>,
    }
}

impl Tool for ListFlows {
    const NAME: &str = "list_flows";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let flows = call.flows.flows().await?;
        let rows = flows.iter().map(|flow| (flow.id.clone(), flow_row(flow)));
        Ok(page("flows", rows, self.after.as_deref()))
    }
}

parameters! {
    /// Lists the drafts.
    struct ListDrafts [] {
        /// For the next page: the last id of this one.
        after: Option<String>,
    }
}

impl Tool for ListDrafts {
    const NAME: &str = "list_drafts";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let drafts = call.flows.drafts().await?.drafts;
        let rows = drafts.iter().map(|draft| (draft.id.clone(), draft_row(draft)));
        Ok(page("drafts", rows, self.after.as_deref()))
    }
}

parameters! {
    /// Gives the outline of a draft or a saved flow, or one of its nodes in full.
    struct GetFlow [draft_id, flow_id] {
        /// The id of a node to give in full.
        node: Option<String>,
    }
}

fn node_line(node: Node) -> String {
    let named =
        ["tool", "flow", "on", "method"].iter().find_map(|key| node.config()[*key].as_str());
    let named = named.map(|name| format!(" {name}")).unwrap_or_default();
    let off = if node.as_object()["disabled"] == true { " (disabled)" } else { "" };
    format!("{}: {}{named}{off}", node.id(), node.kind())
}

fn edge_line(edge: Edge) -> String {
    let end = |node: &str, port: &str| {
        if port == "main" { node.to_string() } else { format!("{node}.{port}") }
    };
    let from = end(edge.source(), edge.source_port());
    let to = end(edge.target(), edge.target_port());
    format!("{from} -> {to}")
}

impl Tool for GetFlow {
    const NAME: &str = "get_flow";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let (mut reply, graph) = match self.source()? {
            Source::Draft(id) => {
                let draft = call.flows.draft(&id).await?;
                (draft_row(&draft), draft.graph)
            }
            Source::Flow(id) => {
                let flow = call.flows.flow(&id).await?;
                let has_floor = call.flows.has_approval_floor(&id).await?;
                (flow_row(&flow).with("approval_floor", has_floor), flow.graph)
            }
            Source::Graph(graph) => (Object::new(), graph),
        };
        if let Some(id) = self.node {
            let node = graph.node(&id).ok_or_else(|| no_node(&id, &graph))?;
            let edges = graph.edges().filter(|edge| edge.source() == id || edge.target() == id);
            return Ok(value!({"node": node, "edges": edges.map(edge_line).collect::<Value>()}));
        }
        let whole = graph.as_object();
        let declared = lean(&value!({"inputs": whole["inputs"], "settings": whole["settings"]}));
        reply.extend(declared.iter());
        let reply = reply.with("nodes", graph.nodes().map(node_line).collect::<Value>());
        Ok(reply.with("edges", graph.edges().map(edge_line).collect::<Value>()).into())
    }
}

parameters! {
    /// Lists the last revisions of a saved flow, newest first, each with who changed what.
    struct GetFlowHistory [] {
        /// A saved flow.
        flow_id: String,
    }
}

impl Tool for GetFlowHistory {
    const NAME: &str = "get_flow_history";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let all = call.flows.revisions(&self.flow_id).await?;
        let rows = all.iter().enumerate().map(|(at, new)| {
            let diff =
                all.get(at + 1).map(|old| call.flows.library().ops().diff(&old.graph, &new.graph));
            lean(&value!({
                "version": new.version, "name": new.name, "by": new.actor, "at": new.at.to_string(),
                "diff": diff.map(|diff| super::editing::lines(diff.to_string().lines(), CHANGES)),
            }))
        });
        Ok(value!({"revisions": rows.collect::<Value>()}))
    }
}
