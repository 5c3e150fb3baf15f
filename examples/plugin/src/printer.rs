//! A tool that finishes later.

use flowgraph::Failure;
use flowgraph::capability::{CallContext, Effect, Pending, Tool};
use futures::channel::mpsc::UnboundedSender;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const LONGEST_JOB: Duration = Duration::from_secs(8 * 3600);

/// What the press is given. When it is done, the host completes the call by `key`.
#[derive(Debug)]
pub struct Job {
    /// The key of the call.
    pub key: String,
    /// What to print.
    pub title: String,
}

/// Prints a document, and says where it is to be collected.
#[derive(Deserialize, JsonSchema)]
struct Print {
    /// The document's title.
    title: String,
}

#[derive(Serialize, JsonSchema)]
struct Printed {
    shelf: u32,
}

/// The tool `print`. The channel stands for the client of a real press.
pub fn print(press: UnboundedSender<Job>) -> Tool {
    Tool::new("print", Effect::Write, move |Print { title }, context: CallContext| {
        let job = Job { key: context.idempotency_key().into(), title };
        let reply: Result<Printed, Failure> = match press.unbounded_send(job) {
            Ok(()) => Err(Pending::within(LONGEST_JOB).into()),
            Err(_) => {
                Err(Failure::new("press_off", "the press is off; turn it on").retryable(true))
            }
        };
        std::future::ready(reply)
    })
}
