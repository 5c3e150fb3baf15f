//! Gives a type with a field `database` all the traits of that. `auto_impl` does so only for pointers.

// `async_trait` has to see each `&`, so the types are passed as tokens.
macro_rules! forward {
    ($store:ident; $($trait:ident, $error:ty {
        fn $view:ident($key:ty);
        $($method:ident($($name:ident: [$($type:tt)+]),*) -> $result:ty;)*
    })*) => {$(
        // A method with a default has to be forwarded too.
        #[deny(clippy::missing_trait_methods)]
        #[async_trait::async_trait]
        impl $trait for $store {
            fn $view(&self, key: $key) -> Result<Option<Arc<dyn $trait>>, $error> {
                self.database.$view(key)
            }
            $(
                async fn $method(&self, $($name: $($type)+),*) -> Result<$result, $error> {
                    $trait::$method(&self.database, $($name),*).await
                }
            )*
        }
    )*};
}

macro_rules! forward_to_database {
    ($store:ident) => {
        impl std::ops::Deref for $store {
            type Target = Database;

            fn deref(&self) -> &Database {
                &self.database
            }
        }

        impl From<$store> for Database {
            fn from(store: $store) -> Self {
                store.database
            }
        }

        const _: () = {
            use flowgraph::capability::{
                Artifact, ArtifactRef, Artifacts, ByteStream, CallContext, Claims, KeptKeys, Memory,
                RunContext,
            };
            use flowgraph::{Failure, Scope, Text, Timestamp, Value};
            use std::time::Duration;
            use $crate::*;

            $crate::stores::forward::forward! {
                $store;
                RunStore, StoreError {
                    fn runs_in(&Scope);
                    identity() -> Option<Text>;
                    acquire(run: [&str], ttl: [Duration]) -> Lease;
                    release(lease: [Lease]) -> ();
                    append(lease: [&Lease], expected: [u64], commit: [Commit]) -> ();
                    inbox(lease: [&Lease]) -> Inbox;
                    load(run: [&str]) -> (RunSummary, Vec<Vec<u8>>);
                    load_from_snapshot(run: [&str]) -> (RunSummary, Option<Snapshot>, Vec<Vec<u8>>);
                    run(run: [&str]) -> RunSummary;
                    settle(run: [&str], request: [&str], answer: [Value]) -> Settled;
                    settle_ahead(run: [&str], request: [&flowgraph::capability::Request], answer: [Value]) -> Settled;
                    post(run: [&str], letter: [Value]) -> Option<u64>;
                    request_cancel(run: [&str]) -> ();
                    runs(filter: [&RunFilter]) -> Vec<RunSummary>;
                    request(run: [&str], request: [&str]) -> StoredRequest;
                    open_requests(run: [Option<&str>]) -> Vec<StoredRequest>;
                    open_requests_page(run: [Option<&str>], paging: [&Paging]) -> Page<StoredRequest>;
                    is_open(run: [&str], request: [&str]) -> bool;
                    open_waits(event: [&str]) -> Vec<StoredRequest>;
                    reminders(topic: [Topic], now: [Timestamp], limit: [usize]) -> Vec<Reminder>;
                    remind(reminder: [Reminder]) -> ();
                    dismiss(reminder: [&Reminder]) -> ();
                    scopes_with_reminders(topic: [Topic], now: [Timestamp]) -> Vec<Scope>;
                    due(now: [Timestamp], limit: [usize]) -> Vec<Text>;
                    prune(ended_before: [Timestamp]) -> u64;
                    delete_runs(runs: [&[&str]]) -> u64;
                    retain(retention: [&Retention]) -> Deleted;
                    erase() -> ();
                    scopes_with_due_runs(now: [Timestamp]) -> Vec<Scope>;
                }
                FlowStore, StoreError {
                    fn flows_in(&Scope);
                    create_flow(flow: [SavedFlow], actor: [&str]) -> SavedFlow;
                    flow(id: [&str]) -> SavedFlow;
                    flows() -> Vec<SavedFlow>;
                    flows_page(paging: [&Paging]) -> Page<SavedFlow>;
                    update_flow(id: [&str], expected: [u64], update: [FlowUpdate], actor: [&str]) -> SavedFlow;
                    delete_flow(id: [&str], expected: [u64], actor: [&str]) -> ();
                    rollback(id: [&str], expected: [u64], to: [u64], actor: [&str]) -> SavedFlow;
                    revisions(id: [&str]) -> Vec<Revision>;
                    changes(after: [u64], limit: [usize]) -> Vec<Change>;
                    scopes_with_changes(cursor: [Option<u64>]) -> (Vec<Scope>, u64);
                }
                DraftStore, StoreError {
                    fn drafts_in(&Scope);
                    create_draft(draft: [Draft]) -> Draft;
                    draft(id: [&str]) -> Draft;
                    drafts() -> DraftList;
                    drafts_page(paging: [&Paging]) -> DraftList;
                    update_draft(id: [&str], expected: [u64], update: [DraftUpdate]) -> Draft;
                    delete_draft(id: [&str], expected: [Option<u64>]) -> ();
                }
                EntryStore, StoreError {
                    fn entries_in(&Scope);
                    entry(key: [&str]) -> Option<Entry>;
                    entries(prefix: [&str], after: [&str], limit: [usize]) -> Vec<Entry>;
                    put_entry(key: [&str], expected: [u64], value: [Value]) -> bool;
                    delete_entry(key: [&str], expected: [u64]) -> bool;
                    scopes_with_entries(prefix: [&str]) -> Vec<Scope>;
                }
                Artifacts, Failure {
                    fn artifacts_for(&RunContext);
                    put(bytes: [Vec<u8>], media_type: [&str]) -> ArtifactRef;
                    read(id: [&str]) -> Option<Vec<u8>>;
                    put_for_run(bytes: [Vec<u8>], run: [&str]) -> ArtifactRef;
                    put_stream(bytes: [ByteStream<'_>], media_type: [&str], name: [Option<&str>]) -> ArtifactRef;
                    read_stream(id: [&str]) -> Option<Artifact>;
                }
                Memory, Failure {
                    fn memory_for(&RunContext);
                    get(key: [&str], context: [&CallContext]) -> Option<Value>;
                    set(key: [&str], value: [Option<Value>], context: [&CallContext]) -> ();
                    search(query: [&str], context: [&CallContext]) -> Vec<(Text, Value)>;
                    set_with_ttl(key: [&str], value: [Value], ttl: [Duration], context: [&CallContext]) -> ();
                    push(key: [&str], element: [Value], ttl: [Option<Duration>], context: [&CallContext]) -> usize;
                    compare_and_set(
                        key: [&str], expected: [&Value], value: [Value], ttl: [Option<Duration>],
                        context: [&CallContext]
                    ) -> bool;
                }
                Claims, Failure {
                    fn claims_for(&RunContext);
                    claim(keys: [&[Text]], context: [&CallContext]) -> Vec<bool>;
                    claim_with_ttl(keys: [&[Text]], ttl: [Duration], context: [&CallContext]) -> Vec<bool>;
                    release(run_id: [&str]) -> ();
                    release_except(run_id: [&str], kept: [&[KeptKeys]]) -> ();
                }
            }
        };
    };
}

pub(super) use {forward, forward_to_database};
