//! The PostgreSQL back end on a real server, which `.ci/postgres` starts.

mod tls;

use flowgraph::capability::{CallContext, Memory};
use flowgraph_store::{
    Commit, Database, EntryStore, OpenOptions, RunStore, StoreError, conformance,
};
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

async fn execute(url: &str, sql: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.unwrap();
}

/// The URL of a new, empty database.
async fn database(name: &str) -> String {
    let server = std::env::var("FLOWGRAPH_TEST_POSTGRES").unwrap();
    execute(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")).await;
    format!("{server}/{name}")
}

async fn eventually<T>(attempt: impl AsyncFn() -> Result<T, StoreError>) -> T {
    for _ in 0..500 {
        if let Ok(done) = attempt().await {
            return done;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    attempt().await.unwrap()
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn it_conforms_under_an_executor_that_is_not_tokio() {
    let url = database("conforms").await;
    let check = async move {
        let store = Database::open(url).await?;
        conformance::all(&store).await
    };
    std::thread::spawn(|| futures::executor::block_on(check)).join().unwrap().unwrap();
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn stores_that_start_at_once_migrate_once_and_a_newer_format_is_refused() {
    let url = database("migrates").await;
    assert!(matches!(
        Database::open_with(&url, OpenOptions::new().create(false)).await,
        Err(StoreError::NotFound(_))
    ));
    futures::future::try_join_all((0..8).map(|_| Database::open(&url))).await.unwrap();
    execute(&url, "UPDATE flowgraph.format SET version = version + 1").await;
    assert!(matches!(Database::open(&url).await, Err(StoreError::NewerFormat { found: 2, .. })));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn a_run_passes_on_when_its_holder_loses_its_connections_and_the_pool_recovers() {
    let url = database("holders").await;
    let (first, second) = (
        Database::open(format!("{url}?application_name=first")).await.unwrap(),
        Database::open(&url).await.unwrap(),
    );
    let lease = first.acquire("r", MINUTE).await.unwrap();
    assert!(matches!(second.acquire("r", MINUTE).await, Err(StoreError::Leased)));
    execute(&url, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'first'").await;
    let _taken = second.acquire("r", MINUTE).await.unwrap();
    let _other = eventually(async || first.acquire("other", MINUTE).await).await;
    assert!(matches!(first.append(&lease, 0, Commit::default()).await, Err(StoreError::LeaseLost)));
    assert!(matches!(second.acquire("other", MINUTE).await, Err(StoreError::Leased)));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server; run .ci/postgres"]
async fn any_text_is_a_key() {
    let store = Database::open(database("keys").await).await.unwrap();
    let keys = ["a\0", "a\0\u{1}", "a\u{1}", "a\u{1}\0", "a\u{2}", "a\u{10ffff}"];
    for key in keys.into_iter().rev().chain(["b"]) {
        assert!(store.put_entry(key, 0, key.into()).await.unwrap());
    }
    for (prefix, count) in [("a", 6), ("a\0", 2)] {
        let listed = store.entries(prefix, "", 100).await.unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|it| it.key.as_str())), keys[..count]);
    }
    let (long, call) =
        ((0..5000).map(|at| format!("{at}")).collect::<String>(), CallContext::new("call"));
    store.set(&long, Some(1.into()), &call).await.unwrap();
    assert_eq!(store.get(&long, &call).await.unwrap(), Some(1.into()));
}
