//! Tests against a real server, which `.ci/temporal` starts.
#![cfg(test)]

/// Declares tests that need the server.
macro_rules! with_server {
    ($($(#[$doc:meta])* async fn $name:ident() $body:block)*) => {$(
        $(#[$doc])*
        #[tokio::test(flavor = "multi_thread")]
        #[ignore = "it needs a Temporal server; run .ci/temporal"]
        async fn $name() $body
    )*};
}

mod cases;
mod completions;
mod computing;
mod ends;
mod histories;
mod kinds;
mod messages;
mod service;
mod sizes;
mod slots;
mod support;
mod time;
mod triggers;
mod undo;
mod workers;
