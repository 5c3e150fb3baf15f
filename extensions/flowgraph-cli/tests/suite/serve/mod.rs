//! Tests of servers as processes, which are killed and started again.

mod doors;
mod formats;
mod load;
mod signals;
mod triage;
