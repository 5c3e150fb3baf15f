//! Accepting connections, and the bounds on them.

mod open_files;
mod write_timeout;

pub use open_files::raise_open_files_limit;

use crate::reply::Refusal;
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use write_timeout::WriteTimeout;

const MOST_CONNECTIONS: u32 = 1 << 20;

/// Serves `routes` until `closing` is cancelled and the requests under way have their replies.
///
/// A client has `timeout` to send a request's headers, and to take each part of a reply.
pub(crate) async fn serve(
    mut listener: TcpListener,
    routes: Router,
    timeout: Duration,
    closing: CancellationToken,
) {
    // The other half is for the store and for the calls of runs.
    let most = (raise_open_files_limit() / 2).clamp(1, MOST_CONNECTIONS.into()) as u32;
    let places = Arc::new(Semaphore::new(most as usize));
    let routes = spare_places(routes, places.clone());
    let mut accept = async || {
        let place = places.clone().acquire_owned().await;
        (place, Listener::accept(&mut listener).await.0)
    };
    while let Some((place, stream)) = closing.run_until_cancelled(accept()).await {
        let served = serve_one(stream, routes.clone(), timeout, closing.clone());
        tokio::spawn(async move {
            served.await;
            drop(place);
        });
    }
    drop(listener);
    drop(places.acquire_many(most).await);
}

/// While places are scarce no connection is kept alive and no stream begins, so that the clients
/// that wait get their turn, and probes among them.
fn spare_places(routes: Router, places: Arc<Semaphore>) -> Router {
    let scarce = places.available_permits() / 4;
    routes.layer(from_fn(move |request: Request, next: Next| {
        let places = places.clone();
        async move {
            let only_reads = request.method() == Method::GET;
            let mut response = next.run(request).await;
            if places.available_permits() > scarce {
                return response;
            }
            let media = response.headers().get(header::CONTENT_TYPE);
            if only_reads && media.is_some_and(|media| media == "text/event-stream") {
                let message = "too many connections are open for another stream; try again shortly";
                response =
                    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "busy", message).into_response();
            }
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            response
        }
    }))
}

/// A connection that fails concerns only its client.
async fn serve_one(
    stream: TcpStream,
    routes: Router,
    timeout: Duration,
    closing: CancellationToken,
) {
    stream.set_nodelay(true).unwrap_or_default();
    let stream = TokioIo::new(WriteTimeout::new(stream, timeout));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .serve_connection(stream, TowerToHyperService::new(routes));
    let mut connection = pin!(connection);
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.unwrap_or_default();
    }
}
