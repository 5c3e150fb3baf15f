//! The belt over streamable HTTP.

use super::handler::Handler;
use crate::access::{Caller, Tokens};
use crate::reply::Refusal;
use crate::state::Shared;
use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use std::sync::{Arc, OnceLock};

type Service = StreamableHttpService<Handler, LocalSessionManager>;

/// Each token has its own sessions, from its first request on.
pub(crate) fn route(tokens: &Tokens) -> MethodRouter<Shared> {
    let services: Arc<[OnceLock<Service>]> = tokens.accesses().map(|_| OnceLock::new()).collect();
    any(
        async move |State(shared): State<Shared>,
                    Extension(caller): Extension<Caller>,
                    request: Request| {
            let service = services[caller.token].get_or_init(|| service(&shared, &caller));
            let (parts, body) = shared.read(request).await?;
            let request = Request::from_parts(parts, Body::from(body));
            Ok::<_, Refusal>(service.handle(request).await.into_response())
        },
    )
}

fn service(shared: &Shared, caller: &Caller) -> Service {
    let mut handler = Handler::new(caller.access.belt(&caller.flows));
    handler.elicits = caller.access.is_person();
    if let Some(name) = caller.access.owner() {
        handler.person = name.into();
    }
    // Behind a proxy the host can be any. A page that has rebound its name is known by its origin.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(shared.max_body())
        .with_cancellation_token(shared.closing.child_token());
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}
