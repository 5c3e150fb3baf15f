//! What a node does, as far as a draft with any fault tells.

use flowgraph::node::KindInfo;
use flowgraph::{Object, Value};

pub(crate) fn inline_graph(node: &Value) -> Option<&Object> {
    node["config"]["graph"].as_object().filter(|_| node["kind"] == "sub_workflow")
}

pub(crate) fn with_inline_graph(node: &Value, graph: &Object) -> Value {
    let config = node["config"].as_object().cloned().unwrap_or_default();
    let node = node.as_object().cloned().unwrap_or_default();
    node.with("config", config.with("graph", graph.clone())).into()
}

/// The node's kind and what it calls. Nodes that differ in this do different jobs.
pub(crate) fn action(node: &Value) -> Value {
    let keys: &[&str] = match node["kind"].as_str() {
        Some("tool_call") => &["tool"],
        Some("http_request") => &["method", "url"],
        Some("sub_workflow") => &["flow"],
        Some("agent") => &["tools", "toolkits", "profile"],
        Some("memory") => &["op"],
        Some("code") => &["language"],
        _ => &[],
    };
    let mut action = vec![&node["kind"]];
    action.extend(keys.iter().map(|key| &node["config"][*key]));
    action.into()
}

/// Whether the node can reach outside its run. Only a host knows which tools just read, so all count.
pub(crate) fn makes_calls(node: &Value) -> bool {
    let config = &node["config"];
    match node["kind"].as_str() {
        Some("tool_call" | "http_request" | "sub_workflow" | "respond") => true,
        Some("agent") => ["tools", "toolkits", "profile"].iter().any(|key| !config[*key].is_null()),
        Some("memory") => config["op"] != "get" && config["op"] != "search",
        Some("code") => config["language"].as_str().is_some_and(|name| name != "javascript"),
        Some(kind) => KindInfo::named(kind).is_none(),
        None => false,
    }
}

/// Whether an approval mode holds writes back.
pub(crate) fn asks(mode: &Value) -> bool {
    matches!(mode.as_str(), Some("ask" | "ask_once" | "ask_all" | "read_only"))
}

/// Whether a store keeps dedup keys between runs under a name that has this node's id in it.
pub(crate) fn keeps_keys_by_id(node: &Value) -> bool {
    match inline_graph(node) {
        Some(graph) => graph["nodes"].elements().iter().any(keeps_keys_by_id),
        None => node["kind"] == "dedup" && node["config"]["scope"] == "flow",
    }
}
