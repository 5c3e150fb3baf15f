//! Reads the answer to `users.messages.send`.

use flowgraph::capability::{CallContext, HttpResponse};
use flowgraph::{Failure, Value, value};
use flowgraph_connect_net::http::service::{in_doubt, quote, rate_limited};

pub(super) fn read(response: &HttpResponse, context: &CallContext) -> Result<Value, Failure> {
    let (status, body) = (response.status(), response.body());
    if status == 200
        && let Some((id, thread)) = body["id"].as_str().zip(body["threadId"].as_str())
    {
        return Ok(value!({"id": id, "thread_id": thread}));
    }
    let reason = quote(&body["error"]["errors"][0]["reason"]);
    let said = quote(&body["error"]["message"]).unwrap_or("no result");
    let message = format!("Gmail answered with the status {status} ({said})");
    let failure = match (status, reason) {
        (429, _) | (403, Some("rateLimitExceeded" | "userRateLimitExceeded")) => {
            rate_limited(message, response)
        }
        (401, _) | (403, Some("insufficientPermissions")) => Failure::new(
            "gmail_auth",
            format!("{message}: give the connection a valid token with the scope `gmail.send`"),
        ),
        (200..300 | 500.., _) => in_doubt(Failure::new("gmail_error", message), context),
        _ => Failure::new("gmail_error", message),
    };
    Err(failure.with_details(value!({"status": status, "error": reason})))
}
