//! A store that counts what is read from it, and that can fail.

use super::Site;
use flowgraph::capability::async_trait;
use flowgraph::{Text, Timestamp, Value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_store::*;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

#[derive(Clone)]
pub(super) struct WatchedStore(MemoryStore, Arc<Mutex<Watch>>);

#[derive(Default)]
pub(super) struct Watch {
    /// The methods that were called, each with the length of its result as text.
    pub(super) calls: Vec<(&'static str, usize)>,
    /// The call with this number takes effect and fails. Those after it only fail.
    pub(super) fails_from: Option<usize>,
    /// It is then as a store of the first release.
    pub(super) lacks_reminders: bool,
}

impl WatchedStore {
    pub(super) fn of(site: &Site) -> Self {
        Self(site.store.clone(), Arc::default())
    }

    pub(super) fn watch(&self) -> MutexGuard<'_, Watch> {
        self.1.lock().unwrap()
    }

    pub(super) fn flows(&self, site: &Site) -> Flows {
        let (engine, tasks) = (Engine::new().with_clock(site.dial.clone()), site.tasks.clone());
        Flows::new(engine, self.clone()).with_spawner(move |run| tasks.lock().unwrap().push(run))
    }

    async fn call<T: std::fmt::Debug>(
        &self,
        method: &'static str,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        if self.watch().lacks_reminders && matches!(method, "reminders" | "remind" | "dismiss") {
            return Err(StoreError::Unsupported("keep reminders".into()));
        }
        // The runs' own commits are the engine's business.
        let may_fail = !matches!(method, "append" | "inbox" | "release");
        let number = self.watch().calls.len();
        let fails_from = self.watch().fails_from.filter(|first| may_fail && *first <= number);
        if fails_from.is_some_and(|first| first < number) {
            return Err(StoreError::backend("it is away"));
        }
        let result = call.await;
        self.watch().calls.push((method, format!("{result:?}").len()));
        if fails_from.is_some() { Err(StoreError::backend("it is away")) } else { result }
    }
}

// `async_trait` has to see each `&`, so the types are passed as tokens.
macro_rules! watch {
    ($($trait:ident {$($method:ident($($name:ident: [$($type:tt)+]),*) -> $result:ty;)*})*) => {$(
        #[async_trait]
        impl $trait for WatchedStore {$(
            async fn $method(&self, $($name: $($type)+),*) -> Result<$result, StoreError> {
                self.call(stringify!($method), $trait::$method(&self.0, $($name),*)).await
            }
        )*}
    )*};
}

watch! {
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
        reminders(topic: [Topic], now: [Timestamp], limit: [usize]) -> Vec<Reminder>;
        remind(reminder: [Reminder]) -> ();
        dismiss(reminder: [&Reminder]) -> ();
        due(now: [Timestamp], limit: [usize]) -> Vec<Text>;
        prune(ended_before: [Timestamp]) -> u64;
    }
    FlowStore {
        create_flow(flow: [SavedFlow], actor: [&str]) -> SavedFlow;
        flow(id: [&str]) -> SavedFlow;
        flows() -> Vec<SavedFlow>;
        update_flow(id: [&str], expected: [u64], update: [FlowUpdate], actor: [&str]) -> SavedFlow;
        delete_flow(id: [&str], expected: [u64], actor: [&str]) -> ();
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

/// Runs a test once for each call of the store at which it can begin to fail. The test gets the
/// number of that call, and tells whether it came to it.
pub(super) fn at_each_call(test: impl AsyncFn(Site, usize) -> bool) {
    let reached = (0..).take_while(|call| futures::executor::block_on(test(Site::new(), *call)));
    assert!(reached.count() > 5);
}
