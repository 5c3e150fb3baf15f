use super::capabilities::call;
use super::runs::{HOUR, asking, at, commit, ids, leave, start};
use super::{Checked, Complete, Violation, graph};
use crate::RunStatus::{Completed, Failed, Running, Waiting};
use crate::{Commit, Deleted, Draft, Origin, Retention, RunFilter, RunStore, SavedFlow};
use flowgraph::capability::{ArtifactRef, Artifacts, Claims};
use flowgraph::{Graph, Timestamp, Value, object};
use std::time::Duration;

/// Checks [`RunStore::retain`], for runs, artifacts, the feed of changes and what has expired.
pub async fn retention<S: Complete>(store: &S) -> Result<(), Violation> {
    runs(store).await?;
    changes(store).await?;
    expired(store).await?;
    unused_artifacts(store).await?;
    artifacts_of_runs(store).await?;
    keys_of_deleted_runs(store).await?;
    artifacts_put_for_runs(store).await
}

fn soon() -> Option<Timestamp> {
    Some(Timestamp::now().after(HOUR))
}

async fn put(store: &dyn Artifacts, text: &str) -> Result<Value, Violation> {
    Ok(store.put(text.into(), "text/plain").await?.into())
}

async fn has(store: &dyn Artifacts, artifact: &Value) -> Result<bool, Violation> {
    let Some(artifact) = ArtifactRef::from_value(artifact) else { return Ok(false) };
    Ok(store.read(artifact.id()).await?.is_some())
}

fn recording(values: &[&Value], rest: Commit) -> Commit {
    Commit { records: values.iter().map(|value| value.to_string().into_bytes()).collect(), ..rest }
}

async fn runs(store: &dyn RunStore) -> Checked {
    leave(store, "old", commit(Completed, 9)).await?;
    leave(store, "recent", commit(Failed, 10)).await?;
    leave(store, "waiting", commit(Waiting, 2)).await?;
    let driven = start(store, "driven", commit(Failed, 3)).await?;
    same!(store.retain(&Retention::new()).await?, Deleted::default(), "by default all is kept");
    let deleted = store.retain(&Retention::since(at(10))).await?;
    same!(deleted, Deleted { runs: 1, ..Deleted::default() }, "a retention counts what it deletes");
    let left = ids(store, RunFilter::new()).await?;
    same!(left, ["recent", "driven", "waiting"], "only old, ended, undriven runs are deleted");
    store.release(driven).await?;
    same!(store.retain(&Retention::since(at(11))).await?.runs, 2, "a later retention has the rest");
    Ok(())
}

async fn changes<S: Complete>(store: &S) -> Checked {
    let new = |id| SavedFlow::new(id, "F", graph("1"));
    let kept = store.create_flow(new("kept"), "ada").await?;
    store.create_flow(new("gone"), "ada").await?;
    store.delete_flow("gone", 1, "ada").await?;
    let cursor = store.changes(0, 9).await?.last().map_or(0, |change| change.cursor);
    let before = |changes| Retention { changes, ..Retention::new() };
    same!(store.retain(&before(Some(kept.created))).await?.changes, 0, "recent changes stay");
    same!(store.retain(&before(soon())).await?.changes, 3, "old changes are deleted");
    same!(store.changes(0, 9).await?.len(), 0, "deleted changes are not in the feed");
    same!(store.flows().await?, [kept], "a flow outlives its changes");
    same!(store.create_flow(new("gone"), "ada").await?.version, 2, "versions outlive the feed");
    same!(store.changes(cursor, 9).await?.len(), 1, "cursors outlive the feed");
    Ok(())
}

async fn expired<S: Complete>(store: &S) -> Checked {
    let call = call("r", "f", "n", "1");
    for (key, ttl) in [("brief", Duration::ZERO), ("long", HOUR)] {
        store.set_with_ttl(key, 1.into(), ttl, &call).await?;
        store.claim_with_ttl(&[key.into()], ttl, &call).await?;
    }
    same!(store.retain(&Retention::new()).await?.expired, 2, "what has expired is always deleted");
    same!(store.get("long", &call).await?.is_some(), true, "what has not expired stays");
    Ok(())
}

