//! The parts of a run's state, from the flow run down to one action.

pub(super) mod action_run;
pub(super) mod admission;
mod ahead;
pub(super) mod arena;
mod body_errors;
pub(super) mod flow_run;
pub(super) mod job;
pub(super) mod list;
pub(super) mod lookout;
pub(super) mod looping;
mod names;
pub(super) mod node_context;
pub(super) mod node_run;
pub(super) mod pass;
mod plugin_guard;
mod races;
