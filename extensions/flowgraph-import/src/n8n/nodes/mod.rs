//! What each of n8n's node types becomes.

mod agents;
mod code;
mod conditions;
mod control;
mod http;
mod lists;
mod merge;
mod pairs;
mod routing;
mod schedules;
mod set;
mod sub_nodes;
mod tool;
mod triggers;
mod webhooks;

pub(super) use control::batch_size;

use super::block::Plan;
use super::context::Context;
use crate::draft::node;
use crate::jq;
use flowgraph::Node;

/// The key in which an item names the positions of the input items that it was made of.
const ORIGIN: &str = "__origin";

pub(super) fn plan(cx: &mut Context) -> Plan {
    match cx.own().kind.as_str() {
        _ if cx.own().is_trigger() => triggers::plan(cx),
        "noOp" => Plan::of(node("transform")),
        "set" => set::set(cx),
        "renameKeys" => set::rename_keys(cx),
        "if" | "filter" => routing::test(cx),
        "switch" => routing::switch(cx),
        "merge" => merge::merge(cx),
        "compareDatasets" => merge::compare(cx),
        "splitOut" | "aggregate" | "sort" | "limit" | "removeDuplicates" | "summarize"
        | "itemLists" => lists::plan(cx),
        "splitInBatches" => control::batches(cx),
        "wait" => control::wait(cx),
        "stopAndError" => control::stop(cx),
        "executeWorkflow" => control::sub_flow(cx),
        "respondToWebhook" => http::respond(cx),
        "httpRequest" => http::request(cx),
        "code" | "function" | "functionItem" => code::plan(cx),
        "agent"
        | "chainLlm"
        | "chainSummarization"
        | "chainRetrievalQa"
        | "informationExtractor"
        | "textClassifier" => agents::plan(cx),
        _ => tool::plan(cx),
    }
}

/// A node that makes its items from all of its input at once.
pub(super) fn over_all(code: &str) -> Node {
    node("split_out")
        .with_config("from", jq::program(code))
        .with_config("origin", ORIGIN)
        .with_field("execution", "once")
}

/// Of a node that does all its work in one expression.
const BOUNDED: &str = "this node works within the `expression_steps` limit, so with several \
                       thousand items it can fail unless the host raises that";

/// The node in the place of one that is refused as a whole. Its guard has the parameters.
fn stand_in(cx: &mut Context) -> Plan {
    cx.skip(&[""]);
    Plan::of(node("transform"))
}

/// The name of the connection that stands for a node's credential.
fn connection(cx: &Context) -> Option<String> {
    let (kind, credential) = cx.source.value["credentials"].members().next()?;
    let name = credential.as_str().or(credential["name"].as_str()).map(crate::draft::slug);
    name.filter(|name| !name.is_empty()).or_else(|| Some(crate::draft::slug(kind)))
}
