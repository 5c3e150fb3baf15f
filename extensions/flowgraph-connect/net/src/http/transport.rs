//! Sends one hop. Nothing else in this module dials, so nothing goes round the guard.
//!
//! | The URL's host | Goes |
//! |---|---|
//! | has no proxy | directly, to an address that passed |
//! | is an address that passed, or an allowed name | to the proxy, as it is |
//! | is any other name | through a tunnel of the proxy, to an address that passed |

use super::fault::Fault;
use super::guard::Guard;
use super::kept_hosts::KeptHosts;
use super::request::Outgoing;
use super::resolver::{GuardedResolver, Lookup};
use super::tunnel::TunnelClient;
use crate::client::{Addresses, ClientOptions, Network};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, HeaderValue};
use reqwest::{Client, Method, Response};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tower::BoxError;
use url::Url;

#[derive(Debug)]
pub(super) struct Transport {
    settings: Settings,
    kept_hosts: KeptHosts,
    keeping: Clients,
    /// For the hosts that are not kept. Few processes need them, and they take a while to build.
    closing: OnceLock<Option<Clients>>,
}

struct Settings {
    guard: Arc<Guard>,
    lookup: Arc<dyn Lookup>,
    network: Network,
    connect_timeout: Duration,
}

#[derive(Debug)]
struct Clients {
    /// reqwest does not tell a resolver the port, so a port with its own rule has its own client.
    by_port: BTreeMap<u16, Client>,
    other_ports: Client,
    proxied: Option<Proxied>,
}

#[derive(Debug)]
struct Proxied {
    as_written: Client,
    by_address: TunnelClient,
}

impl Settings {
    fn clients(&self, reuses_connections: bool) -> Result<Clients, BoxError> {
        let Self { guard, lookup, network, connect_timeout } = self;
        let resolver =
            |port| GuardedResolver { guard: guard.clone(), lookup: lookup.clone(), port };
        let client = |addresses| {
            let options = ClientOptions {
                addresses,
                network: network.clone(),
                connect_timeout: Some(*connect_timeout),
                reuses_connections,
                decompresses: false,
            };
            options.build()
        };
        let direct = |port| client(Addresses::ResolvedBy(Arc::new(resolver(port))));
        let mut by_port = BTreeMap::new();
        for port in guard.ports().collect::<BTreeSet<_>>() {
            by_port.insert(port, direct(Some(port))?);
        }
        let proxied = match &network.proxy {
            Some(proxy) => Some(Proxied {
                as_written: client(Addresses::Any)?,
                by_address: TunnelClient::new(
                    network,
                    proxy,
                    resolver(None),
                    *connect_timeout,
                    reuses_connections,
                )?,
            }),
            None => None,
        };
        Ok(Clients { by_port, other_ports: direct(None)?, proxied })
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Settings");
        fields.field("guard", &self.guard).field("network", &self.network).finish_non_exhaustive()
    }
}

impl Transport {
    pub(super) fn new(
        guard: Guard,
        lookup: Arc<dyn Lookup>,
        network: Network,
        connect_timeout: Duration,
    ) -> Result<Self, BoxError> {
        let settings = Settings { guard: Arc::new(guard), lookup, network, connect_timeout };
        Ok(Self {
            kept_hosts: KeptHosts::new(crate::slots::idle_connections()),
            keeping: settings.clients(true)?,
            closing: OnceLock::new(),
            settings,
        })
    }

    fn clients_for(&self, url: &Url) -> &Clients {
        if self.kept_hosts.admit(url, Instant::now()) {
            return &self.keeping;
        }
        let closing = self.closing.get_or_init(|| self.settings.clients(false).ok());
        closing.as_ref().unwrap_or(&self.keeping)
    }

    pub(super) async fn send(&self, outgoing: &Outgoing) -> Result<Response, Fault> {
        let Outgoing { method, url, headers, body } = outgoing;
        let Settings { guard, network, .. } = &self.settings;
        // The connector dials an address without asking the resolver.
        guard.check_literal(url).map_err(|refusal| Fault::blocked(url, refusal))?;

        let mut headers = headers.clone();
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let empty = body.as_ref().is_none_or(Vec::is_empty);
        if empty && matches!(*method, Method::POST | Method::PUT | Method::PATCH) {
            // hyper leaves this out, and some servers then answer 411.
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }

        let clients = self.clients_for(url);
        let direct = url.port_or_known_default().and_then(|port| clients.by_port.get(&port));
        let direct = direct.unwrap_or(&clients.other_ports);
        let request = direct.request(method.clone(), url.clone()).headers(headers);
        let request = request.body(body.clone().unwrap_or_default()).build();
        let request = request.map_err(|error| Fault::transport(url, error))?;
        match clients.proxied.as_ref().filter(|_| network.proxy_for(url).is_some()) {
            None => direct.execute(request).await.map_err(|error| Fault::transport(url, error)),
            Some(Proxied { as_written, .. }) if guard.needs_no_lookup(url) => {
                as_written.execute(request).await.map_err(|error| Fault::proxied(url, error))
            }
            Some(Proxied { by_address, .. }) => {
                by_address.send(request).await.map_err(|error| Fault::tunnelled(url, &*error))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::allowed::Allowed;
    use crate::http::resolver::tests::stub;
    use flowgraph::capability::HttpRequest;
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;

    /// The code of a request by name to a server that hangs up, and so is `request_interrupted`.
    async fn code(allowed: impl Fn(u16) -> String) -> &'static str {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move { drop(listener.accept().await) });
        let guard = Guard::new(vec![Allowed::parse(&allowed(port)).unwrap()]);
        let lookup = stub(&[[127, 0, 0, 1]]);
        let transport = Transport::new(guard, lookup, Network::new(), Duration::MAX).unwrap();
        let request = HttpRequest::new("GET", format!("http://localhost:{port}/"));
        transport.send(&Outgoing::new(&request, "key").unwrap()).await.unwrap_err().code()
    }

    #[tokio::test]
    async fn a_name_is_judged_with_its_port() {
        assert_eq!(code(|port| format!("localhost:{port}")).await, "request_interrupted");
        assert_eq!(code(|_| "127.0.0.1".into()).await, "request_interrupted");
        assert_eq!(code(|port| format!("localhost:{}", port - 1)).await, "blocked_address");
        assert_eq!(code(|port| format!("other.test:{port}")).await, "blocked_address");
    }

    #[tokio::test]
    async fn a_proxy_is_asked_only_for_an_address_that_passed() {
        // It reads one request, and connects to nothing.
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = proxy.local_addr().unwrap();
        let asked = tokio::spawn(async move {
            let stream = BufReader::new(proxy.accept().await.unwrap().0);
            stream.lines().next_line().await.unwrap().unwrap()
        });
        let network = Network::new().proxy(address.to_string()).unwrap().proxy_loopback(true);
        let guard = Guard::new(vec![Allowed::parse("127.0.0.1").unwrap()]);
        let lookup = stub(&[[127, 0, 0, 1], [127, 0, 0, 2]]);
        let transport = Transport::new(guard, lookup, network, Duration::MAX).unwrap();
        let request = HttpRequest::new("GET", format!("https://rebinding.test:{}", address.port()));
        let outgoing = Outgoing::new(&request, "key").unwrap();

        assert_eq!(transport.send(&outgoing).await.unwrap_err().code(), "connect_failed");
        assert_eq!(asked.await.unwrap(), format!("CONNECT {address} HTTP/1.1"));
        assert_eq!(transport.send(&outgoing).await.unwrap_err().code(), "blocked_address");
    }
}
