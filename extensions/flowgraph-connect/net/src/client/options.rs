//! The one place that builds a client of reqwest.

use super::Network;
use reqwest::dns::Resolve;
use reqwest::header::HeaderValue;
use reqwest::{Certificate, Client, Proxy};
use std::sync::Arc;
use std::time::Duration;

pub(crate) const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("flowgraph/", env!("CARGO_PKG_VERSION")));

/// A connection that has been idle for so long is closed within as long again.
pub(crate) const IDLE_FOR: Duration = Duration::from_secs(90);

/// Where a client may connect.
pub enum Addresses {
    /// Anywhere, private addresses too, and through the network's proxy. It is for hosts that the
    /// host chose or that have been judged.
    Any,
    /// For a name, to the addresses that this resolver gives. A URL whose host is an address does
    /// not reach a resolver, so the caller must judge it first. No proxy is used, since it would
    /// look names up out of the resolver's sight.
    ResolvedBy(Arc<dyn Resolve>),
}

/// All in which the connectors' clients differ. There is no default, so that each states its own.
///
/// No client reads proxy variables, follows a redirect or sends a request again.
pub struct ClientOptions {
    /// Where it may connect.
    pub addresses: Addresses,
    /// The proxy and the certificate authorities.
    pub network: Network,
    /// The time to look up a name, connect and agree on TLS, if that has a limit of its own.
    pub connect_timeout: Option<Duration>,
    /// Whether a connection stays open for the next request.
    pub reuses_connections: bool,
    /// Whether it takes compressed responses, as far as the build has reqwest's features for them.
    pub decompresses: bool,
}

impl ClientOptions {
    /// Builds the client. It fails if TLS cannot be set up.
    pub fn build(self) -> reqwest::Result<Client> {
        let authorities = self.network.authorities.iter().map(|der| Certificate::from_der(der));
        let mut client = Client::builder()
            .tls_certs_merge(authorities.collect::<Result<Vec<_>, _>>()?)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .user_agent(USER_AGENT);
        match self.addresses {
            Addresses::ResolvedBy(resolver) => client = client.dns_resolver(resolver),
            Addresses::Any if self.network.proxy.is_some() => {
                client = client.proxy(proxy(self.network));
            }
            Addresses::Any => {}
        }
        if let Some(timeout) = self.connect_timeout {
            client = client.connect_timeout(timeout);
        }
        let idle = if self.reuses_connections { crate::slots::idle_connections() } else { 0 };
        client = client.pool_max_idle_per_host(idle).pool_idle_timeout(IDLE_FOR);
        if !self.decompresses {
            // Another crate in the build may turn on these features of reqwest.
            client = client.no_gzip().no_brotli().no_deflate().no_zstd();
        }
        client.build()
    }
}

fn proxy(network: Network) -> Proxy {
    let authorization = network.proxy.as_ref().and_then(|proxy| proxy.authorization.clone());
    let proxy = Proxy::custom(move |url| network.proxy_for(url).map(|proxy| proxy.url.clone()));
    match authorization {
        Some(authorization) => proxy.custom_http_auth(authorization),
        None => proxy,
    }
}
