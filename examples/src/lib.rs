//! Runs the Rust examples of the manual as tests.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/capabilities.md")]
mod capabilities {}

#[doc = include_str!("../../docs/durability.md")]
mod durability {}
