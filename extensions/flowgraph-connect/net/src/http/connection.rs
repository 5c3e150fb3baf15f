//! A connection as the host describes it.

use crate::secrets::Secret;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Credentials, and the hosts that may get them. A node picks one by its name.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpConnection {
    pub(super) place: Place,
    pub(super) value: Secret,
    pub(super) hosts: Vec<String>,
    secrets: Vec<Secret>,
}

/// Where in a request the credentials go.
#[derive(Clone, Debug)]
pub(super) enum Place {
    Header(String),
    Query(String),
}

impl HttpConnection {
    /// Sends `Authorization: Bearer TOKEN`.
    pub fn bearer(token: impl Into<Secret>) -> Self {
        Self::authorization("Bearer", token.into())
    }

    /// Sends basic authentication. With a password of at most one character, as services have it
    /// that take their key as the user, the user is scrubbed too.
    pub fn basic(user: impl Into<Secret>, password: impl Into<Secret>) -> Self {
        let (user, password) = (user.into(), password.into());
        let pair = STANDARD.encode(format!("{}:{}", user.expose(), password.expose()));
        let mut connection = Self::authorization("Basic", pair.into());
        connection.secrets.push(if password.expose().len() > 1 { password } else { user });
        connection
    }

    /// Sends a header, such as `X-Api-Key`.
    pub fn header(name: impl Into<String>, value: impl Into<Secret>) -> Self {
        let mut connection = Self::new(Place::Header(name.into()), value.into());
        // Of `Token abc`, a server may send back `abc` alone.
        let last = connection.value.expose().split_whitespace().last().map(Secret::from);
        connection.secrets.extend(last);
        connection
    }

    /// Sends a query parameter, such as `api_key`.
    pub fn query(name: impl Into<String>, value: impl Into<Secret>) -> Self {
        Self::new(Place::Query(name.into()), value.into())
    }

    /// Adds a host that may get the credentials: `api.example.com`, `api.example.com:8443` or
    /// `http://intranet.example`. With no scheme it means `https`, and for loopback `http` too.
    pub fn host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Each text that gives the credentials away, for a [`Scrubber`](crate::secrets::Scrubber).
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.secrets.iter().cloned()
    }

    fn new(place: Place, value: Secret) -> Self {
        Self { place, secrets: vec![value.clone()], value, hosts: Vec::new() }
    }

    fn authorization(scheme: &str, token: Secret) -> Self {
        let value = match token.expose().trim() {
            "" => String::new(),
            token => format!("{scheme} {token}"),
        };
        Self { value: value.into(), ..Self::new(Place::Header("authorization".into()), token) }
    }
}
