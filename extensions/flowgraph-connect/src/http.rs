//! The HTTP capability: [`HttpClient`] sends the requests of `http_request` nodes.
//!
//! ```
//! use flowgraph::capability::Http;
//! use flowgraph_connect::http::{HttpClient, HttpConnection};
//!
//! let shop = HttpConnection::bearer("a token").host("api.shop.example");
//! let client = HttpClient::builder().connection("shop", shop).build()?;
//! assert_eq!(client.connections()[0].name(), "shop");
//! # Ok::<(), flowgraph_connect::http::BuildError>(())
//! ```

pub use flowgraph_connect_net::http::{BuildError, HttpClient, HttpClientBuilder, HttpConnection};
