//! The belt over streamable HTTP.

use super::McpServer;
use super::handler::Handler;
use crate::access::Caller;
use crate::{Access, Server};
use axum::Extension;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use std::sync::Arc;

/// Each token has its own sessions and its own belt.
pub(crate) fn route(server: &Server) -> MethodRouter<Server> {
    let service = |access: &Access| {
        let mut mcp =
            McpServer::new(access.belt(&server.flows)).with_elicitation(access.is_person());
        if let Some(name) = access.owner() {
            mcp.person = name.into();
        }
        // The token keeps out a page that has rebound its name to this address.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
        let config = config
            .with_max_request_body_bytes(server.max_body)
            .with_cancellation_token(server.closing.child_token());
        StreamableHttpService::new(
            move || Ok(Handler(mcp.clone())),
            Arc::new(LocalSessionManager::default()),
            config,
        )
    };
    let services: Arc<[_]> = server.tokens.iter().map(|(_, access)| service(access)).collect();
    any(async move |Extension(caller): Extension<Caller>, request: Request| {
        services[caller.token].handle(request).await.into_response()
    })
}
