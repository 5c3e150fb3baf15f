//! What all connectors that speak HTTP share.

mod options;
mod retry_after;

pub use options::{Addresses, ClientOptions};
pub use retry_after::retry_after;

use std::error::Error;

/// The last of an error's causes. reqwest's own message has the URL, and theirs do not.
pub fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error
}
