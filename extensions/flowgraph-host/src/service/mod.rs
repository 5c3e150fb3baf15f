//! The public types. Which of them has a method says who may call it; the layers do the work.

mod author;
mod completions;
mod flows;
mod person;
mod plugins;
mod retention;
mod scopes;

pub use author::Author;
pub use completions::Completed;
pub use flows::Flows;
pub use person::Person;
