//! A store that is chosen when a program starts.

use crate::{
    Change, Commit, Draft, DraftList, DraftStore, DraftUpdate, Entry, EntryStore, FlowStore,
    FlowUpdate, Inbox, Lease, OpenOptions, Revision, RunFilter, RunStore, RunSummary, SavedFlow,
    Settled, StoreError, StoredRequest,
};
use flowgraph::capability::{ArtifactRef, Artifacts, CallContext, Claims, Memory};
use flowgraph::{Failure, Text, Timestamp, Value};
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

trait Whole:
    RunStore + FlowStore + DraftStore + EntryStore + Artifacts + Memory + Claims + std::fmt::Debug
{
}

impl<
    T: RunStore + FlowStore + DraftStore + EntryStore + Artifacts + Memory + Claims + std::fmt::Debug,
> Whole for T
{
}

/// PostgreSQL for a `postgres://` or `postgresql://` URL, and else the SQLite file at that path.
#[derive(Clone, Debug)]
pub struct Database(Arc<dyn Whole>);

impl Database {
    /// Opens a database, and creates its file or tables if they are absent.
    pub async fn open(location: impl AsRef<OsStr>) -> Result<Self, StoreError> {
        Self::open_with(location, OpenOptions::new()).await
    }

    /// The same, with options.
    pub async fn open_with(
        location: impl AsRef<OsStr>,
        options: OpenOptions,
    ) -> Result<Self, StoreError> {
        Self::start(location.as_ref(), options).await
    }

    /// Whether this names a server, and so may hold a password that must not be shown.
    pub fn is_url(location: impl AsRef<OsStr>) -> bool {
        let text = location.as_ref().to_string_lossy().to_ascii_lowercase();
        ["postgres:/", "postgresql:/"].iter().any(|scheme| text.trim_start().starts_with(scheme))
    }

    async fn start(location: &OsStr, options: OpenOptions) -> Result<Self, StoreError> {
        let feature = if Self::is_url(location) { "postgres" } else { "sqlite" };
        Ok(Self(match feature {
            #[cfg(feature = "postgres")]
            "postgres" => Arc::new(
                crate::PostgresStore::open_with(&location.to_string_lossy(), options).await?,
            ),
            #[cfg(feature = "sqlite")]
            "sqlite" => Arc::new(crate::SqliteStore::open_with(location, options).await?),
            _ => {
                return Err(StoreError::Invalid(format!(
                    "this needs the feature `{feature}` of flowgraph-store"
                )));
            }
        }))
    }
}

// `async_trait` has to see each `&`, so the types are passed as tokens.
macro_rules! forward {
    ($($trait:ident, $error:ty { $($method:ident($($name:ident: [$($type:tt)+]),*) -> $result:ty;)* })*) => {$(
        #[async_trait::async_trait]
        impl $trait for Database {$(
            async fn $method(&self, $($name: $($type)+),*) -> Result<$result, $error> {
                $trait::$method(&*self.0, $($name),*).await
            }
        )*}
    )*};
}

forward! {
    RunStore, StoreError {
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
    FlowStore, StoreError {
        create_flow(flow: [SavedFlow], actor: [&str]) -> SavedFlow;
        flow(id: [&str]) -> SavedFlow;
        flows() -> Vec<SavedFlow>;
        update_flow(id: [&str], expected: [u64], update: [FlowUpdate], actor: [&str]) -> SavedFlow;
        delete_flow(id: [&str], expected: [u64], actor: [&str]) -> ();
        revisions(id: [&str]) -> Vec<Revision>;
        changes(after: [u64], limit: [usize]) -> Vec<Change>;
    }
    DraftStore, StoreError {
        create_draft(draft: [Draft]) -> Draft;
        draft(id: [&str]) -> Draft;
        drafts() -> DraftList;
        update_draft(id: [&str], expected: [u64], update: [DraftUpdate]) -> Draft;
        delete_draft(id: [&str], expected: [Option<u64>]) -> ();
    }
    EntryStore, StoreError {
        entry(key: [&str]) -> Option<Entry>;
        entries(prefix: [&str], after: [&str], limit: [usize]) -> Vec<Entry>;
        put_entry(key: [&str], expected: [u64], value: [Value]) -> bool;
        delete_entry(key: [&str], expected: [u64]) -> bool;
    }
    Artifacts, Failure {
        put(bytes: [Vec<u8>], media_type: [&str]) -> ArtifactRef;
        read(id: [&str]) -> Option<Vec<u8>>;
    }
    Memory, Failure {
        get(key: [&str], context: [&CallContext]) -> Option<Value>;
        set(key: [&str], value: [Option<Value>], context: [&CallContext]) -> ();
        search(query: [&str], context: [&CallContext]) -> Vec<(Text, Value)>;
    }
    Claims, Failure {
        claim(keys: [&[Text]], context: [&CallContext]) -> Vec<bool>;
        release(run_id: [&str]) -> ();
    }
}
