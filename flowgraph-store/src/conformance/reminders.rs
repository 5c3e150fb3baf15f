use super::runs::{asking, at, commit, leave, start};
use super::{Checked, Violation};
use crate::RunStatus::{Completed, Failed, Running, Waiting};
use crate::{Commit, Reminder, RunStore, Topic};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Scope, Text, Value};

/// Checks the reminders of a store that can also delete runs, and its look-ups of open requests.
pub async fn reminders(store: &dyn RunStore) -> Result<(), Violation> {
    of_commits(store).await?;
    at_times(store).await?;
    after_closes(store).await
}

async fn due(store: &dyn RunStore, topic: Topic, now: i64) -> Result<Vec<Reminder>, Violation> {
    Ok(store.reminders(topic, at(now), 100).await?)
}

async fn requests(store: &dyn RunStore, topic: Topic) -> Result<Vec<Text>, Violation> {
    Ok(due(store, topic, 0).await?.into_iter().map(|it| it.request).collect())
}

async fn keys(store: &dyn RunStore, topic: Topic, now: i64) -> Result<Vec<Text>, Violation> {
    Ok(due(store, topic, now).await?.into_iter().map(|it| it.key).collect())
}

async fn of_commits(store: &dyn RunStore) -> Checked {
    let kinds = [
        ("approval", RequestKind::Approval),
        ("parked", RequestKind::Retry),
        ("doubt", RequestKind::OutcomeUnknown),
        ("paid", RequestKind::Event),
        ("sent", RequestKind::Event),
        ("timer", RequestKind::Timer),
    ];
    let opened = kinds.map(|(id, kind)| (Request::new(id, "node", kind, id), Value::Null)).into();
    let lease = start(store, "r", Commit { opened, ..commit(Waiting, 7) }).await?;
    same!(requests(store, Topic::Asks).await?, ["approval", "doubt"], "an ask leaves a reminder");
    same!(requests(store, Topic::Waits).await?, ["paid", "sent"], "a wait leaves a reminder");
    let waits = store.open_waits("paid").await?;
    same!(
        Vec::from_iter(waits.iter().map(|it| it.request.id())),
        ["paid"],
        "waits are found by name"
    );
    same!(store.is_open("r", "paid").await?, true, "a request with no answer is open");
    store.settle("r", "paid", 1.into()).await?;
    same!(store.is_open("r", "paid").await?, false, "a request with an answer is not open");
    same!(store.open_waits("paid").await?.len(), 0, "a wait with an answer is not listed");

    let closed = vec!["doubt".into(), "paid".into()];
    store.append(&lease, 0, Commit { closed, ..commit(Running, 8) }).await?;
    same!(requests(store, Topic::Asks).await?, ["approval"], "a close deletes its reminder");
    same!(
        requests(store, Topic::Failures).await?,
        ["parked", "doubt"],
        "a failure outlasts a close"
    );

    let failed = |records| Commit { error_code: Some("boom".into()), records, ..commit(Failed, 9) };
    store.append(&lease, 0, failed(vec![vec![1]])).await?;
    store.append(&lease, 1, failed(Vec::new())).await?;
    same!(requests(store, Topic::Waits).await?.len(), 0, "the end of a run closes its waits");
    let failures = due(store, Topic::Failures, 0).await?;
    let facts = Vec::from_iter(failures.iter().map(|it| (it.at, it.error_code.as_deref())));
    same!(facts, [(at(7), None), (at(7), None), (at(9), Some("boom"))], "a failure is noted once");
    store.append(&lease, 1, failed(vec![vec![2]])).await?;
    same!(due(store, Topic::Failures, 0).await?.len(), 4, "a run can fail again");

    store.release(lease).await?;
    store.delete_runs(&["r"]).await?;
    same!(due(store, Topic::Failures, 0).await?.len(), 0, "failures are deleted with their run");
    Ok(())
}

async fn at_times(store: &dyn RunStore) -> Checked {
    let turn = |key, time| Reminder::new(Topic::Turns, key).due_at(at(time));
    for reminder in [turn("late", 30), turn("early", 99), turn("early", 10), turn("mid", 20)] {
        store.remind(reminder).await?;
    }
    same!(keys(store, Topic::Turns, 20).await?, ["early", "mid"], "reminders come by their time");
    same!(store.reminders(Topic::Turns, at(99), 1).await?.len(), 1, "the limit holds");
    let scopes = |now| store.scopes_with_reminders(Topic::Turns, at(now));
    same!(scopes(10).await?, [Scope::default()], "a scope with a due reminder is listed");

    for read in due(store, Topic::Turns, 10).await? {
        store.remind(read.clone().due_at(at(25))).await?;
        store.remind(read.clone().due_at(at(5))).await?;
        store.dismiss(&read).await?;
    }
    let order = ["mid", "early", "late"];
    same!(keys(store, Topic::Turns, 99).await?, order, "an old number changes nothing");
    for read in due(store, Topic::Turns, 99).await? {
        store.dismiss(&read).await?;
        store.remind(read).await?;
    }
    same!(keys(store, Topic::Turns, 99).await?.len(), 0, "a dismissed reminder stays gone");
    store.remind(turn("any", 1)).await?;
    store.dismiss(&turn("any", 2)).await?;
    same!(keys(store, Topic::Turns, 99).await?.len(), 0, "the key alone dismisses a reminder");
    Ok(())
}

async fn after_closes(store: &dyn RunStore) -> Checked {
    let lease = start(store, "live", asking(&["a", "b"])).await?;
    leave(store, "ended", commit(Completed, 1)).await?;
    let post = |key: &str| Reminder::new(Topic::Posts, key);
    for run in ["live", "ended", "missing"] {
        store.remind(post(run).due_after_run(run)).await?;
    }
    for request in ["a", "b", "unknown"] {
        store.remind(post(request).due_after_request("live", request)).await?;
    }
    let at_once = ["ended", "missing", "unknown"];
    same!(keys(store, Topic::Posts, 0).await?, at_once, "what is over is not waited for");
    for read in due(store, Topic::Posts, 0).await? {
        store.dismiss(&read).await?;
    }
    store.append(&lease, 0, Commit { closed: vec!["a".into()], ..commit(Waiting, 2) }).await?;
    same!(keys(store, Topic::Posts, 0).await?, ["a"], "a close makes its reminders due");
    store.append(&lease, 0, commit(Completed, 3)).await?;
    store.release(lease).await?;
    store.delete_runs(&["live"]).await?;
    let all = ["live", "a", "b"];
    same!(
        keys(store, Topic::Posts, 0).await?,
        all,
        "an end makes them due, and they outlast the run"
    );
    Ok(())
}
