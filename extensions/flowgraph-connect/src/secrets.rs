//! Credentials, and their removal from whatever a server sends back.
//!
//! ```
//! use flowgraph_connect::secrets::{Scrubber, Secret};
//!
//! let token = Secret::from("k3y/with+signs");
//! assert_eq!(format!("{token:?}"), "Secret([redacted])");
//!
//! let scrubber = Scrubber::new([token]);
//! assert_eq!(scrubber.text("no access to /?key=k3y%2Fwith%2Bsigns"), "no access to /?key=[redacted]");
//! ```

pub use flowgraph_connect_net::secrets::{ScrubStream, Scrubber, Secret};
