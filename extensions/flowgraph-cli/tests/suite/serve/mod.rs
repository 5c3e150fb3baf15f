//! Tests of servers as processes, which are killed and started again.

mod bounds;
mod control;
mod doors;
mod formats;
mod load;
#[cfg(all(unix, feature = "otlp"))]
mod otlp;
mod signals;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(unix)]
mod sockets;
mod told;
mod triage;
