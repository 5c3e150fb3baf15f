//! What all routes work with.

use crate::bodies::{Bodies, too_large};
use crate::reply::Refusal;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header, request::Parts};
use flowgraph_host::Flows;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const DEFAULT_MAX_BODY: usize = 2 << 20;

#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) flows: Flows,
    /// `None` if the host has set none.
    pub(crate) max_body: Option<usize>,
    pub(crate) bodies: Bodies,
    pub(crate) respond_within: Duration,
    /// For the headers of a request, for its body, and for each part of its reply.
    pub(crate) request_timeout: Duration,
    /// Cancelled when the server shuts down.
    pub(crate) closing: CancellationToken,
}

impl Shared {
    pub(crate) fn max_body(&self) -> usize {
        self.max_body.unwrap_or(DEFAULT_MAX_BODY)
    }

    /// Reads a request's body, within the limits of size and time.
    pub(crate) async fn read(&self, request: Request) -> Result<(Parts, Bytes), Refusal> {
        let (parts, body) = request.into_parts();
        let bytes = self.read_body(&parts, body, self.max_body()).await?;
        Ok((parts, bytes))
    }

    pub(crate) async fn read_body(
        &self,
        parts: &Parts,
        body: Body,
        most: usize,
    ) -> Result<Bytes, Refusal> {
        let declared = parts.headers.get(header::CONTENT_LENGTH);
        let length = declared.and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if length.is_some_and(|length| length > most) {
            return Err(too_large(most));
        }
        let Ok(bytes) =
            tokio::time::timeout(self.request_timeout, self.bodies.read(body, most)).await
        else {
            let message = format!("the body must arrive within {:?}", self.request_timeout);
            return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "timeout", message));
        };
        bytes
    }
}
