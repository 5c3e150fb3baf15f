use super::runs::{HOUR, asking, at, commit, start};
use super::{Checked, Violation, awkward};
use crate::RunStatus::{Cancelled, Completed, Running, Waiting};
use crate::StoreError::NotFound;
use crate::{Commit, Inbox, RunStore, Settled, StoredRequest};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Text, Value};
use futures::future::join;

pub(super) async fn check(store: &dyn RunStore) -> Checked {
    answers(store).await?;
    cancels(store).await?;
    letters(store).await?;
    fidelity(store).await
}

async fn open(store: &dyn RunStore, run: Option<&str>) -> Result<Vec<String>, Violation> {
    let requests = store.open_requests(run).await?;
    Ok(requests.iter().map(|it| format!("{}/{}", it.run, it.request.id())).collect())
}

fn closing(ids: &[&str], commit: Commit) -> Commit {
    Commit { closed: ids.iter().map(|id| Text::from(*id)).collect(), ..commit }
}

async fn answers(store: &dyn RunStore) -> Checked {
    let lease = start(store, "r", asking(&["c", "a"])).await?;
    let _other = start(store, "q", asking(&["a"])).await?;
    store.append(&lease, 0, closing(&["brief", "unknown"], asking(&["b", "brief"]))).await?;
    same!(open(store, None).await?, ["r/c", "r/a", "q/a", "r/b"], "requests come oldest first");
    same!(open(store, Some("q")).await?, ["q/a"], "requests can be listed by run");
    let settle = |id, answer: Value| store.settle("r", id, answer);
    same!(settle("brief", 1.into()).await?, Settled::Closed, "a commit opens and then closes");
    same!(store.request("r", "brief").await?.request.id(), "brief", "a closed request is kept");
    fails!(settle("unknown", 1.into()).await, NotFound(_), "an answer needs a request");
    fails!(store.settle("none", "a", 1.into()).await, NotFound(_), "an answer needs a run");
    fails!(store.request("q", "b").await, NotFound(_), "a request belongs to its run");

    let race = join(settle("b", 1.into()), settle("b", 2.into())).await;
    let (first, second) = (race.0?, race.1?);
    let (stands, race) =
        if first == Settled::Won { (1, [first, second]) } else { (2, [second, first]) };
    let stands = Value::from(stands);
    same!(race, [Settled::Won, Settled::Lost(stands.clone())], "one of two answers wins");
    same!(settle("c", Value::Null).await?, Settled::Won, "null is an answer");
    same!(settle("c", 1.into()).await?, Settled::Lost(Value::Null), "a null answer stands");
    same!(open(store, Some("r")).await?, ["r/a"], "an answered request is not listed");
    let answers = vec![(Text::from("b"), stands.clone()), ("c".into(), Value::Null)];
    for _ in 0..2 {
        same!(store.inbox(&lease).await?.answers, answers, "the inbox keeps answers, in order");
    }

    store.append(&lease, 0, closing(&["a", "b", "c"], commit(Waiting, 2))).await?;
    same!(store.inbox(&lease).await?, Inbox::default(), "closing takes an answer from the inbox");
    same!(settle("b", 3.into()).await?, Settled::Lost(stands.clone()), "an answer stays readable");
    same!(settle("a", 3.into()).await?, Settled::Closed, "a closed request takes no answer");

    store.append(&lease, 0, asking(&["a", "b"])).await?;
    same!(open(store, Some("r")).await?, ["r/a"], "a request opens again");
    let kept = [(Text::from("b"), stands)];
    same!(store.inbox(&lease).await?.answers, kept, "a request that opens again keeps its answer");
    Ok(())
}

async fn cancels(store: &dyn RunStore) -> Checked {
    fails!(store.request_cancel("none").await, NotFound(_), "a cancel needs a run");
    let lease = start(store, "cancel", asking(&["a", "b"])).await?;
    let settle = |id| store.settle("cancel", id, true.into());
    settle("a").await?;
    store.request_cancel("cancel").await?;
    store.append(&lease, 0, commit(Running, 2)).await?;
    same!(store.inbox(&lease).await?.cancel, true, "a cancel stays until the run ends");
    same!(settle("b").await?, Settled::Closed, "no answer is taken after a cancel");
    same!(settle("a").await?, Settled::Lost(true.into()), "an answer before a cancel stands");

    store.append(&lease, 0, Commit { status: Cancelled, ..asking(&["c"]) }).await?;
    same!(store.inbox(&lease).await?, Inbox::default(), "the end of a run empties its inbox");
    same!(open(store, Some("cancel")).await?.len(), 0, "the end of a run closes its requests");
    store.request_cancel("cancel").await?;
    store.append(&lease, 0, asking(&["b"])).await?;
    same!(store.inbox(&lease).await?.cancel, false, "a run that has ended ignores a cancel");
    same!(settle("b").await?, Settled::Won, "a resumed run takes answers");

    store.request_cancel("cancel").await?;
    store.append(&lease, 0, Commit { cancel_read: true, ..asking(&["d"]) }).await?;
    same!(store.inbox(&lease).await?.cancel, false, "a cancel that was read is forgotten");
    same!(settle("d").await?, Settled::Won, "a run that has read its cancel takes answers");
    Ok(())
}

async fn letters(store: &dyn RunStore) -> Checked {
    fails!(store.post("none", 0.into()).await, NotFound(_), "a letter needs a run");
    let lease = start(store, "mail", commit(Waiting, 1)).await?;
    let post =
        async |letter: u64| store.post("mail", letter.into()).await.map(Option::unwrap_or_default);
    let (first, second) = (post(1).await?, post(2).await?);
    let both = [(first, Value::from(1)), (second, 2.into())];
    same!(store.inbox(&lease).await?.letters, both, "letters come oldest first");
    store.append(&lease, 0, Commit { letters_read: vec![second], ..commit(Waiting, 2) }).await?;
    store.release(lease).await?;
    same!(store.due(at(0), 99).await?.contains(&"mail".into()), true, "a letter makes a run due");

    let lease = store.acquire("mail", HOUR).await?;
    store.append(&lease, 0, commit(Cancelled, 3)).await?;
    let third = post(3).await?;
    same!([first, second].contains(&third), false, "no number is given twice");
    let left = [(first, Value::from(1)), (third, 3.into())];
    same!(store.inbox(&lease).await?.letters, left, "a letter stays until a commit has read it");
    store.append(&lease, 0, commit(Completed, 4)).await?;
    same!(store.post("mail", 4.into()).await?, None::<u64>, "a completed run takes no letter");
    Ok(())
}

async fn fidelity(store: &dyn RunStore) -> Checked {
    let value = Value::from(awkward(127));
    let request = Request::new("q", "node", RequestKind::Event, "paid");
    let request = request.with_subject(&value).with_deadline(Some(at(i64::MAX)));
    let first = Commit { opened: vec![(request.clone(), value.clone())], ..commit(Waiting, 1) };
    let lease = start(store, "exact", first).await?;
    let stored = store.request("exact", "q").await?;
    same!(stored, StoredRequest::new("exact", request, value.clone()), "a request reads back");
    store.settle("exact", "q", value.clone()).await?;
    same!(
        store.request("exact", "q").await?.answer,
        Some(value.clone()),
        "a request has its answer"
    );
    let answer = store.inbox(&lease).await?.answers.pop().unwrap_or_default().1;
    for found in [stored.request.subject(), &stored.form, &answer] {
        same!(found.to_string(), value.to_string(), "JSON keeps its key order and its numbers");
    }
    Ok(())
}
