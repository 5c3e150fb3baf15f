//! The service and the belt, through their public API.
#![cfg(test)]

mod belt;
mod bulk;
mod catalog;
mod drafts;
mod identity;
mod outcomes;
mod plugin_kinds;
mod policy;
mod proposals;
mod runs;
mod safety;
mod served;
mod starts;
mod support;
mod test_runs;
mod upgrades;
