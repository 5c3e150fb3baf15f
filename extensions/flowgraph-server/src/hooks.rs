//! `POST /hooks/{flow}`.

use crate::Server;
use crate::reply::Refusal;
use axum::body::Bytes;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use flowgraph::{Value, value};
use flowgraph_host::{Delivery, FlowsError};

/// These belong to the connection, and not to the flow.
const FRAMING: [&str; 6] =
    ["connection", "content-length", "keep-alive", "trailer", "transfer-encoding", "upgrade"];

pub(crate) fn delivery(parts: &Parts, body: Bytes) -> Delivery {
    let add = |all: Delivery, (name, value): (&HeaderName, &HeaderValue)| {
        all.header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))
    };
    parts.headers.iter().fold(Delivery::new(body), add).query(parts.uri.query().unwrap_or_default())
}

pub(crate) async fn receive(
    State(server): State<Server>,
    path: RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let part =
        |name: &str| path.iter().filter(|(key, _)| *key == name).map(|(_, value)| value).last();
    let (parts, body) = server.read(request).await?;
    let delivery = part("trigger").into_iter().fold(delivery(&parts, body), Delivery::trigger);
    let delivery = delivery.respond_within(server.respond_within);
    let done = match server.flows.deliver(part("flow").unwrap_or_default(), &delivery).await {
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
    for (name, value) in answer["headers"].members().filter(|(_, value)| !value.is_null()).take(100)
    {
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
