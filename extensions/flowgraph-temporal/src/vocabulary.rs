//! The plugins of an engine, for the workflows that its worker runs or its client replays. The SDK
//! gives a workflow nothing of either.

use flowgraph::Vocabulary;
use std::cell::RefCell;

/// In the failure of a workflow task that another worker has to do.
pub(crate) const LACKS_PLUGIN: &str = "the worker lacks a plugin of the run";

thread_local! {
    static OF_THREAD: RefCell<Vocabulary> = RefCell::default();
}

/// For the workflows that this thread runs from now on.
pub(crate) fn set(vocabulary: &Vocabulary) {
    OF_THREAD.set(vocabulary.clone());
}

pub(crate) fn of_thread() -> Vocabulary {
    OF_THREAD.with_borrow(Vocabulary::clone)
}
