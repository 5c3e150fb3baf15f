//! Connections that the server, or something on the way to it, ends.

use super::relay::Relay;
use crate::support::{HOUR, connect, database, eventually, execute, rows};
use flowgraph_store::*;
use std::time::Duration;
use tokio_postgres::Client;

/// The sessions of a database that have a store's lock, and what each holds back from a vacuum.
async fn holders(observer: &Client, name: &str) -> Vec<Vec<String>> {
    let sql = format!(
        "SELECT pid, backend_xmin FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = '{name}'
        AND locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock' AND granted AND state <> 'active'"
    );
    rows(observer, &sql).await
}

async fn holder(observer: &Client, name: &str) -> Vec<String> {
    eventually("the store has its lock", async || holders(observer, name).await.pop()).await
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn a_server_that_ends_idle_sessions_takes_no_run_from_its_driver() {
    let url = database("idle").await;
    let observer = connect(&url).await;
    for setting in ["idle_session_timeout", "idle_in_transaction_session_timeout"] {
        execute(&url, &format!("ALTER DATABASE idle SET {setting} = '1s'")).await;
    }
    let open = || eventually("it opens", async || Database::open(&url).await.ok());
    let (first, second) = (open().await, open().await);
    let lease = first.acquire("r", HOUR).await.unwrap();
    let before = holder(&observer, "idle").await;
    assert_eq!(before[1], "");

    let (idle, in_transaction) = (connect(&url).await, connect(&url).await);
    in_transaction.batch_execute("BEGIN").await.unwrap();
    let have_ended = async || (idle.is_closed() && in_transaction.is_closed()).then_some(());
    eventually("younger sessions end", have_ended).await;

    assert_eq!(holder(&observer, "idle").await, before);
    assert!(matches!(second.acquire("r", HOUR).await, Err(StoreError::Leased)));
    first.append(&lease, 0, Commit::default()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn idle_connections_that_are_cut_in_silence_fail_no_write_and_the_lock_comes_back() {
    let url = database("cut").await;
    let (relay, observer) = (Relay::to(&url), connect(&url).await);
    let store = Database::open(&relay.url).await.unwrap();
    let lease = store.acquire("r", HOUR).await.unwrap();
    let before = holder(&observer, "cut").await;

    relay.forget_connections();
    tokio::time::sleep(Duration::from_secs(1)).await;
    store.append(&lease, 0, Commit::default()).await.unwrap();
    let is_back = async || (holder(&observer, "cut").await != before).then_some(());
    eventually("another session has the lock", is_back).await;
    let other = Database::open(&url).await.unwrap();
    assert!(matches!(other.acquire("r", HOUR).await, Err(StoreError::Leased)));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn a_run_passes_on_when_its_holder_loses_its_connections_and_the_pool_recovers() {
    let url = database("holders").await;
    let (relay, observer) = (Relay::to(&url), connect(&url).await);
    let (first, second) =
        (Database::open(&relay.url).await.unwrap(), Database::open(&url).await.unwrap());
    let (lost, _kept) =
        (first.acquire("r", HOUR).await.unwrap(), first.acquire("kept", HOUR).await.unwrap());
    assert!(matches!(second.acquire("r", HOUR).await, Err(StoreError::Leased)));

    relay.set_down(true);
    let _taken = eventually("the run is free", async || second.acquire("r", HOUR).await.ok()).await;
    relay.set_down(false);
    let both = async || (holders(&observer, "holders").await.len() == 2).then_some(());
    eventually("both stores have their locks", both).await;
    assert!(matches!(first.append(&lost, 0, Commit::default()).await, Err(StoreError::LeaseLost)));
    assert!(matches!(second.acquire("kept", HOUR).await, Err(StoreError::Leased)));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn a_store_that_was_cut_off_too_gives_a_holder_time_to_come_back() {
    let url = database("all_cut").await;
    let (relays, observer) = ([Relay::to(&url), Relay::to(&url)], connect(&url).await);
    let holder = Database::open(&relays[0].url).await.unwrap();
    let rival = Database::open(&relays[1].url).await.unwrap();
    let _held = holder.acquire("r", HOUR).await.unwrap();
    let _own = rival.acquire("own", HOUR).await.unwrap();
    let locks = async |count| (holders(&observer, "all_cut").await.len() == count).then_some(());

    relays.iter().for_each(|relay| relay.set_down(true));
    eventually("both have lost their locks", async || locks(0).await).await;
    let before_return = std::time::Instant::now();
    relays[1].set_down(false);
    eventually("the rival is back", async || locks(1).await).await;
    let _taken = eventually("the run is free", async || rival.acquire("r", HOUR).await.ok()).await;
    assert!(before_return.elapsed() >= Duration::from_secs(5));
}
