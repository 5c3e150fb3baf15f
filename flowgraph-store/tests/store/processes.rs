//! Stores that are shared between processes. This binary is also the child.

use flowgraph::{Graph, Timestamp, object};
use flowgraph_store::*;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::tempdir;

const FOLDER: &str = "FLOWGRAPH_TEST_FOLDER";
const HOUR: Duration = Duration::from_secs(3600);

/// The folder to work in, if this process is a child.
fn as_child() -> Option<PathBuf> {
    std::env::var_os(FOLDER).map(PathBuf::from)
}

/// Runs a test again as a child, and returns once that has called [`wait_for_parent`].
fn spawn(test: &str, folder: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&format!("processes::{test}"), "--exact", "--nocapture"]).env(FOLDER, folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("ready")));
    child
}

/// Returns when the parent closes the pipe.
fn wait_for_parent() {
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

fn files(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[tokio::test]
async fn a_killed_driver_is_taken_over_at_once() {
    if let Some(folder) = as_child() {
        let store = SqliteStore::open(folder.join("db")).await.unwrap();
        let (lease, mut commit) = (store.acquire("r", HOUR).await.unwrap(), Commit::default());
        commit.records.push(b"kept".into());
        let records = store.load("r").await.map_or(0, |(run, _)| run.records);
        store.append(&lease, records, commit).await.unwrap();
        return wait_for_parent();
    }
    let folder = tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("db")).await.unwrap();
    for _ in 0..3 {
        let mut child = spawn("a_killed_driver_is_taken_over_at_once", folder.path());
        assert!(matches!(store.acquire("r", HOUR).await, Err(StoreError::Leased)));
        assert!(store.due(Timestamp::now(), 9).await.unwrap().is_empty());
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(store.due(Timestamp::now(), 9).await.unwrap(), ["r"]);
        assert_eq!(files(&folder.path().join("db-holders")).len(), 1);
    }
    let lease = store.acquire("r", HOUR).await.unwrap();
    assert_eq!(store.load("r").await.unwrap().1, [b"kept"; 3]);
    store.append(&lease, 3, Commit::default()).await.unwrap();
    drop(store);
    assert_eq!(files(folder.path()), ["db"]);
}

#[tokio::test]
async fn processes_create_one_store_at_once_and_lose_no_update() {
    const TEST: &str = "processes_create_one_store_at_once_and_lose_no_update";
    if let Some(folder) = as_child() {
        wait_for_parent();
        let flows = SqliteStore::open(folder.join("db")).await.unwrap();
        let drafts = FileDrafts::open(folder.join("drafts")).await.unwrap();
        let (graph, actor) = (Graph::from(object! {}), std::process::id().to_string());
        let flow =
            flows.create_flow(SavedFlow::new("f", "F", graph.clone()), &actor).await.map(drop);
        let draft = drafts.create_draft(Draft::new("d", "D", graph, Origin::Chat)).await.map(drop);
        assert!([flow, draft].iter().all(|it| matches!(it, Ok(()) | Err(StoreError::Exists(_)))));
        let (mut flow, mut draft) = (1, 1);
        for _ in 0..10 {
            while let Err(error) = flows.update_flow("f", flow, Default::default(), &actor).await {
                let StoreError::FlowConflict(now) = error else { panic!("{error}") };
                flow = now.version;
            }
            while let Err(error) = drafts.update_draft("d", draft, Default::default()).await {
                let StoreError::DraftConflict(now) = error else { panic!("{error}") };
                draft = now.version;
            }
        }
        return;
    }
    let folder = tempdir().unwrap();
    let mut children: Vec<_> = (0..4).map(|_| spawn(TEST, folder.path())).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    let store = SqliteStore::open(folder.path().join("db")).await.unwrap();
    let mut feed = store.changes(0, 99).await.unwrap();
    for mut child in children {
        assert!(child.wait().unwrap().success());
        feed.extend(store.changes(feed.last().map_or(0, |it| it.cursor), 99).await.unwrap());
        let updates = feed.iter().filter(|change| change.kind == ChangeKind::Updated);
        assert_eq!(updates.filter(|it| *it.actor == child.id().to_string()).count(), 10);
    }
    assert!(feed.iter().map(|change| change.version).eq(1..=41));
    let drafts = FileDrafts::open(folder.path().join("drafts")).await.unwrap();
    assert_eq!(drafts.draft("d").await.unwrap().version, 41);
}
