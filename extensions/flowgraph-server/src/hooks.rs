//! `POST /hooks/{flow}`.

use crate::reply::Refusal;
use crate::state::Shared;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use flowgraph::{Value, value};
use flowgraph_host::{Delivery, FlowsError};

/// These belong to the connection, and not to the flow.
const FRAMING: [&str; 6] =
    ["connection", "content-length", "keep-alive", "trailer", "transfer-encoding", "upgrade"];

/// The most headers of a `respond` node that are sent.
const MOST_HEADERS: usize = 100;

pub(crate) fn router(shared: &Shared) -> Router {
    Router::new()
        .route("/hooks/{flow}", post(receive))
        .route("/hooks/{flow}/{trigger}", post(receive))
        .with_state(shared.clone())
}

pub(crate) fn delivery(parts: &Parts, body: Bytes) -> Delivery {
    let mut delivery = Delivery::new(body).query(parts.uri.query().unwrap_or_default());
    for (name, value) in &parts.headers {
        delivery = delivery.header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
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
    let (parts, body) = shared.read(request).await?;
    let mut delivery = delivery(&parts, body).respond_within(shared.respond_within);
    if let Some(trigger) = part("trigger") {
        delivery = delivery.trigger(trigger);
    }
    let done = match shared.flows.deliver(part("flow").unwrap_or_default(), &delivery).await {
        Ok(done) => done,
        Err(FlowsError::RunFailed(run)) => {
            let refusal = Refusal::from(FlowsError::RunFailed(run.clone()));
            return Ok(with_run_id(refusal.into_response(), Some(&run)));
        }
        Err(error) => return Err(error.into()),
    };
    let response = match &done.response {
        Some(answer) => respond(answer),
        None => {
            let receipt = value!({"run_id": done.run, "duplicate": done.is_duplicate});
            (StatusCode::ACCEPTED, axum::Json(receipt)).into_response()
        }
    };
    Ok(with_run_id(response, done.run.as_deref()))
}

fn with_run_id(mut response: Response, run: Option<&str>) -> Response {
    if let Some(run) = run.and_then(|run| HeaderValue::from_str(run).ok()) {
        response.headers_mut().insert("flowgraph-run-id", run);
    }
    response
}

/// A text is sent as it is, and any other body as JSON.
fn respond(answer: &Value) -> Response {
    let status =
        answer["status"].as_u64().and_then(|it| StatusCode::from_u16(it.try_into().ok()?).ok());
    let mut response = match answer["body"].as_str() {
        Some(text) => text.to_owned().into_response(),
        None => axum::Json(&answer["body"]).into_response(),
    };
    *response.status_mut() = status.unwrap_or_default();
    let headers = response.headers_mut();
    // A page that a flow builds from a stranger's data cannot run scripts, unless the flow says so.
    headers
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox allow-forms"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let given = answer["headers"].members().filter(|(_, value)| !value.is_null());
    for (name, value) in given.take(MOST_HEADERS) {
        let value = value.as_str().map_or_else(|| value.to_string(), String::from);
        match (HeaderName::try_from(name.as_str()), HeaderValue::try_from(value)) {
            (Ok(name), Ok(value)) if !FRAMING.contains(&name.as_str()) => {
                drop(headers.insert(name, value))
            }
            _ => tracing::warn!(
                "a header of a `respond` node was left out, since HTTP does not allow it"
            ),
        }
    }
    response
}
