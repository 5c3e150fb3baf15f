//! Reaches a name through a proxy, and leaves the proxy nothing to look up: the name is resolved
//! and judged here, and the proxy is asked to `CONNECT` to an address that passed. TLS and `Host`
//! still have the name. reqwest cannot do this, since it always gives a proxy the name.

use super::resolver::GuardedResolver;
use crate::client::bypass::is_this_machine;
use crate::client::network::Proxy;
use crate::client::{IDLE_FOR, Network, USER_AGENT};
use http::{Uri, header};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{HttpConnector, proxy};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use reqwest::{Body, Request, Response, ResponseBuilderExt};
use rustls::ClientConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls_platform_verifier::Verifier;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpStream;
use tower::timeout::Timeout;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

/// To a proxy, which may itself speak TLS.
type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<Stream>, BoxError>;

#[derive(Debug)]
pub(super) struct TunnelClient(Client<Connector, Body>);

impl TunnelClient {
    pub(super) fn new(
        network: &Network,
        proxy: &Proxy,
        resolver: GuardedResolver,
        connect_timeout: Duration,
        reuses_connections: bool,
    ) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let mut tls = tls(network)?;
        let direct = HttpsConnector::from((tcp, tls.clone()));
        let mut tunnel = proxy::Tunnel::new(proxy.url.as_str().parse()?, direct.clone())
            .with_headers([(header::USER_AGENT, USER_AGENT)].into_iter().collect());
        if let Some(authorization) = &proxy.authorization {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        let dialer =
            Dialer { resolver, tunnel, direct, proxies_loopback: network.proxies_loopback };

        tls.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
        let dial = service_fn(move |target| dialer.clone().dial(target));
        let connector =
            Connector::new(Timeout::new(HttpsConnector::from((dial, tls)), connect_timeout));
        let mut client = Client::builder(TokioExecutor::new());
        let idle = if reuses_connections { crate::slots::idle_connections() } else { 0 };
        client.pool_max_idle_per_host(idle).pool_idle_timeout(IDLE_FOR);
        Ok(Self(client.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).build(connector)))
    }

    /// The error is reqwest's if the request is not valid, and else hyper's.
    pub(super) async fn send(&self, request: Request) -> Result<Response, BoxError> {
        let url = request.url().clone();
        let mut request = http::Request::<Body>::try_from(request)?;
        // What reqwest's own client adds.
        let headers = request.headers_mut();
        headers.entry(header::USER_AGENT).or_insert(USER_AGENT);
        headers.entry(header::ACCEPT).or_insert(header::HeaderValue::from_static("*/*"));

        let (head, body) = self.0.request(request).await?.into_parts();
        let mut response = http::Response::builder().url(url).body(Body::wrap(body))?;
        *response.status_mut() = head.status;
        *response.headers_mut() = head.headers;
        Ok(response.into())
    }
}

/// As reqwest sets it up.
fn tls(network: &Network) -> Result<ClientConfig, rustls::Error> {
    let provider = CryptoProvider::get_default().cloned();
    let provider = provider.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
    let verifier = Verifier::new_with_extra_roots(network.authorities.clone(), provider.clone())?;
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    Ok(config?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

#[derive(Clone)]
struct Dialer {
    resolver: GuardedResolver,
    tunnel: proxy::Tunnel<HttpsConnector<HttpConnector>>,
    direct: HttpsConnector<HttpConnector>,
    proxies_loopback: bool,
}

impl Dialer {
    async fn dial(self, target: Uri) -> Result<Stream, BoxError> {
        let default_port = if target.scheme_str() == Some("https") { 443 } else { 80 };
        let port = target.port_u16().unwrap_or(default_port);
        let resolver = GuardedResolver { port: Some(port), ..self.resolver };
        let mut addresses = resolver.admitted(target.host().unwrap_or_default()).await?;
        // They are tried in turn, and many proxies have no route for IPv6.
        addresses.sort_by_key(|address| address.is_ipv6());

        let mut first_error = None;
        for address in addresses {
            let uri: Uri = format!("http://{}", SocketAddr::new(address, port)).parse()?;
            // The host has allowed its own loopback, and not the proxy's.
            let stream = if is_this_machine(address) && !self.proxies_loopback {
                self.direct.clone().oneshot(uri).await
            } else {
                self.tunnel.clone().oneshot(uri).await.map_err(BoxError::from)
            };
            match stream {
                Ok(stream) => return Ok(stream),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| "the name has no address".into()))
    }
}
