//! The tools of any MCP server, as an [`McpClient`].
//!
//! This is a part of `flowgraph-connect`. Use it as `flowgraph_connect::mcp`, which has examples.

mod builder;
mod catalog;
mod client;
mod fault;
mod http;
mod post;
mod progress;
mod result;
mod server;
mod session;
mod stdio;
mod worker;

pub use builder::{ConnectError, McpClientBuilder};
pub use client::McpClient;
pub use http::HttpServer;
pub use server::Server;
pub use stdio::StdioServer;
