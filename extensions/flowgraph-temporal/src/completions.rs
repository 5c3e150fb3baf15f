//! Keeps a completion out of a history unless layers have seen it, where the worker has layers.

use crate::wire::Json;
use flowgraph_exec::Engine;
use flowgraph_exec::remote::CompletionCheck;
use std::cell::Cell;

/// Begins the message of such a refusal.
const REFUSED: &str = "the worker refuses it: ";

thread_local! {
    static OF_THREAD: Cell<CompletionCheck> = Cell::default();
}

/// For the workflows that this thread runs from now on.
pub(crate) fn check_for(engine: &Engine) {
    OF_THREAD.set(engine.completion_check());
}

/// An update's validator. No replay runs it, and no history has what it refuses.
pub(crate) fn check(input: &Json) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let answer = input.value()["answer"].as_object().cloned().unwrap_or_default();
    OF_THREAD.get().check(&answer.into()).map_err(|error| match error {
        flowgraph_exec::AnswerError::Invalid(why) => format!("{REFUSED}{why}").into(),
        other => other.into(),
    })
}

/// The reason in the message of a failed update, if [`check`] has refused that.
pub(crate) fn reason_in(message: &str) -> Option<&str> {
    Some(message.split_once(REFUSED)?.1)
}
