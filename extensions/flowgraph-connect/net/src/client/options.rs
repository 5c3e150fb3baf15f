//! The one place that builds an HTTP client.

use reqwest::Client;
use reqwest::dns::Resolve;
use std::sync::Arc;
use std::time::Duration;

/// Where a client may connect.
pub enum Addresses {
    /// Anywhere, private addresses too. It is for URLs that the host chose, and never a flow.
    Any,
    /// For a name, to the addresses that this resolver gives. A URL whose host is an address does
    /// not reach a resolver, so the caller must judge it first.
    ResolvedBy(Arc<dyn Resolve>),
}

/// All in which the connectors' clients differ. There is no default, so that each states its own.
///
/// No client uses a proxy, follows a redirect or sends a request again.
pub struct ClientOptions {
    /// Where it may connect.
    pub addresses: Addresses,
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
        let mut client = Client::builder()
            // A proxy would see credentials, and look names up out of a resolver's sight.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .user_agent(concat!("flowgraph/", env!("CARGO_PKG_VERSION")));
        if let Addresses::ResolvedBy(resolver) = self.addresses {
            client = client.dns_resolver(resolver);
        }
        if let Some(timeout) = self.connect_timeout {
            client = client.connect_timeout(timeout);
        }
        if !self.reuses_connections {
            client = client.pool_max_idle_per_host(0);
        }
        if !self.decompresses {
            // Another crate in the build may turn on these features of reqwest.
            client = client.no_gzip().no_brotli().no_deflate().no_zstd();
        }
        client.build()
    }
}
