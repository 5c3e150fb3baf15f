//! The store, and how its refusals are taken.

use super::error::FlowsError;
use flowgraph_store::{DraftStore, EntryStore, FlowStore, RunStore, StoreError};

/// How often a write is tried again on what another has just written.
const RACES: usize = 8;

/// All that the service keeps. Each type that has the four traits has this one.
pub trait Store: RunStore + FlowStore + DraftStore + EntryStore {}

impl<T: RunStore + FlowStore + DraftStore + EntryStore> Store for T {}

/// For a read of what need not exist.
pub(crate) fn optional<T>(read: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match read {
        Ok(found) => Ok(Some(found)),
        Err(StoreError::NotFound(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Tries `write` again, a few times, while it fails because another has written first.
pub(crate) async fn retry_races<T, F: Future<Output = Result<T, FlowsError>>>(
    is_race: impl Fn(&StoreError) -> bool,
    write: impl Fn() -> F,
) -> Result<T, FlowsError> {
    for _ in 0..RACES {
        match write().await {
            Err(FlowsError::Store(error)) if is_race(&error) => {}
            result => return result,
        }
    }
    write().await
}
