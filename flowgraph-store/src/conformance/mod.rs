//! The checks that every back end has to pass: one function for each trait.
//!
//! Give each an empty store with default settings. It leaves data behind, and works under any
//! executor. Races are run as concurrent futures on the one store.
//!
//! [`all`] checks what a store must do. [`optional`] checks what it may leave to the traits' defaults,
//! and each of its parts is a function too.
//!
//! ```
//! use flowgraph_store::{MemoryStore, conformance};
//!
//! futures::executor::block_on(conformance::flow_store(&MemoryStore::new()))?;
//! # Ok::<(), conformance::Violation>(())
//! ```

/// Returns a [`Violation`] of the rule unless the two are equal.
macro_rules! same {
    ($found:expr, $expected:expr, $rule:literal) => {
        match (&$found, &$expected) {
            (found, expected) if found == expected => {}
            (found, expected) => return Err(super::broken($rule, found, expected)),
        }
    };
}

/// Returns a [`Violation`] of the rule unless the result is an error that fits the pattern.
macro_rules! fails {
    ($result:expr, $error:pat $(if $guard:expr)?, $rule:literal) => {
        match $result {
            Err($error) $(if $guard)? => {}
            found => return Err(super::broken($rule, &found, &stringify!($error))),
        }
    };
}

mod artifact_streams;
mod atomic_memory;
mod capabilities;
mod deletion;
mod drafts;
mod early_answers;
mod entries;
mod expiry;
mod flows;
mod journals;
mod leases;
mod listings;
mod reminders;
mod requests;
mod retention;
mod runs;
mod scopes;

pub use artifact_streams::artifact_streams;
pub use atomic_memory::atomic_memory;
pub use capabilities::{artifacts, claims, memory};
pub use deletion::run_deletion;
pub use drafts::draft_store;
pub use early_answers::early_answers;
pub use entries::entry_store;
pub use expiry::{claims_ttl, memory_ttl};
pub use flows::flow_store;
pub use journals::{shared_records, snapshots};
pub use listings::{draft_pages, flow_pages, request_pages, run_filters};
pub use reminders::reminders;
pub use retention::retention;
pub use runs::run_store;
pub use scopes::{erasure, scopes};

use crate::{DraftStore, EntryStore, FlowStore, RunStore, StoreError};
use flowgraph::capability::{Artifacts, Claims, Memory};
use flowgraph::{Failure, Graph, Value, object};
use futures::FutureExt;
use std::fmt::Debug;

/// Why a back end did not pass.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// It does not behave as its trait says.
    #[error("the store breaks the rule that {rule}: expected {expected}, found {found}")]
    #[non_exhaustive]
    Rule {
        /// What should hold.
        rule: &'static str,
        /// What the check expected.
        expected: String,
        /// What the store gave.
        found: String,
    },
    /// A call to a store failed that should succeed.
    #[error("a call that should succeed failed: {0}")]
    Store(#[from] StoreError),
    /// A call to a capability failed that should succeed.
    #[error("a call that should succeed failed: {0}")]
    Capability(#[from] Failure),
}

type Checked = Result<(), Violation>;

fn broken(rule: &'static str, found: &dyn Debug, expected: &dyn Debug) -> Violation {
    let brief = |value: &dyn Debug| format!("{value:?}").chars().take(600).collect();
    Violation::Rule { rule, expected: brief(expected), found: brief(found) }
}

/// An object nested `depth` deep that careless JSON handling would change. Compare it as text.
fn awkward(depth: u32) -> Graph {
    let nested = (1..depth).fold(Value::from(0.1), |inner, _| vec![inner].into());
    object! {"z" => u64::MAX, "a" => i64::MIN, "é\0" => "'\"\0😀", "nested" => nested}.into()
}

fn graph(name: &str) -> Graph {
    object! {"name" => name}.into()
}

/// A store that has all the traits.
pub trait Complete:
    RunStore + FlowStore + DraftStore + EntryStore + Artifacts + Memory + Claims
{
}

impl<S: RunStore + FlowStore + DraftStore + EntryStore + Artifacts + Memory + Claims> Complete
    for S
{
}

/// Every check of what a store must do.
pub async fn all<S: Complete>(store: &S) -> Result<(), Violation> {
    run_store(store).await?;
    flow_store(store).await?;
    draft_store(store).await?;
    entry_store(store).await?;
    artifacts(store).await?;
    memory(store).await?;
    claims(store).await
}

/// Every other check. It erases the store between them, and needs that of the default scope.
pub async fn optional<S: Complete>(store: &S) -> Result<(), Violation> {
    let checks = [
        run_filters(store).boxed(),
        request_pages(store).boxed(),
        flow_pages(store).boxed(),
        draft_pages(store).boxed(),
        snapshots(store).boxed(),
        shared_records(store).boxed(),
        run_deletion(store).boxed(),
        reminders(store).boxed(),
        early_answers(store).boxed(),
        artifact_streams(store).boxed(),
        atomic_memory(store).boxed(),
        memory_ttl(store).boxed(),
        claims_ttl(store).boxed(),
        retention(store).boxed(),
        erasure(store).boxed(),
        scopes(store).boxed(),
    ];
    for check in checks {
        store.erase().await?;
        check.await?;
    }
    Ok(())
}
