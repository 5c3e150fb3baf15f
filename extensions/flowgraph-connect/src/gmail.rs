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

pub use flowgraph_connect_toolkits::gmail::{Gmail, GmailBuilder, GmailConnection};
