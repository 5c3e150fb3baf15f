//! Tests of servers as processes, which are killed and started again.

mod formats;
mod load;
mod signals;
mod triage;
