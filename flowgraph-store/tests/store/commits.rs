//! When SQLite commits, as its write-ahead log shows.

use flowgraph_store::{Commit, OpenOptions, RunStore, SqliteStore};
use futures::FutureExt;
use futures::future::try_join_all;
use std::path::Path;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

/// The frames that end a transaction: they hold the database's size.
fn commits(folder: &Path) -> usize {
    let log = std::fs::read(folder.join("db-wal")).unwrap();
    log[32..].chunks(24 + 4096).filter(|frame| frame[4..8] != [0; 4]).count()
}

fn record() -> Commit {
    let mut commit = Commit::default();
    commit.records.push(vec![1]);
    commit
}

#[tokio::test]
async fn appends_share_commits_and_polls_need_none() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("db")).await.unwrap();
    let runs: Vec<_> = (0..20).map(|run| run.to_string()).collect();
    let leases = try_join_all(runs.iter().map(|run| store.acquire(run, HOUR))).await.unwrap();
    let before = commits(folder.path());

    // While another writer holds the lock, the appends queue up and polls still get through.
    let other = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut appends = try_join_all(leases.iter().map(|lease| store.append(lease, 0, record())));
    assert!((&mut appends).now_or_never().is_none());
    try_join_all(leases.iter().map(|lease| store.inbox(lease))).await.unwrap();
    other.execute_batch("ROLLBACK").unwrap();
    appends.await.unwrap();
    let after = commits(folder.path());
    assert!((1..=2).contains(&(after - before)), "{before} then {after}");

    store.append(&leases[0], 1, record()).await.unwrap();
    assert_eq!(commits(folder.path()), after + 1);
}

#[tokio::test]
async fn a_drop_finishes_the_queue_and_ends_the_leases() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("db")).await.unwrap();
    let lease = store.acquire("r", HOUR).await.unwrap();
    (0..50).for_each(|seq| drop(store.append(&lease, seq, record()).now_or_never()));
    drop(store);
    let store = SqliteStore::open_with(folder.path().join("db"), OpenOptions::new().create(false))
        .await
        .unwrap();
    assert_eq!(store.load("r").await.unwrap().1.len(), 50);
    store.acquire("r", HOUR).await.unwrap();
}
