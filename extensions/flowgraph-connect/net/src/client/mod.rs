//! What all connectors that speak HTTP share.

pub(crate) mod bypass;
mod cause;
mod host_port;
pub(crate) mod network;
mod options;
mod retry_after;

pub use cause::{explain, root_cause};
pub(crate) use host_port::parse_host_and_port;
pub use network::{Network, NetworkError};
pub use options::{Addresses, ClientOptions};
#[cfg(feature = "http")]
pub(crate) use options::{IDLE_FOR, USER_AGENT};
pub use retry_after::retry_after;
