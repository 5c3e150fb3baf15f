//! Gmail as a tool: `gmail_send`, of the toolkit `gmail`.

mod address;
mod builder;
mod message;
mod oauth;
mod reply;
mod tools;

pub use builder::{GmailBuilder, GmailConnection};
pub use tools::Gmail;
