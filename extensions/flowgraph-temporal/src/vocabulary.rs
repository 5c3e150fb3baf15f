//! The plugins of a worker's engine, for its workflows. The SDK gives a workflow nothing of its worker.

use flowgraph::Vocabulary;
use std::cell::OnceCell;

/// In the failure of a workflow task that another worker has to do.
pub(crate) const LACKS_PLUGIN: &str = "the worker lacks a plugin of the run";

thread_local! {
    static OF_THREAD: OnceCell<Vocabulary> = const { OnceCell::new() };
}

/// For the workflows that this thread runs.
pub(crate) fn set(vocabulary: &Vocabulary) {
    OF_THREAD.with(|own| _ = own.set(vocabulary.clone()));
}

pub(crate) fn of_worker() -> Vocabulary {
    OF_THREAD.with(|own| own.get().cloned().unwrap_or_default())
}
