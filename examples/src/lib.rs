//! Runs the Rust examples of the manual as tests.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/capabilities.md")]
mod capabilities {}

#[doc = include_str!("../../docs/layers.md")]
mod layers {}

#[doc = include_str!("../../docs/durability.md")]
mod durability {}

#[doc = include_str!("../../docs/pending-tools.md")]
mod pending_tools {}

#[doc = include_str!("../../docs/agents.md")]
mod agents {}

#[doc = include_str!("../../docs/models.md")]
mod models {}

#[doc = include_str!("../../docs/code.md")]
mod code {}

#[doc = include_str!("../../docs/http.md")]
mod http {}

#[doc = include_str!("../../docs/mcp.md")]
mod mcp {}

#[doc = include_str!("../../docs/host.md")]
mod host {}

#[doc = include_str!("../../docs/belt.md")]
mod belt {}

#[doc = include_str!("../../docs/serving.md")]
mod serving {}

#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[doc = include_str!("../../docs/writing-a-kind.md")]
mod writing_a_kind {}

#[doc = include_str!("../../docs/writing-a-store.md")]
mod writing_a_store {}

#[doc = include_str!("../../docs/tenants.md")]
mod tenants {}

#[doc = include_str!("../../docs/stores.md")]
mod stores {}

#[doc = include_str!("../../docs/telemetry.md")]
mod telemetry {}

#[doc = include_str!("../../docs/writing-a-trigger.md")]
mod writing_a_trigger {}

#[doc = include_str!("../../docs/editors.md")]
mod editors {}

#[doc = include_str!("../../docs/plugins.md")]
mod plugins {}
