//! Reads the answer to `chat.postMessage`.

use flowgraph::capability::{CallContext, HttpResponse};
use flowgraph::{Failure, Value, value};
use flowgraph_connect_net::http::service::{in_doubt, quote, rate_limited};

pub(super) fn read(response: &HttpResponse, context: &CallContext) -> Result<Value, Failure> {
    let (status, body) = (response.status(), response.body());
    if status == 200
        && body["ok"] == true
        && let Some((channel, ts)) = body["channel"].as_str().zip(body["ts"].as_str())
    {
        return Ok(value!({"channel": channel, "ts": ts}));
    }
    let error = quote(&body["error"]);
    let message = match error {
        Some(error) => format!("Slack answered `{error}`{}", advice(error)),
        None => format!("Slack answered with the status {status} and no result"),
    };
    let failure = Failure::new("slack_error", message.as_str());
    let failure = match (status, error) {
        // Slack says of these two that a part of the work may have been done.
        (500.., _) | (_, Some("internal_error" | "fatal_error")) => in_doubt(failure, context),
        (429, _) | (_, Some("ratelimited" | "rate_limited")) => rate_limited(message, response),
        (_, Some("service_unavailable")) => failure.retryable(true),
        (200..300, _) if body["ok"] != false => in_doubt(failure, context),
        _ => failure,
    };
    Err(failure.with_details(value!({"status": status, "error": error})))
}

fn advice(error: &str) -> &'static str {
    match error {
        "channel_not_found" => ": check `channel`; a private one must have invited the app",
        "not_in_channel" => ": invite the app to the channel",
        "missing_scope" => ": give the app the scope `chat:write`",
        "invalid_auth" | "not_authed" | "token_expired" | "token_revoked" | "account_inactive" => {
            ": give the connection a valid token"
        }
        _ => "",
    }
}
