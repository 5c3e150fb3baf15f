//! The HTTP capability: [`HttpClient`] sends the requests of `http_request` nodes.

pub(crate) mod allowed;
mod builder;
mod client;
mod connection;
mod credentials;
mod encode;
mod fault;
mod guard;
mod headers;
mod media;
mod range;
mod redirect;
mod request;
mod resolver;
mod response;
#[cfg(any(feature = "gmail", feature = "slack"))]
pub(crate) mod service;
mod transport;

pub use builder::{BuildError, HttpClientBuilder};
pub use client::HttpClient;
pub use connection::HttpConnection;
