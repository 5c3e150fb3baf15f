//! `POST /slack/actions`.

use super::approvals::SlackApprovals;
use super::controls;
use crate::hooks::head;
use crate::reply::Refusal;
use crate::state::Shared;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::routing::post;
use flowgraph::capability::Answer;
use flowgraph::trigger::Auth;
use flowgraph::{Value, value};
use flowgraph_host::{FlowsError, Person};
use std::sync::Arc;
use std::time::Duration;

/// Slack waits three seconds for the answer to a click.
const CLICK_TIME: Duration = Duration::from_secs(2);

pub(crate) fn router(shared: &Shared, slack: Option<Arc<SlackApprovals>>) -> Router {
    Router::new().route("/slack/actions", post(click)).with_state((shared.clone(), slack))
}

async fn click(
    State((shared, slack)): State<(Shared, Option<Arc<SlackApprovals>>)>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let slack = slack.ok_or(FlowsError::NotFound("`[approvals.slack]` in the config".into()))?;
    let (parts, body) = shared.read(request).await?;
    let delivery = head(&parts).body(body);
    if !delivery.is_authentic(Auth::Slack, slack.signing_secret.expose(), shared.flows.now()) {
        let message = "the signature is wrong, or older than five minutes";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message));
    }
    let form = delivery.item()?;
    let click: Value = form["payload"].as_str().and_then(|it| it.parse().ok()).unwrap_or_default();
    let Some((post, answer)) = controls::read_click(&click) else { return Ok(StatusCode::OK) };
    let user = click["user"]["id"].as_str().unwrap_or_default();
    if !slack.allows(&click["user"]) {
        tracing::warn!(user, "a click was refused, since this Slack user may not answer");
        let message = "this user is not among those who may answer";
        return Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message));
    }
    let container = &click["container"];
    let message = value!({"channel": container["channel_id"], "ts": container["message_ts"]});
    let person = shared.flows.person(format!("slack:{user}"));
    let settled = tokio::spawn(settle(person, post, message, answer?));
    match tokio::time::timeout(CLICK_TIME, settled).await {
        Ok(Ok(Err(error))) => Err(error.into()),
        _ => Ok(StatusCode::OK),
    }
}

/// A click that comes too late is no error.
async fn settle(
    person: Person,
    post: String,
    message: Value,
    answer: Answer,
) -> Result<(), FlowsError> {
    match person.answer_post(&post, message, answer).await {
        Err(error) if !matches!(error.code(), "not_open" | "already_answered") => {
            tracing::warn!("a click was not carried out: {error}");
            Err(error)
        }
        _ => Ok(()),
    }
}
