//! What a run keeps for its agents.

pub(super) mod messages;
pub(super) mod shared;