async fn unused_artifacts<S: Complete>(store: &S) -> Checked {
    let unused = put(store, &"long ".repeat(300_000)).await?;
    let mut used = Vec::new();
    let mut next = async || {
        let artifact = put(store, &format!("used {}", used.len())).await?;
        used.push(artifact.clone());
        Ok::<_, Violation>(artifact)
    };
    let holding = |artifact: Value| Graph::from(object! {"file" => artifact});
    let call = call("r", "f", "n", "1");
    // It starts as the unused one does, so the two may share chunks.
    let long = put(store, &"long ".repeat(300_001)).await?;
    store.put_entry("long", 0, long.clone()).await?;
    store.set("file", Some(next().await?), &call).await?;
    store.create_flow(SavedFlow::new("files", "F", holding(next().await?)), "ada").await?;
    store.create_draft(Draft::new("files", "D", holding(next().await?), Origin::Chat)).await?;
    let mut first = recording(&[&next().await?, &next().await?], asking(&["q"]));
    first.opened[0].1 = next().await?;
    leave(store, "files", first).await?;
    store.settle("files", "q", next().await?).await?;
    store.post("files", next().await?).await?;
    used.push(long);

    let before = |artifacts| Retention { artifacts, ..Retention::new() };
    same!(store.retain(&before(Some(at(1)))).await?.artifacts, 0, "a recent artifact stays");
    same!(store.retain(&before(soon())).await?.artifacts, 1, "an old, unused artifact is deleted");
    same!(has(store, &unused).await?, false, "a deleted artifact is gone");
    for artifact in &used {
        same!(has(store, artifact).await?, true, "an artifact stays while anything refers to it");
    }

    store.delete_entry("long", 1).await?;
    store.set("file", Some(Value::Null), &call).await?;
    store.delete_flow("files", 1, "ada").await?;
    store.delete_draft("files", None).await?;
    leave(store, "running", commit(Running, 1)).await?;
    let count = store.retain(&before(soon())).await?.artifacts;
    same!(count, 0, "an artifact stays that a running run may have put since its last commit");
    leave(store, "running", commit(Completed, 2)).await?;
    same!(
        store.retain(&before(soon())).await?.artifacts,
        4,
        "an artifact goes when its last use does"
    );
    Ok(())
}

async fn artifacts_of_runs<S: Complete>(store: &S) -> Checked {
    let (given, made) = (put(store, "given").await?, put(store, &"made ".repeat(300_000)).await?);
    let shared = put(store, "shared").await?;
    leave(store, "maker", recording(&[&given, &made, &shared, &given], commit(Completed, 1)))
        .await?;
    leave(store, "user", recording(&[&shared], commit(Completed, 50))).await?;
    let before = |time| Retention { runs: Some(at(time)), ..Retention::new() };
    same!(store.retain(&before(50)).await?.artifacts, 1, "a run's artifacts are counted");
    same!(has(store, &made).await?, false, "what a run made goes with it");
    same!(has(store, &shared).await?, true, "what another run refers to stays");
    store.retain(&before(51)).await?;
    same!(has(store, &shared).await?, false, "what a run made goes with its last user");
    same!(has(store, &given).await?, true, "what a run was given stays");
    Ok(())
}

async fn keys_of_deleted_runs<S: Complete>(store: &S) -> Checked {
    let (key, call) = (["order".into()], call("again", "f", "n", "1"));
    store.claim(&key, &call).await?;
    leave(store, "again", commit(Completed, 1)).await?;
    store.retain(&Retention { runs: Some(at(2)), ..Retention::new() }).await?;
    same!(store.claim(&key, &call).await?, [false], "a run with a deleted one's id lacks its keys");
    Claims::release(store, "again").await?;
    same!(store.claim(&key, &call).await?, [false], "a run cannot free a deleted one's keys");
    Ok(())
}

async fn artifacts_put_for_runs<S: Complete>(store: &S) -> Checked {
    let put_for =
        async |text: &str, run| store.put_for_run(text.into(), run).await.map(Value::from);
    let (own, shared) = (put_for("own", "remote").await?, put_for("common", "remote").await?);
    leave(store, "remote", Commit { remote: true, ..commit(Failed, 60) }).await?;
    leave(store, "later", Commit { remote: true, ..commit(Failed, 70) }).await?;
    put_for("own", "remote").await?;
    put_for("common", "later").await?;
    let stray = put_for("stray", "never created").await?;

    store.retain(&Retention { artifacts: soon(), ..Retention::new() }).await?;
    same!(has(store, &own).await?, true, "what was put for a run stays as long as the run");
    same!(has(store, &stray).await?, false, "what was put for no run is as any artifact");
    store.retain(&Retention { runs: Some(at(61)), ..Retention::new() }).await?;
    same!(has(store, &own).await?, false, "what was put for a run goes with it");
    same!(has(store, &shared).await?, true, "what was put for another run too stays");
    store.retain(&Retention { runs: Some(at(71)), ..Retention::new() }).await?;
    same!(has(store, &shared).await?, false, "what was put for two runs goes with the last");
    Ok(())
}
