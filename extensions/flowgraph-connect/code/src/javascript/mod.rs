//! JavaScript in QuickJS, each call in a runtime and on a thread of its own.

mod exception;
mod input;
mod locale;
mod output;
mod parser;
mod pool;
mod sandbox;
mod stop;

pub(super) use parser::Parser;
pub(super) use pool::Pool;

/// The settings that only JavaScript has.
#[derive(Clone, Copy, Debug)]
pub(super) struct JavaScript {
    pub(super) memory: usize,
    pub(super) concurrency: usize,
}

impl Default for JavaScript {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { memory: 128 << 20, concurrency: cores }
    }
}
