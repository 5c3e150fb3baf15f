//! The code capability: [`CodeRunner`] runs the source of `code` nodes.

mod builder;
#[cfg(feature = "process")]
pub(crate) mod child;
#[cfg(feature = "process")]
mod depth;
mod fault;
#[cfg(feature = "javascript")]
mod javascript;
pub(crate) mod log;
#[cfg(feature = "process")]
mod process;
mod runner;

pub use builder::CodeRunnerBuilder;
pub use runner::CodeRunner;
