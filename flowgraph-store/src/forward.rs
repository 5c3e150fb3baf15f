//! A store in an `Arc` or a `Database` is that store.

use crate::*;
use flowgraph::{Text, Timestamp, Value};
use std::sync::Arc;
use std::time::Duration;

// `async_trait` has to see each `&`, so the types are passed as tokens.
macro_rules! forward {
    ($([$($header:tt)+] $trait:ident, $error:ty, |$own:ident| $inner:expr, {
        $($method:ident($($name:ident: [$($type:tt)+]),*) -> $result:ty;)*
    })*) => {$(
        // A method with a default has to be forwarded too.
        #[deny(clippy::missing_trait_methods)]
        #[async_trait::async_trait]
        $($header)+ {$(
            async fn $method(&self, $($name: $($type)+),*) -> Result<$result, $error> {
                let $own = self;
                $trait::$method($inner, $($name),*).await
            }
        )*}
    )*};
}
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) use forward;

macro_rules! stores {
    ($($trait:ident $methods:tt)*) => {$(
        forward! {
            [impl<T: $trait + ?Sized> $trait for Arc<T>] $trait, StoreError, |it| &**it, $methods
        }
        #[cfg(any(feature = "postgres", feature = "sqlite"))]
        forward! { [impl $trait for Database] $trait, StoreError, |it| &*it.0, $methods }
    )*};
}

stores! {
    RunStore {
        acquire(run: [&str], ttl: [Duration]) -> Lease;
        release(lease: [Lease]) -> ();
        append(lease: [&Lease], expected: [u64], commit: [Commit]) -> ();
        inbox(lease: [&Lease]) -> Inbox;
        load(run: [&str]) -> (RunSummary, Vec<Vec<u8>>);
        run(run: [&str]) -> RunSummary;
        settle(run: [&str], request: [&str], answer: [Value]) -> Settled;
        post(run: [&str], letter: [Value]) -> Option<u64>;
        request_cancel(run: [&str]) -> ();
        runs(filter: [&RunFilter]) -> Vec<RunSummary>;
        request(run: [&str], request: [&str]) -> StoredRequest;
        open_requests(run: [Option<&str>]) -> Vec<StoredRequest>;
        due(now: [Timestamp], limit: [usize]) -> Vec<Text>;
        prune(ended_before: [Timestamp]) -> u64;
    }
    FlowStore {
        create_flow(flow: [SavedFlow], actor: [&str]) -> SavedFlow;
        flow(id: [&str]) -> SavedFlow;
        flows() -> Vec<SavedFlow>;
        update_flow(id: [&str], expected: [u64], update: [FlowUpdate], actor: [&str]) -> SavedFlow;
        delete_flow(id: [&str], expected: [u64], actor: [&str]) -> ();
        rollback(id: [&str], expected: [u64], to: [u64], actor: [&str]) -> SavedFlow;
        revisions(id: [&str]) -> Vec<Revision>;
        changes(after: [u64], limit: [usize]) -> Vec<Change>;
    }
    DraftStore {
        create_draft(draft: [Draft]) -> Draft;
        draft(id: [&str]) -> Draft;
        drafts() -> DraftList;
        update_draft(id: [&str], expected: [u64], update: [DraftUpdate]) -> Draft;
        delete_draft(id: [&str], expected: [Option<u64>]) -> ();
    }
    EntryStore {
        entry(key: [&str]) -> Option<Entry>;
        entries(prefix: [&str], after: [&str], limit: [usize]) -> Vec<Entry>;
        put_entry(key: [&str], expected: [u64], value: [Value]) -> bool;
        delete_entry(key: [&str], expected: [u64]) -> bool;
    }
}
