//! What the connectors share: secrets, the one HTTP client, and the guard of its addresses.
//!
//! | Module | Feature | Holds |
//! |---|---|---|
//! | `secrets` | | Credentials, and their removal from what a server sends back |
//! | `slots` | `slots` | The bound on open sockets and pipes |
//! | `client` | `client` | The options of all clients, the proxy, and the reading of `Retry-After` |
//! | `http` | `http` | The HTTP capability, its address guard, and the base of the toolkits |
//!
//! This is a part of `flowgraph-connect`. Use it as `flowgraph_connect::http`,
//! `flowgraph_connect::network` and `flowgraph_connect::secrets`, which have examples. What those
//! leave out serves the other parts, and may change in any release.

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "http")]
pub mod http;
pub mod secrets;
#[cfg(feature = "slots")]
pub mod slots;
