//! A shop and a helpdesk on loopback.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use flowgraph::capability::{CallContext, Http, HttpRequest, HttpResponse, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_connect::http::{BuildError, HttpClient};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::sync::Mutex;

/// The replies that the helpdesk has received, by idempotency key.
pub(crate) type Inbox = Arc<Mutex<BTreeMap<String, Value>>>;

pub(crate) struct Services {
    shop: SocketAddr,
    helpdesk: SocketAddr,
    pub(crate) inbox: Inbox,
}

/// A run keeps its inputs, and the ports differ on each start. So the flow is given these names,
/// and the host's client knows where they are today.
pub(crate) const SHOP: &str = "http://shop.example";
pub(crate) const HELPDESK: &str = "http://helpdesk.example";

pub(crate) struct Client {
    http: HttpClient,
    addresses: [(&'static str, SocketAddr); 2],
}

#[async_trait]
impl Http for Client {
    async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure> {
        let local = |(name, address): &(&str, _)| {
            Some(format!("http://{address}{}", request.url().strip_prefix(name)?))
        };
        let url = self.addresses.iter().find_map(local).ok_or_else(|| {
            Failure::new("unknown_host", "only the shop and the helpdesk can be reached")
        })?;
        self.http.send(request.with("url", url), context).await
    }
}

impl Services {
    pub(crate) fn client(&self) -> Result<Client, BuildError> {
        let http = HttpClient::builder()
            .allow_host(self.shop.to_string())
            .allow_host(self.helpdesk.to_string());
        Ok(Client {
            http: http.build()?,
            addresses: [(SHOP, self.shop), (HELPDESK, self.helpdesk)],
        })
    }
}

pub(crate) async fn start() -> std::io::Result<Services> {
    let inbox = Inbox::default();
    let shop = Router::new().route("/orders/{id}", get(order));
    let helpdesk =
        Router::new().route("/tickets/{id}/replies", post(reply)).with_state(inbox.clone());
    Ok(Services { shop: serve(shop).await?, helpdesk: serve(helpdesk).await?, inbox })
}

pub(crate) async fn serve(router: Router) -> std::io::Result<SocketAddr> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(address)
}

async fn order(Path(id): Path<String>) -> Result<Json<Value>, StatusCode> {
    match id.as_str() {
        "A-1042" => Ok(Json(value!({"id": id, "status": "in transit", "arrives": "Thursday"}))),
        "A-2077" => Ok(Json(value!({"id": id, "status": "being packed", "arrives": "Monday"}))),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

async fn reply(
    State(inbox): State<Inbox>,
    Path(ticket): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Result<StatusCode, StatusCode> {
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok());
    let reply = value!({"ticket": ticket, "category": body["category"], "text": body["text"]});
    inbox.lock().await.entry(key.ok_or(StatusCode::BAD_REQUEST)?.into()).or_insert(reply);
    Ok(StatusCode::CREATED)
}
