//! Approvals as Slack messages with two buttons.

mod approvals;
mod blocks;
mod clicks;

pub use approvals::SlackApprovals;
pub(crate) use clicks::router;
