//! Every back end passes the suite, under two executors.

use flowgraph::capability::{CallContext, Claims, async_trait};
use flowgraph::{Failure, Text};
use flowgraph_store::conformance::{self, Violation};
use flowgraph_store::{FileDrafts, MemoryStore, SqliteStore};
use futures::executor::block_on;
use std::path::PathBuf;

async fn back_ends(folder: PathBuf) -> Result<(), Violation> {
    conformance::all(&MemoryStore::new()).await?;
    conformance::all(&SqliteStore::open(folder.join("db")).await?).await?;
    conformance::draft_store(&FileDrafts::open(folder.join("drafts")).await?).await
}

#[test]
fn with_no_runtime() -> Result<(), Violation> {
    let folder = tempfile::tempdir().unwrap();
    block_on(back_ends(folder.path().into()))
}

#[tokio::test(flavor = "multi_thread")]
async fn under_tokio() -> Result<(), Violation> {
    let folder = tempfile::tempdir().unwrap();
    tokio::spawn(back_ends(folder.path().into())).await.unwrap()
}

struct Generous;

#[async_trait]
impl Claims for Generous {
    async fn claim(&self, keys: &[Text], _: &CallContext) -> Result<Vec<bool>, Failure> {
        Ok(vec![true; keys.len()])
    }

    async fn release(&self, _: &str) -> Result<(), Failure> {
        Ok(())
    }
}

#[test]
fn a_faulty_back_end_is_told_the_rule() {
    assert_eq!(
        block_on(conformance::claims(&Generous)).unwrap_err().to_string(),
        "the store breaks the rule that another call of the run does not own them: \
         expected [false], found [true]"
    );
}
