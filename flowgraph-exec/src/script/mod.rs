//! Scripted replies that stand in for the capabilities.

mod asked;
mod check;
mod mocks;
mod names;
mod player;
mod reply;
mod sample;
mod subset;
mod uses;

pub(crate) use asked::asked;
pub(crate) use mocks::check_form;
pub use mocks::{Mocks, MocksError};
pub(crate) use names::Names;
pub(crate) use player::{Player, key_of};
pub use reply::Reply;
pub(crate) use reply::spelt;
pub(crate) use sample::sample;
#[cfg(feature = "mock")]
pub(crate) use sample::types_of;
pub(crate) use subset::{ANY, differences, sentence};
