//! The router and the MCP server, over loopback and pipes.
#![cfg(test)]

mod api;
mod authoring;
mod bounds;
mod client;
mod completions;
mod github;
mod mcp;
mod operating;
mod pieces;
mod plugins;
mod scopes;
