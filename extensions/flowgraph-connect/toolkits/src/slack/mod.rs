//! Slack as a tool: `slack_post_message`, of the toolkit `slack`.

mod builder;
mod message;
mod reply;
mod tools;

pub use builder::{SlackBuilder, SlackConnection};
pub use tools::Slack;
