//! `POST /hooks/{flow}`, and the same below `/scopes/{scope}`.

use crate::reply::Refusal;
use crate::state::Shared;
use crate::threads::REQUESTS;
use axum::Router;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use flowgraph::wire::{Body, content_type, encode_body, header_lines, lossless_text};
use flowgraph::{Scope, Value, value};
use flowgraph_host::{Delivery, Flows, FlowsError};

/// These belong to the connection, and not to the flow.
const FRAMING: [&str; 6] =
    ["connection", "content-length", "keep-alive", "trailer", "transfer-encoding", "upgrade"];

pub(crate) fn router(shared: &Shared) -> Router {
    Router::new()
        .route("/hooks/{flow}", post(receive))
        .route("/hooks/{flow}/{trigger}", post(receive))
        .route("/scopes/{flowgraph_scope}/hooks/{flow}", post(receive))
        .route("/scopes/{flowgraph_scope}/hooks/{flow}/{trigger}", post(receive))
        .with_state(shared.clone())
}

/// The request without its body.
pub(crate) fn head(parts: &Parts) -> Delivery {
    let mut delivery = Delivery::default().query(parts.uri.query().unwrap_or_default());
    for (name, value) in &parts.headers {
        delivery = delivery.header(name.as_str(), &lossless_text(value.as_bytes()));
    }
    delivery
}

async fn receive(
    State(shared): State<Shared>,
    path: RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let part =
        |name: &str| path.iter().filter(|(key, _)| *key == name).map(|(_, value)| value).last();
    let flow = part("flow").unwrap_or_default().to_owned();
    // A host that mounts the router may have a parameter `scope` of its own.
    let flows = match part("flowgraph_scope") {
        Some(name) => served_scope(&shared.flows, name)?,
        None => shared.flows.clone(),
    };
    let (parts, body) = request.into_parts();
    let mut head = head(&parts).respond_within(shared.respond_within);
    if let Some(trigger) = part("trigger") {
        head = head.trigger(trigger);
    }
    let most = match shared.max_body {
        Some(most) => most,
        None => flows.largest_body(&flow, &head).await.unwrap_or(shared.max_body()),
    };
    let delivery = head.body(shared.read_body(&parts, body, most).await?);
    // In a task of its own, the run is stored even if the sender hangs up first.
    let delivered =
        tokio::spawn(REQUESTS.run(async move { flows.deliver(&flow, &delivery).await }));
    let done = match delivered.await.unwrap_or(Err(FlowsError::Interrupted)) {
        Ok(done) => done,
        Err(FlowsError::RunFailed(run)) => {
            let refusal = Refusal::from(FlowsError::RunFailed(run.clone()));
            return Ok(with_run_id(refusal.into_response(), Some(&run)));
        }
        Err(error) => return Err(error.into()),
    };
    let response = match &done.response {
        Some(answer) => respond(answer).into_response(),
        None => {
            let receipt = value!({"run_id": done.run, "duplicate": done.is_duplicate});
            (StatusCode::ACCEPTED, axum::Json(receipt)).into_response()
        }
    };
    Ok(with_run_id(response, done.run.as_deref()))
}

/// A stranger cannot tell a scope that is not served from one that lacks the flow.
fn served_scope(flows: &Flows, name: &str) -> Result<Flows, FlowsError> {
    let view = Scope::new(name).ok().and_then(|scope| flows.scoped(&scope).ok());
    view.ok_or_else(FlowsError::no_webhook)
}

fn with_run_id(mut response: Response, run: Option<&str>) -> Response {
    if let Some(run) = run.and_then(|run| HeaderValue::from_str(run).ok()) {
        response.headers_mut().insert("flowgraph-run-id", run);
    }
    response
}

/// The `respond` node has checked its answer, unless release 0.1.0 recorded that.
fn respond(answer: &Value) -> Result<Response, Refusal> {
    let asked = content_type(answer["headers"].members());
    let body = encode_body(&answer["body"], asked).map(Body::with_charset).map_err(|error| {
        Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "invalid_body", error.to_string())
    })?;
    let mut headers = HeaderMap::new();
    for line in header_lines(answer["headers"].members()) {
        match line.ok().and_then(|(name, value)| sendable(name, &value)) {
            Some((name, value)) => _ = headers.append(name, value),
            None => tracing::warn!(
                "a header of a `respond` node was left out, since HTTP does not allow it"
            ),
        }
    }
    if let Some((name, value)) = sendable("content-type", &body.content_type) {
        headers.insert(name, value);
    }
    // A page that a flow builds from a stranger's data cannot run scripts, unless the flow says so.
    let sandbox = HeaderValue::from_static("sandbox allow-forms");
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(sandbox);
    headers.entry(header::X_CONTENT_TYPE_OPTIONS).or_insert(HeaderValue::from_static("nosniff"));

    let status =
        answer["status"].as_u64().and_then(|it| StatusCode::from_u16(it.try_into().ok()?).ok());
    // An empty text stands for no body, also where the type is JSON.
    let bytes = if answer["body"] == "" { Vec::new() } else { body.bytes };
    Ok((status.unwrap_or_default(), headers, bytes).into_response())
}

fn sendable(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let name = HeaderName::try_from(name).ok().filter(|it| !FRAMING.contains(&it.as_str()))?;
    Some((name, HeaderValue::from_bytes(value.as_bytes()).ok()?))
}
