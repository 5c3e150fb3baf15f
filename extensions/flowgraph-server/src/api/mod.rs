//! The routes under `/api`.

#[macro_use]
mod operation;

mod catalog;
mod completions;
mod drafts;
mod flows;
mod openapi;
mod parameters;
mod routes;
mod runs;
mod streams;
mod trials;
mod upkeep;

use crate::access::{Gate, Tokens, authenticate};
use crate::mcp::{self, Origins};
use crate::reply::Refusal;
use crate::state::Shared;
use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get};
use flowgraph_host::FlowsError;
use routes::Api;

pub(crate) fn router(shared: &Shared, tokens: &Tokens, origins: &Origins) -> Router {
    let mut api = Api::default();
    for add in [
        flows::add,
        drafts::add,
        trials::add,
        catalog::add,
        runs::add,
        completions::add,
        upkeep::add,
        streams::add,
    ] {
        api = add(api);
    }
    let gate = Gate { flows: shared.flows.clone(), tokens: tokens.clone() };
    let authenticated = from_fn_with_state(gate, authenticate);
    let belt = mcp::route(tokens)
        .layer(authenticated.clone())
        .layer(from_fn_with_state(origins.clone(), mcp::check_origin));
    api.router
        .route("/api/openapi.json", get(axum::Json(api.document.finish())))
        .route("/api", any(unknown_route))
        .route("/api/", any(unknown_route))
        .route("/api/{*rest}", any(unknown_route))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(authenticated)
        .route("/api/mcp", belt)
        .with_state(shared.clone())
}

async fn unknown_route() -> Refusal {
    FlowsError::NotFound("such route; see /api/openapi.json".into()).into()
}

async fn wrong_method() -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", "This route takes another method.")
}
