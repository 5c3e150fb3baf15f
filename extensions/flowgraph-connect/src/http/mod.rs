//! The HTTP capability: [`HttpClient`] sends the requests of `http_request` nodes.

mod allowed;
mod builder;
mod client;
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
mod transport;

pub use builder::{BuildError, HttpClientBuilder};
pub use client::HttpClient;
