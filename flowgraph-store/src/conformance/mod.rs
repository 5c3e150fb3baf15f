//! The checks that every back end has to pass: one function for each trait.
//!
//! Give each an empty store with default settings. It leaves data behind, and works under any
//! executor. Races are run as concurrent futures on the one store.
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

mod capabilities;
mod drafts;
mod entries;
mod flows;
mod leases;
mod requests;
mod runs;

pub use capabilities::{artifacts, claims, memory};
pub use drafts::draft_store;
pub use entries::entry_store;
pub use flows::flow_store;
pub use runs::run_store;

use crate::StoreError;
use flowgraph::capability;
use flowgraph::{Failure, Graph, Value, object};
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

/// Every check, for a store that has all the traits.
pub async fn all<S>(store: &S) -> Result<(), Violation>
where
    S: crate::RunStore + crate::FlowStore + crate::DraftStore + crate::EntryStore,
    S: capability::Artifacts + capability::Memory + capability::Claims,
{
    run_store(store).await?;
    flow_store(store).await?;
    draft_store(store).await?;
    entry_store(store).await?;
    artifacts(store).await?;
    memory(store).await?;
    claims(store).await
}
