//! The tools, models and routes that the recorded flows call, on one loopback port. It knows only
//! the calls that the release made from the same point on, and gives the replies that those got.

use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flowgraph::{Value, value};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

#[derive(Clone, Deserialize)]
pub(super) struct Exchange {
    pub(super) call: Value,
    status: u16,
    reply: Value,
}

#[derive(Clone)]
pub(super) struct Service {
    pub(super) url: String,
    tools: Value,
    known: Arc<Mutex<Vec<Exchange>>>,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Service {
    pub(super) async fn start(tools: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = Self { url, tools, known: Arc::default(), received: Arc::default() };
        let router = axum::Router::new()
            .route("/mcp", axum::routing::post(mcp))
            .route("/v1/chat/completions", axum::routing::post(model))
            .fallback(route)
            .with_state(service.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        service
    }

    pub(super) fn learn(&self, exchanges: &[Exchange]) {
        self.known.lock().unwrap().extend_from_slice(exchanges);
    }

    /// The calls since this was last asked.
    pub(super) fn take_calls(&self) -> Vec<Value> {
        std::mem::take(&mut self.received.lock().unwrap())
    }

    fn reply(&self, call: Value) -> (StatusCode, Value) {
        self.received.lock().unwrap().push(call.clone());
        let mut known = self.known.lock().unwrap();
        let Some(index) = known.iter().position(|exchange| exchange.call == call) else {
            eprintln!("the release did not make this call: {call}");
            return (StatusCode::BAD_REQUEST, value!({}));
        };
        let exchange = known.remove(index);
        (StatusCode::from_u16(exchange.status).unwrap(), exchange.reply)
    }
}

async fn mcp(State(service): State<Service>, body: String) -> Response {
    let request: Value = body.parse().unwrap();
    let params = &request["params"];
    let (status, result) = match request["method"].as_str().unwrap() {
        "initialize" => {
            let result = value!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shop", "version": "1"},
            });
            (StatusCode::OK, result)
        }
        "tools/list" => (StatusCode::OK, value!({"tools": service.tools})),
        "tools/call" => {
            service.reply(value!({"tool": params["name"], "args": params["arguments"]}))
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = value!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    (status, axum::Json(reply)).into_response()
}

/// The engine's own wording may change. So a call is known by its model, its turn, and the words
/// `mark_...` that flows, tools and people have put into the conversation.
async fn model(State(service): State<Service>, body: String) -> Response {
    let request: Value = body.parse().unwrap();
    let messages = &request["messages"];
    let turn = messages.elements().iter().filter(|it| it["role"] == "assistant").count();
    let marks: BTreeSet<String> = messages
        .to_string()
        .split("mark_")
        .skip(1)
        .map(|rest| rest.chars().take_while(char::is_ascii_lowercase).collect())
        .collect();
    let call = value!({"model": request["model"], "turn": turn, "marks": marks});
    let (status, chunk) = service.reply(call);
    let events = format!("data: {chunk}\n\ndata: [DONE]\n\n");
    (status, [("content-type", "text/event-stream")], events).into_response()
}

async fn route(State(service): State<Service>, method: Method, uri: Uri, body: String) -> Response {
    let body: Value = if body.is_empty() { Value::Null } else { body.parse().unwrap() };
    let call = value!({"method": method.as_str(), "path": uri.to_string(), "body": body});
    let (status, reply) = service.reply(call);
    (status, axum::Json(reply)).into_response()
}
