//! Credentials, and their removal from whatever a server sends back.

mod forms;
mod scan;
mod scrubber;
mod secret;
mod stream;

pub use scrubber::Scrubber;
pub use secret::Secret;
pub use stream::ScrubStream;

const MARK: &str = "[redacted]";
