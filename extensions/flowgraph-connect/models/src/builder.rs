//! The settings of [`Models`].

use super::endpoint::Endpoint;
use super::transport::{Bounds, Transport};
use super::{Models, Provider};
use flowgraph::capability::Model;
use std::collections::BTreeMap;
use std::time::Duration;

/// Configures [`Models`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelsBuilder {
    providers: Vec<(String, Provider)>,
    default_model: Option<String>,
    bounds: Bounds,
}

/// Why [`Models`] could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A provider's name is empty or has a slash.
    #[error("`{provider}` cannot name a provider: choose a name that is not empty and has no `/`")]
    #[non_exhaustive]
    InvalidName {
        /// The name.
        provider: String,
    },
    /// Two providers have one name.
    #[error("two providers are named `{provider}`: rename one")]
    #[non_exhaustive]
    DuplicateName {
        /// The name.
        provider: String,
    },
    /// A provider's base URL is missing or cannot be used.
    #[error(
        "the provider `{provider}` needs a base URL with http or https and no user or password, \
         such as `http://127.0.0.1:8080/v1`"
    )]
    #[non_exhaustive]
    InvalidBaseUrl {
        /// The provider's name.
        provider: String,
    },
    /// A provider at a hosted service has no key.
    #[error("the provider `{provider}` has no API key: give it one")]
    #[non_exhaustive]
    MissingKey {
        /// The provider's name.
        provider: String,
    },
    /// A key cannot go into a header.
    #[error(
        "the API key of the provider `{provider}` has a character that is not printable ASCII: \
         copy it again"
    )]
    #[non_exhaustive]
    InvalidKey {
        /// The provider's name.
        provider: String,
    },
    /// No provider serves the default model.
    #[error("the default model cannot be used: {reason}")]
    #[non_exhaustive]
    InvalidDefault {
        /// What is wrong with its name.
        reason: String,
    },
    /// TLS could not be set up, for example because the system has no root certificates.
    #[error("TLS could not be set up: check that the system has root certificates")]
    #[non_exhaustive]
    Tls {
        /// The cause.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl ModelsBuilder {
    /// Declares a provider. Flows name its models `name/model`.
    pub fn provider(mut self, name: impl Into<String>, provider: Provider) -> Self {
        self.providers.push((name.into(), provider));
        self
    }

    /// The model of a node that names none, as `provider/model`.
    pub fn default_model(self, model: impl Into<String>) -> Self {
        Self { default_model: Some(model.into()), ..self }
    }

    /// The most bytes that the events of one reply may have together. Default 64 MiB.
    pub fn max_response_size(mut self, bytes: usize) -> Self {
        self.bounds.size = bytes;
        self
    }

    /// The time for a whole reply. Default 15 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.bounds.total = timeout;
        self
    }

    /// The time to wait for the first event of a reply, and for each next one. Default 5 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.bounds.idle = timeout;
        self
    }

    /// The time to look up a name, connect and agree on TLS. Default 10 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.bounds.connect = timeout;
        self
    }

    /// Builds the capability. This needs no async runtime and sends nothing.
    pub fn build(self) -> Result<Models, BuildError> {
        let mut endpoints = BTreeMap::new();
        for (name, provider) in self.providers {
            if endpoints.insert(name.clone(), Endpoint::new(name.clone(), provider)?).is_some() {
                return Err(BuildError::DuplicateName { provider: name });
            }
        }
        let transport = Transport::new(self.bounds).map_err(|source| BuildError::Tls { source })?;
        let has_default = self.default_model.is_some();
        let models = Models::new(endpoints, self.default_model, transport);
        match models.check(None) {
            Err(failure) if has_default => {
                Err(BuildError::InvalidDefault { reason: failure.message().into() })
            }
            _ => Ok(models),
        }
    }
}
