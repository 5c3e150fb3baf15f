//! What a node does, as far as a draft with any fault tells.

use flowgraph::node::{ItemFlow, KindInfo, Role};
use flowgraph::{Object, Value, Vocabulary};

pub(crate) fn kind<'k>(vocabulary: &'k Vocabulary, node: &Value) -> Option<&'k KindInfo> {
    vocabulary.kinds.get(node["kind"].as_str()?)
}

pub(crate) fn role(vocabulary: &Vocabulary, node: &Value) -> Option<Role> {
    Some(kind(vocabulary, node)?.role)
}

/// Whether a person chooses the port of each item.
pub(crate) fn is_reviewed(vocabulary: &Vocabulary, node: &Value) -> bool {
    kind(vocabulary, node)
        .is_some_and(|kind| (kind.item_flow)(&node["config"]) == ItemFlow::Reviewed)
}

pub(crate) fn inline_graph(node: &Value) -> Option<&Object> {
    node["config"]["graph"].as_object().filter(|_| node["kind"] == "sub_workflow")
}

pub(crate) fn with_inline_graph(node: &Value, graph: &Object) -> Value {
    let config = node["config"].as_object().cloned().unwrap_or_default();
    let node = node.as_object().cloned().unwrap_or_default();
    node.with("config", config.with("graph", graph.clone())).into()
}

/// The node's kind and what it calls. Nodes that differ in this do different jobs.
pub(crate) fn action(vocabulary: &Vocabulary, node: &Value) -> Value {
    let keys = kind(vocabulary, node).map_or(&[][..], |kind| kind.target_keys);
    let mut action = vec![&node["kind"]];
    action.extend(keys.iter().map(|key| &node["config"][*key]));
    action.into()
}

/// Whether the node can reach outside its run. Only a host knows which tools just read, so all count.
pub(crate) fn makes_calls(vocabulary: &Vocabulary, node: &Value) -> bool {
    let Some(name) = node["kind"].as_str() else { return false };
    vocabulary.kinds.get(name).is_none_or(|kind| (kind.acts_outside)(&node["config"]))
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

/// Where such a node can state the name that its keys are stored under, in place of its id.
pub(crate) fn keys_name_path(node: &Value) -> &'static [&'static str] {
    match inline_graph(node) {
        Some(_) => &["config", "graph", "id"],
        None => &["config", "identity"],
    }
}

/// What the node has at [`keys_name_path`].
pub(crate) fn stated_keys_name(node: &Value) -> Option<&Value> {
    keys_name_path(node)
        .iter()
        .try_fold(node, |value, step| value.get(step))
        .filter(|it| !it.is_null())
}

/// The node without what a rename adds to it.
pub(crate) fn without_keys_name(node: &Value) -> Value {
    fn without(value: &Value, path: &[&str]) -> Value {
        let kept = value.members().filter_map(|(key, member)| match path {
            [last] if key.as_str() == *last => None,
            [first, rest @ ..] if key.as_str() == *first => Some((key, without(member, rest))),
            _ => Some((key, member.clone())),
        });
        kept.collect::<Object>().into()
    }
    match stated_keys_name(node) {
        Some(_) => without(node, keys_name_path(node)),
        None => node.clone(),
    }
}
