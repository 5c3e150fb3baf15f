//! Who may call a webhook, a form or a chat.

use super::{Context, connection};
use crate::draft::{DIFFERS, SETUP};
use crate::n8n::request_reads::Read;
use crate::webhook;
use flowgraph::Node;

const PATHS: [&str; 2] = ["path", "options.path"];
const ADDRESS_LISTS: [&str; 2] = ["options.ipWhitelist", "options.ipAllowlist"];

pub(super) fn trigger(cx: &mut Context) -> Node {
    cx.skip(&PATHS);
    cx.skip(&ADDRESS_LISTS);
    let reply = cx.word("responseMode", "onReceived");
    if reply == "lastNode" || cx.own().kind == "chatTrigger" {
        cx.skip(&["responseData"]);
        let message = "the caller gets the run's id; to answer with a node's items, put a \
                       `respond` node behind it";
        cx.warn(DIFFERS, "responseMode", message);
    }
    if has_variables(path(cx)) {
        cx.warn(DIFFERS, "path", "a webhook's path has no variables here, so `params` is empty");
    }
    if is_set(cx, "options.onlyRunIf") {
        cx.refuse("options.onlyRunIf", "put this test in a `filter` behind the trigger");
    }
    let Some((field, guard)) = guard(cx) else { return webhook::open() };
    let name = connection(cx).unwrap_or_else(|| cx.draft.webhook_connection(&cx.own().id));
    let (trigger, message) = webhook::guarded(&name, &guard);
    cx.warn(SETUP, field, message);
    trigger
}

fn path<'a>(cx: &Context<'a>) -> &'a str {
    let given = PATHS.iter().filter_map(|path| cx.peek(path).as_str());
    given.map(|path| path.trim_matches(['=', '/', ' '])).find(|path| !path.is_empty()).unwrap_or("")
}

fn has_variables(path: &str) -> bool {
    path.split('/').any(|segment| segment.starts_with(':'))
}

fn is_set(cx: &Context, path: &str) -> bool {
    let value = cx.peek(path);
    value.as_str().map_or(!value.is_null(), |text| !text.trim().is_empty())
}

/// The parameter that kept callers out in n8n, and how.
fn guard(cx: &mut Context) -> Option<(&'static str, String)> {
    let authentication = cx.raw("authentication");
    if is_set(cx, "authentication") && *authentication != "none" {
        return Some(("authentication", "n8n asked callers for a credential".into()));
    }
    if let Some(list) = ADDRESS_LISTS.into_iter().find(|list| is_set(cx, list)) {
        return Some((list, "n8n let only listed addresses in".into()));
    }
    // n8n puts the node's random `webhookId` in place of no path, and before one with variables.
    let path = path(cx);
    let is_own_id = cx.own().value["webhookId"] == path;
    if path.is_empty() || is_own_id || has_variables(path) || webhook::is_secret_path(path) {
        return Some(("path", "n8n's URL was hard to guess, and the one here is not".into()));
    }
    let read = cx
        .request_reads
        .iter()
        .find(|read| read.what != Read::AllHeaders && cx.structure.precedes(cx.node, read.node))?;
    let reader = &cx.workflow.nodes[read.node].name;
    Some(("", format!("`{reader}` may check callers by a part of the request that it lacks here")))
}
