//! Posts batches to the collector, on the exporter's own thread.

use super::{OtlpError, setting};
use flowgraph::capability::async_trait;
use flowgraph_connect_net::client::{Addresses, ClientOptions, Network, explain};
use http::{Request, Response};
use opentelemetry_http::{Bytes, HttpClient, HttpError};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Collector {
    client: reqwest::Client,
    timeout: Duration,
    /// An outage is logged once.
    is_failing: AtomicBool,
}

impl Collector {
    pub(super) fn from_env() -> Result<Self, OtlpError> {
        let is_url = |text: &str| reqwest::Url::parse(text).is_ok_and(|url| url.has_host());
        if setting("ENDPOINT").is_some_and(|endpoint| !is_url(&endpoint)) {
            return Err(OtlpError::Settings);
        }
        let mut network = Network::new();
        if let Some(path) = setting("CERTIFICATE") {
            let pem = std::fs::read(path).or(Err(OtlpError::Certificate))?;
            network = network.trust(pem).or(Err(OtlpError::Certificate))?;
        }
        let options = ClientOptions {
            addresses: Addresses::Any,
            network,
            connect_timeout: None,
            // Each batch has a runtime of its own.
            reuses_connections: false,
            decompresses: false,
        };
        let millis = setting("TIMEOUT").and_then(|millis| millis.parse().ok());
        Ok(Self {
            client: options.build().or(Err(OtlpError::Settings))?,
            timeout: Duration::from_millis(millis.unwrap_or(10_000)),
            is_failing: AtomicBool::new(false),
        })
    }

    /// The answer's body is not read. It only counts the spans that were refused.
    fn post(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let mut request =
            reqwest::Request::try_from(request).map_err(reqwest::Error::without_url)?;
        *request.timeout_mut() = Some(self.timeout);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let answer = runtime.block_on(async { self.client.execute(request).await });
        let answer = answer.map_err(reqwest::Error::without_url)?;
        let mut response = Response::new(Bytes::new());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        Ok(response)
    }
}

#[async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let result = self.post(request);
        let fault = match &result {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answers {}", response.status())),
            Err(error) => Some(explain(&**error)),
        };
        let was_failing = self.is_failing.swap(fault.is_some(), Ordering::Relaxed);
        if let Some(fault) = fault.filter(|_| !was_failing) {
            tracing::warn!("spans do not reach the collector: {fault}");
        }
        result
    }
}
