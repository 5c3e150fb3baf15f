//! Accepting connections, and the bounds on them.

mod open_files;
mod write_timeout;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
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
    let most = (open_files::raise_limit() / 2).clamp(1, MOST_CONNECTIONS.into()) as u32;
    let places = Arc::new(Semaphore::new(most as usize));
    let routes = close_when_full(routes, places.clone());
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

/// While places are scarce no connection is kept alive, so that those that wait get their turn.
fn close_when_full(routes: Router, places: Arc<Semaphore>) -> Router {
    let scarce = places.available_permits() / 2;
    routes.layer(axum::middleware::map_response(move |mut response: Response| {
        if places.available_permits() <= scarce {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        std::future::ready(response)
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
