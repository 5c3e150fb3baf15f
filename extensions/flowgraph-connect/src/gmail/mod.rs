//! Gmail as a tool: `gmail_send`, of the toolkit `gmail`.
//!
//! ```
//! use flowgraph::capability::Tools;
//! use flowgraph_connect::gmail::{Gmail, GmailConnection};
//!
//! let support = GmailConnection::refresh_token("client-id", "client-secret", "refresh-token");
//! let gmail = Gmail::builder().connection("support", support).build()?;
//! assert_eq!(gmail.contracts()[0].name(), "gmail_send");
//! # Ok::<(), flowgraph_connect::http::BuildError>(())
//! ```

mod address;
mod builder;
mod message;
mod oauth;
mod reply;
mod tools;

pub use builder::{GmailBuilder, GmailConnection};
pub use tools::Gmail;
