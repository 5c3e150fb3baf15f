//! What may hold a call back: approval, a budget, a deadline, a rate limit, or an outcome that no one knows.

pub(super) mod approval;
mod backoff;
pub(super) mod budget;
mod deadline;
pub(super) mod loop_fields;
pub(super) mod pending;
pub(super) mod rate;
pub(super) mod unknown_outcome;
