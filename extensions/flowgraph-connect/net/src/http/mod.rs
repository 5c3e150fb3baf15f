//! The HTTP capability: [`HttpClient`] sends the requests of `http_request` nodes.

mod allowed;
mod builder;
mod client;
mod connection;
mod credentials;
mod encode;
mod fault;
mod guard;
mod headers;
mod kept_hosts;
mod range;
mod redirect;
mod request;
mod resolver;
mod response;
pub mod service;
mod transport;
mod tunnel;
mod unpack;

pub use allowed::is_host_to_allow;
pub use builder::{BuildError, HttpClientBuilder};
pub use client::HttpClient;
pub use connection::HttpConnection;
