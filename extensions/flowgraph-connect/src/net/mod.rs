//! What all connectors that speak HTTP share.

mod options;
mod retry_after;

pub(crate) use options::{Addresses, ClientOptions};
pub(crate) use retry_after::retry_after;

use std::error::Error;

/// The last of an error's causes. reqwest's own message has the URL, and those of its causes do not.
pub(crate) fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error
}
