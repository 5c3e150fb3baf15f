//! The settings of a client.

use super::HttpClient;
use super::allowed::Allowed;
use super::guard::Guard;
use super::resolver::SystemLookup;
use super::transport::Transport;
use std::sync::Arc;
use std::time::Duration;

/// Configures an [`HttpClient`].
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpClientBuilder {
    allowed: Vec<String>,
    max_response_size: usize,
    timeout: Duration,
    connect_timeout: Duration,
}

/// Why an [`HttpClient`] could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// An argument of [`HttpClientBuilder::allow_host`] names no host.
    #[error(
        "`{host}` is not a host to allow: write a name or an address with an optional port, \
         such as `localhost`, `10.0.0.5:8080` or `[::1]:8080`"
    )]
    #[non_exhaustive]
    InvalidHost {
        /// The argument.
        host: String,
    },
    /// TLS could not be set up, for example because the system has no root certificates.
    #[error("TLS could not be set up: check that the system has root certificates")]
    #[non_exhaustive]
    Tls {
        /// The cause.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Default for HttpClientBuilder {
    fn default() -> Self {
        Self {
            allowed: Vec::new(),
            max_response_size: 16 << 20,
            timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(10),
        }
    }
}

impl HttpClientBuilder {
    /// Lets flows reach a host that is not public: a name or an address, on one port
    /// (`localhost:8080`, `[::1]:8080`) or on all. A name is trusted whatever it resolves to.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.allowed.push(host.into());
        self
    }

    /// The most bytes that a response body may have. Default 16 MiB.
    pub fn max_response_size(self, bytes: usize) -> Self {
        Self { max_response_size: bytes, ..self }
    }

    /// The time for a whole request, with its redirects and the response body. Default 60 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The time to look up a name, connect and agree on TLS. Default 10 seconds.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout, ..self }
    }

    /// Builds the client. This needs no async runtime.
    pub fn build(self) -> Result<HttpClient, BuildError> {
        let parse = |host: String| Allowed::parse(&host).ok_or(BuildError::InvalidHost { host });
        let guard = Guard::new(self.allowed.into_iter().map(parse).collect::<Result<_, _>>()?);
        let transport = Transport::new(guard, Arc::new(SystemLookup), self.connect_timeout)
            .map_err(|error| BuildError::Tls { source: error.into() })?;
        Ok(HttpClient::new(transport, self.max_response_size, self.timeout))
    }
}
