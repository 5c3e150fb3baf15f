//! Where flowgraph keeps runs, flows, drafts, artifacts and what flows remember.
//!
//! | Back end | Keeps |
//! |---|---|
//! | [`MemoryStore`] | Everything, for as long as the process lasts |
//! | `SqliteStore` (feature `sqlite`) | Everything, in one file that processes can share |
//! | `PostgresStore` (feature `postgres`) | Everything, in a database that machines can share |
//! | [`Database`] | Any of those three, or one [scope](Database::scoped) of it |
//! | [`FileDrafts`] | Drafts, as JSON files |
//!
//! All work under any async executor. For a back end of your own, implement [`RunStore`],
//! [`FlowStore`], [`DraftStore`] or [`EntryStore`] and check it with the module `conformance`
//! (feature `conformance`). [`Save`] has the rules of a flow's versions.
//!
//! ```
//! use flowgraph_store::{SavedFlow, FlowStore, FlowUpdate, MemoryStore, StoreError};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     futures::executor::block_on(async {
//!         let store = MemoryStore::new();
//!         let graph = r#"{"nodes": [{"id": "start", "kind": "trigger"}]}"#.parse()?;
//!         let first = store.create_flow(SavedFlow::new("triage", "Triage", graph), "ada").await?;
//!
//!         let rename = FlowUpdate::default().with_name("Inbox");
//!         store.update_flow("triage", first.version, rename, "ada").await?;
//!
//!         // An edit of the old version is refused, and gets the flow as it is now.
//!         let enable = FlowUpdate::default().with_enabled(true);
//!         let refused = store.update_flow("triage", first.version, enable, "bob").await;
//!         assert!(matches!(refused, Err(StoreError::FlowConflict(now)) if now.name == "Inbox"));
//!
//!         let restored = store.rollback("triage", 2, first.version, "bob").await?;
//!         assert_eq!((restored.name.as_str(), restored.version), ("Triage", 3));
//!         assert_eq!(store.changes(0, 100).await?.len(), 3);
//!         Ok(())
//!     })
//! }
//! ```

mod access;
mod backend;
mod codec;
#[cfg(feature = "conformance")]
pub mod conformance;
mod database;
mod draft;
mod entry;
mod error;
mod file_drafts;
mod flow;
mod json;
#[cfg(feature = "encryption")]
mod keyring;
mod lease;
mod memory;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod options;
mod page;
#[cfg(feature = "postgres")]
mod postgres;
mod refusing;
mod reminder;
mod retention;
mod run;
mod run_filter;
mod run_store;
#[cfg(feature = "sqlite")]
mod sqlite;
mod stores;
mod worker;

pub use codec::Codec;
pub use database::Database;
pub use draft::{Draft, DraftList, DraftStore, DraftUpdate, Origin};
pub use entry::{Entry, EntryStore};
pub use error::StoreError;
pub use file_drafts::FileDrafts;
pub use flow::{Change, ChangeKind, FlowStore, FlowUpdate, Revision, Save, SavedFlow};
#[cfg(feature = "encryption")]
pub use keyring::Keyring;
pub use lease::Lease;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use options::OpenOptions;
pub use page::{Page, Paging};
pub use refusing::Refusing;
pub use reminder::{Reminder, Topic};
pub use retention::{Deleted, Retention};
pub use run::{Commit, Inbox, RunStatus, RunSummary, Settled, Snapshot, StoredRequest};
pub use run_filter::RunFilter;
pub use run_store::RunStore;
pub use stores::*;
