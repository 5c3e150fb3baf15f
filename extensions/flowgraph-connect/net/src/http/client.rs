//! One call, from the flow's request to its response.

use super::allowed::Allowed;
use super::credentials::Credentials;
use super::fault::Fault;
use super::request::Outgoing;
use super::transport::Transport;
use super::{HttpClientBuilder, redirect, response};
use crate::secrets::Scrubber;
use crate::slots;
use flowgraph::capability::{
    CallContext, Connection, Http, HttpRequest, HttpResponse, SlotWait, async_trait,
};
use flowgraph::messages::listing;
use flowgraph::{Failure, Text};
use reqwest::header::LOCATION;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use url::{Origin, Url};

/// Sends requests to public addresses, and to the hosts that its builder allows.
///
/// Calls must run on a Tokio runtime with I/O and time enabled. Clones share their sockets.
#[derive(Clone, Debug)]
pub struct HttpClient {
    pub(super) transport: Arc<Transport>,
    pub(super) connections: Arc<BTreeMap<String, Credentials>>,
    pub(super) allowed: Arc<[Allowed]>,
    /// If set, it reaches only these origins, the allowed hosts and those of its connections.
    pub(super) named_only: Option<Arc<[Origin]>>,
    /// Has the secrets of all connections.
    pub(super) scrubber: Scrubber,
    pub(super) max_response_size: usize,
    pub(super) timeout: Duration,
}

/// How far a request has got, whatever becomes of later hops.
#[derive(Default)]
struct Progress {
    /// A server has had it.
    answered: bool,
    /// A server has carried the write out, and has sent the client on to a GET.
    became_get: bool,
}

impl HttpClient {
    /// Starts from the defaults: public addresses only, 16 MiB and 60 seconds.
    pub fn builder() -> HttpClientBuilder {
        HttpClientBuilder::default()
    }

    fn credentials(&self, name: &str, outgoing: &Outgoing) -> Result<&Credentials, Fault> {
        let credentials = self.connections.get(name).ok_or_else(|| Fault::UnknownConnection {
            name: name.into(),
            known: listing(self.connections.keys()),
        })?;
        credentials.admit(outgoing).map(|()| credentials)
    }

    fn check_named(&self, url: &Url) -> Result<(), Fault> {
        let Some(origins) = &self.named_only else { return Ok(()) };
        let is_named = origins.contains(&url.origin())
            || self.allowed.iter().any(|host| host.is_named_by(url))
            || self.connections.values().any(|connection| connection.covers(url));
        if is_named { Ok(()) } else { Err(Fault::not_named(url)) }
    }

    async fn exchange(
        &self,
        request: &HttpRequest,
        key: &str,
        progress: &mut Progress,
    ) -> Result<HttpResponse, Fault> {
        let mut outgoing = Outgoing::new(request, key)?;
        let mut credentials =
            request.connection().map(|name| self.credentials(name, &outgoing)).transpose()?;
        for _ in 0..=redirect::LIMIT {
            self.check_named(&outgoing.url)?;
            let signed = credentials.map(|credentials| credentials.sign(&outgoing));
            let reply = self.transport.send(signed.as_ref().unwrap_or(&outgoing)).await?;
            progress.answered = true;
            match reply.headers().get(LOCATION) {
                Some(location) if redirect::is_followed(reply.status()) => {
                    let method = outgoing.method.clone();
                    outgoing = redirect::follow(outgoing, reply.status(), location.as_bytes())?;
                    progress.became_get |= outgoing.method != method;
                    credentials = credentials.map_or(Ok(None), |own| own.follow(&outgoing.url))?;
                }
                _ => return response::read(reply, self.max_response_size).await,
            }
        }
        Err(Fault::TooManyRedirects)
    }

    async fn timed(
        &self,
        exchange: impl Future<Output = Result<HttpResponse, Fault>>,
    ) -> Result<HttpResponse, Fault> {
        tokio::runtime::Handle::try_current().map_err(|_| Fault::NoRuntime)?;
        let timed = tokio::time::timeout(self.timeout, exchange).await;
        timed.map_err(|_| Fault::Timeout(self.timeout))?
    }

    /// Sends one hop, with no idempotency key. The caller scrubs.
    pub(super) async fn send_once(
        &self,
        request: &HttpRequest,
        repeatable: bool,
    ) -> Result<HttpResponse, Failure> {
        let exchange = async {
            let reply = self.transport.send(&Outgoing::new(request, "")?).await?;
            response::read(reply, self.max_response_size).await
        };
        self.timed(exchange).await.map_err(|fault| fault.into_failure(false, repeatable))
    }
}

#[async_trait]
impl Http for HttpClient {
    async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure> {
        let _slot = slots::hold(context, || self.slot(&request)).await;
        let mut progress = Progress::default();
        let exchange = self.exchange(&request, context.idempotency_key(), &mut progress);
        let is_repeatable = context.is_repeatable();
        let response = match self.timed(exchange).await {
            Ok(response) => HttpResponse::from(self.scrubber.members(response.as_object())),
            Err(fault) => {
                let failure = fault.into_failure(progress.answered, is_repeatable);
                return Err(self.scrubber.failure(failure));
            }
        };
        // The engine would take this status for the write's own, and might send the write again.
        let status = response.status();
        if progress.became_get && !is_repeatable && !(200..300).contains(&status) {
            let message = format!("the write was redirected, and then the status was {status}");
            return Err(Failure::new("http_status", message).with_details(response).doubtful(true));
        }
        Ok(response)
    }

    fn slot(&self, request: &HttpRequest) -> Option<SlotWait> {
        // A request whose URL is not valid opens nothing.
        let url = Url::parse(request.url()).ok()?;
        Some(slots::socket(&url.origin().ascii_serialization()))
    }

    fn connections(&self) -> Vec<Connection> {
        self.connections.keys().map(|name| Connection::new(name).with_toolkit("http")).collect()
    }

    fn named_hosts_only(&self, origins: &[Text]) -> Option<Arc<dyn Http>> {
        let urls = origins.iter().filter_map(|origin| Url::parse(origin).ok());
        let named_only = Some(urls.map(|url| url.origin()).collect());
        Some(Arc::new(Self { named_only, ..self.clone() }))
    }
}
