//! Approvals, questions and doubtful writes as Slack messages with buttons.

mod approvals;
mod blocks;
mod clicks;
mod controls;

pub use approvals::SlackApprovals;
pub(crate) use clicks::router;
