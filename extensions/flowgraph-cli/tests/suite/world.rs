//! A model, a shop, a helpdesk and Slack, on one loopback port.

use axum::extract::{Request, State};
use axum::response::IntoResponse;
use flowgraph::{Value, value};
use std::sync::{Arc, Mutex};
use tokio::sync::Semaphore;

pub(crate) const REPLY: &str = "It arrives on <!channel> *Thursday* & no later.";
/// To this prompt the model first asks a person.
pub(crate) const QUESTION: &str = "Ask for a colour";

#[derive(Clone)]
pub(crate) struct World {
    pub(crate) host: String,
    received: Arc<Mutex<Vec<(String, Value)>>>,
    /// A request to this path gets no answer until [`Self::release`].
    held: &'static str,
    gate: Arc<Semaphore>,
}

impl World {
    pub(crate) async fn start(held: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let world = Self { host, received: Arc::default(), held, gate: Semaphore::new(0).into() };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(answer).with_state(world.clone()))
                .into_future(),
        );
        world
    }

    pub(crate) fn release(&self) {
        self.gate.close();
    }

    pub(crate) fn received(&self, path: &str) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .filter(|it| it.0 == path)
            .map(|it| it.1.clone())
            .collect()
    }
}

async fn answer(State(world): State<World>, request: Request) -> axum::response::Response {
    let path = request.uri().path().to_owned();
    let body =
        String::from_utf8(axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap().into())
            .unwrap();
    world.received.lock().unwrap().push((path.clone(), body.parse().unwrap_or_default()));
    if path == world.held {
        drop(world.gate.acquire().await);
    }
    if !path.ends_with("/completions") {
        return axum::Json(value!({"ok": true, "channel": "C1", "ts": "1.5"})).into_response();
    }
    let text = if body.contains("Classify") {
        value!({"category": "shipping", "order": "A-1042"})
    } else {
        value!({"text": REPLY})
    };
    let (delta, reason) = if body.contains(QUESTION) && !body.contains("tool_call_id") {
        let arguments = value!({"question": "Which?", "options": ["Red", "Blue"]}).to_string();
        let function = value!({"name": "ask_user", "arguments": arguments});
        let call = value!({"index": 0, "id": "1", "type": "function", "function": function});
        (value!({"tool_calls": [call]}), "tool_calls")
    } else {
        (value!({"content": text.to_string()}), "stop")
    };
    let chunk = value!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
    ([("content-type", "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n"))
        .into_response()
}
