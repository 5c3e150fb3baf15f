//! One call, from the flow's request to its response.

use super::fault::Fault;
use super::request::Outgoing;
use super::transport::Transport;
use super::{HttpClientBuilder, redirect, response};
use flowgraph::Failure;
use flowgraph::capability::{CallContext, Http, HttpRequest, HttpResponse, async_trait};
use reqwest::header::LOCATION;
use std::sync::Arc;
use std::time::Duration;

/// Sends requests to public addresses, and to the hosts that its builder allows.
///
/// Calls must run on a Tokio runtime with I/O and time enabled. Clones share their connections.
#[derive(Clone, Debug)]
pub struct HttpClient {
    transport: Arc<Transport>,
    max_response_size: usize,
    timeout: Duration,
}

impl HttpClient {
    /// Starts from the defaults: public addresses only, 16 MiB and 60 seconds.
    pub fn builder() -> HttpClientBuilder {
        HttpClientBuilder::default()
    }

    pub(super) fn new(transport: Transport, max_response_size: usize, timeout: Duration) -> Self {
        Self { transport: Arc::new(transport), max_response_size, timeout }
    }

    /// Sets `answered` once a server has had the request, whatever becomes of later hops.
    async fn exchange(
        &self,
        mut outgoing: Outgoing,
        answered: &mut bool,
    ) -> Result<HttpResponse, Fault> {
        for _ in 0..=redirect::LIMIT {
            let reply = self.transport.send(&outgoing).await?;
            *answered = true;
            match reply.headers().get(LOCATION) {
                Some(location) if redirect::is_followed(reply.status()) => {
                    outgoing = redirect::follow(outgoing, reply.status(), location.as_bytes())?;
                }
                _ => return response::read(reply, self.max_response_size).await,
            }
        }
        Err(Fault::TooManyRedirects)
    }
}

#[async_trait]
impl Http for HttpClient {
    async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure> {
        let mut answered = false;
        let outcome = async {
            let outgoing = Outgoing::new(&request, context.idempotency_key())?;
            tokio::runtime::Handle::try_current().map_err(|_| Fault::NoRuntime)?;
            let exchange = self.exchange(outgoing, &mut answered);
            let timed = tokio::time::timeout(self.timeout, exchange).await;
            timed.map_err(|_| Fault::Timeout(self.timeout))?
        };
        outcome.await.map_err(|fault| fault.into_failure(answered, context.is_repeatable()))
    }
}
