//! What the built-in stores promise beyond the conformance suite.

use flowgraph::capability::{ArtifactRef, CallContext, Memory};
use flowgraph::{Graph, Timestamp, Value, object, value};
use flowgraph_store::*;
use std::time::Duration;

async fn check(store: impl RunStore + FlowStore + DraftStore + Memory) {
    for _ in 0..20 {
        let lease = store.acquire("r", Duration::MAX).await.unwrap();
        store.append(&lease, 0, Commit::default()).await.unwrap();
    }
    assert_eq!(store.due(Timestamp::now(), 9).await.unwrap(), ["r"], "a drop frees the lease");
    drop(futures::FutureExt::now_or_never(store.acquire("abandoned", Duration::MAX)));
    store.due(Timestamp::now(), 0).await.unwrap();
    store.acquire("abandoned", Duration::MAX).await.unwrap();

    store.create_flow(SavedFlow::new("f", "F", Graph::from(object! {})), "ada").await.unwrap();
    for version in 1..4 {
        store.update_flow("f", version, FlowUpdate::default().with_name("G"), "ada").await.unwrap();
    }
    assert_eq!(store.revisions("f").await.unwrap().len(), 2);

    let call = CallContext::new("key");
    for (key, value) in [("b", "Äpfel"), ("c", "100%"), ("äpfel", "")] {
        store.set(key, Some(value.into()), &call).await.unwrap();
    }
    let found = store.search("äPF", &call).await.unwrap();
    assert_eq!(found.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>(), ["b", "äpfel"]);

    let deep = (0..127).fold(Value::Null, |inner, _| vec![inner].into());
    let deep = Graph::from(object! {"deep" => deep});
    let refusals = [
        store.create_flow(SavedFlow::new("g", "G", deep.clone()), "ada").await.map(drop),
        store.create_draft(Draft::new("d", "D", deep.clone(), Origin::Chat)).await.map(drop),
        store.settle("r", "q", deep.clone().into()).await.map(drop),
    ];
    assert!(refusals.iter().all(|it| matches!(it, Err(StoreError::Invalid(_)))), "{refusals:?}");
    assert_eq!(store.set("k", Some(deep.into()), &call).await.unwrap_err().code(), "store");
}

#[tokio::test]
async fn in_memory() {
    check(MemoryStore::new().with_revisions(2)).await;
}

#[tokio::test]
async fn in_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    check(
        SqliteStore::open_with(folder.path().join("db"), OpenOptions::new().revisions(2))
            .await
            .unwrap(),
    )
    .await;
}

#[test]
fn an_artifact_reference_has_one_form() {
    let form = |id: &str, sha256: &str| value!({"$artifact": {"id": id, "media_type": "a/b", "size": 3, "sha256": sha256}});
    let hash = "0a".repeat(32);
    assert_eq!(Value::from(ArtifactRef::new([10; 32], "a/b", 3)), form(&hash, &hash));
    for bad in [form("other", &hash), form("../a", "../a"), value!({"$artifact": 1}), Value::Null] {
        assert_eq!(ArtifactRef::from_value(&bad), None);
    }
}
