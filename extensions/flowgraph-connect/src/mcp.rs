//! The tools of any MCP server, as an [`McpClient`].
//!
//! ```no_run
//! use flowgraph_connect::mcp::{HttpServer, McpClient, StdioServer};
//! use flowgraph_exec::Engine;
//!
//! # async fn host(token: String) -> Result<(), Box<dyn std::error::Error>> {
//! let program = StdioServer::new("mcp-server-filesystem").args(["./notes"]);
//! let files = McpClient::builder("files", program).trust_hints(true).connect().await?;
//!
//! let endpoint = HttpServer::new("https://shop.example/mcp").bearer_token(token);
//! let shop = McpClient::builder("shop", endpoint).connect().await?;
//!
//! let engine = Engine::new().with_tools(files).with_tools(shop);
//! # Ok(()) }
//! ```

pub use flowgraph_connect_mcp::{
    ConnectError, HttpServer, McpClient, McpClientBuilder, Server, StdioServer,
};
