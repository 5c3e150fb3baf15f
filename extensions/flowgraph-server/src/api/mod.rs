//! The routes under `/api`.

#[macro_use]
mod operation;

mod catalog;
mod drafts;
mod flows;
mod openapi;
mod runs;
mod streams;
mod trials;

pub(crate) use drafts::DraftView;
pub(crate) use flows::FlowView;

use crate::Server;
use crate::reply::Refusal;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{any, get};
use flowgraph::{Object, Value};
use flowgraph_host::{FlowsError, Source};
use operation::Api;

/// A JSON object, for schemas.
type AnyObject = std::collections::BTreeMap<String, Value>;

pub(crate) fn router(server: &Server) -> Router<Server> {
    let all = [flows::add, drafts::add, trials::add, catalog::add, runs::add, streams::add];
    let Api { router, document } = all.into_iter().fold(Api::default(), |api, add| add(api));
    let unknown =
        async || Refusal::from(FlowsError::NotFound("such route; see /api/openapi.json".into()));
    router
        .route("/api/openapi.json", get(axum::Json(document.finish())))
        .route("/api/mcp", crate::mcp::route(server))
        .route("/api", any(unknown))
        .route("/api/", any(unknown))
        .route("/api/{*rest}", any(unknown))
        .method_not_allowed_fallback(async || {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "wrong_method",
                "This route takes another method.",
            )
        })
        .route_layer(axum::middleware::from_fn_with_state(
            server.clone(),
            crate::access::authenticate,
        ))
}

fn source(
    flow: Option<String>,
    draft: Option<String>,
    graph: Option<Object>,
) -> Result<Source, Refusal> {
    match (flow, draft, graph) {
        (Some(id), None, None) => Ok(Source::Flow(id.into())),
        (None, Some(id), None) => Ok(Source::Draft(id.into())),
        (None, None, Some(graph)) => Ok(Source::Graph(graph.into())),
        _ => Err(Refusal::invalid("Exactly one of `flow_id`, `draft_id` and `graph` is required.")),
    }
}
