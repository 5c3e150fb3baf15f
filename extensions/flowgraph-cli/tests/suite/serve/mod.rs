//! Tests of servers as processes, which are killed and started again.

mod bounds;
mod doors;
mod formats;
mod load;
mod signals;
#[cfg(target_os = "linux")]
mod soak;
mod triage;
