//! What a host says of one provider.

use super::ProviderKind;
use flowgraph::Object;
use flowgraph_connect_net::secrets::Secret;

/// A service that runs models, and the key to it.
#[derive(Clone)]
#[must_use]
pub struct Provider {
    pub(super) kind: ProviderKind,
    pub(super) base_url: Option<String>,
    pub(super) api_key: Option<Secret>,
    pub(super) parameters: Object,
}

impl Provider {
    /// A provider at its kind's usual address, with no key.
    pub fn new(kind: ProviderKind) -> Self {
        Self { kind, base_url: None, api_key: None, parameters: Object::new() }
    }

    /// Sets the address, with the API's version: `http://127.0.0.1:8080/v1`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets the key. It is sent to the base URL and nowhere else.
    pub fn api_key(self, key: impl Into<Secret>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Adds members to the body of each request, in the provider's own format, such as
    /// `{"reasoning_effort": "low"}`. What a node sets takes precedence.
    pub fn parameters(self, parameters: Object) -> Self {
        Self { parameters, ..self }
    }
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A URL can hold a token.
        f.debug_struct("Provider").field("kind", &self.kind).finish_non_exhaustive()
    }
}
