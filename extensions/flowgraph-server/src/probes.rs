//! `GET /health` and `GET /ready`, which need no token.

use crate::reply::Refusal;
use crate::state::Shared;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use flowgraph::{Value, value};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// A store that takes longer counts as failing.
const PATIENCE: Duration = Duration::from_secs(3);
/// Anyone may ask, and a check is a write. So its verdict serves for so long.
const FRESH: Duration = Duration::from_millis(100);

#[derive(Clone)]
struct Readiness {
    shared: Shared,
    last: Arc<Mutex<Option<Verdict>>>,
}

#[derive(Clone, Copy)]
struct Verdict {
    is_ready: bool,
    at: Instant,
}

pub(crate) fn router(shared: &Shared) -> Router {
    Router::new()
        .route("/health", get(async || Json(value!({"status": "ok"}))))
        .route("/ready", get(ready))
        .with_state(Readiness { shared: shared.clone(), last: Arc::default() })
}

async fn ready(State(readiness): State<Readiness>) -> Result<Json<Value>, Refusal> {
    let refusal = |why| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why);
    if readiness.shared.closing.is_cancelled() {
        Err(refusal("the server is stopping"))
    } else if readiness.is_ready().await {
        Ok(Json(value!({"status": "ready"})))
    } else {
        Err(refusal("runs cannot be stored just now; the server's log says why"))
    }
}

impl Readiness {
    async fn is_ready(&self) -> bool {
        let mut last = self.last.lock().await;
        if let Some(verdict) = last.filter(|verdict| verdict.at.elapsed() < FRESH) {
            return verdict.is_ready;
        }
        let fault = match tokio::time::timeout(PATIENCE, self.shared.flows.check_ready()).await {
            Ok(checked) => checked.err().map(|error| error.to_string()),
            Err(_) => Some(format!("the store has not answered within {PATIENCE:?}")),
        };
        if let Some(fault) = &fault
            && last.is_none_or(|verdict| verdict.is_ready)
        {
            tracing::warn!("the server is not ready: {fault}");
        }
        last.insert(Verdict { is_ready: fault.is_none(), at: Instant::now() }).is_ready
    }
}
