//! Scripted replies that stand in for the capabilities.

mod mocks;
mod player;
mod reply;
mod sample;

pub(crate) use mocks::check_form;
pub use mocks::{Mocks, MocksError};
pub(crate) use player::Player;
pub use reply::Reply;
pub(crate) use reply::spelt;
pub(crate) use sample::sample;
