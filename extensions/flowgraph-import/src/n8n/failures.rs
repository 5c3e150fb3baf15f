//! Retry On Fail and On Error.

use super::block::Plan;
use super::context::Context;
use crate::draft::{DIFFERS, IGNORED};
use flowgraph::{Node, Object, object};

/// Sets what the plan's worker does when it fails, and tells whether there is an error output.
pub(super) fn handle(cx: &mut Context, plan: &mut Plan) -> bool {
    let source = cx.own();
    let mut worker = plan.worker.clone();
    if source.is_disabled() || worker.kind() == "trigger" {
        return false;
    }
    if source.value["retryOnFail"] == true {
        if let Some(how) = retry_difference(&worker) {
            cx.draft.warn(DIFFERS, &source.id, "retryOnFail", how);
        }
        worker = worker.with_field("retry", retry(cx));
    }
    let routes = source.value["onError"] == "continueErrorOutput";
    if routes {
        worker = worker.with_field("on_error", "route");
    } else if cx.continues() && !plan.recovers {
        if matches!(worker.kind(), "switch" | "stop" | "for_each") {
            cx.draft.warn(IGNORED, &source.id, "onError", "an error of this node ends the run");
        } else {
            let (code, is_list) = plan.finish.take().unwrap_or(("item".into(), false));
            let failed = if is_list { "[{error: error_text}]" } else { "{error: error_text}" };
            plan.finish = Some((format!("if has_failed then {failed} else {code} end"), is_list));
            worker = worker.with_field("on_error", "continue");
        }
    }
    if worker.as_object().contains_key("on_error") {
        let how = "the `error` of a failed item is a text in flowgraph's words, not in n8n's";
        cx.draft.warn(DIFFERS, &source.id, "onError", how);
    }
    plan.worker = worker;
    routes
}

/// n8n takes 0 for its default, and bounds both numbers.
fn retry(cx: &Context) -> Object {
    let setting = |key: &str| cx.own().value[key].as_u64().filter(|number| *number > 0);
    let attempts = setting("maxTries").unwrap_or(3).clamp(2, 5);
    let delay = format!("{}ms", setting("waitBetweenTries").unwrap_or(1000).min(5000));
    object! {"attempts" => attempts, "delay" => delay, "backoff" => "fixed", "errors" => "all"}
}

fn retry_difference(worker: &Node) -> Option<&'static str> {
    let config = worker.config();
    let reads = config["method"] == "GET" || config["method"] == "HEAD";
    match worker.kind() {
        "http_request" if reads => None,
        "http_request" | "tool_call" => Some(
            "a write that may have taken effect, as after a timeout or a status 500, is not sent \
             again; if that would do no harm, set `idempotent`",
        ),
        "agent" if !config["tools"].is_null() || !config["output_schema"].is_null() => {
            Some("each call of the model is tried again, but the agent does not start over")
        }
        "sub_workflow" => {
            Some("the sub-flow goes on where it failed, and only after a retryable error")
        }
        _ => None,
    }
}
