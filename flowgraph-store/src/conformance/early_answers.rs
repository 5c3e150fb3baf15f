use super::runs::{asking, commit, start};
use crate::RunStatus::{Failed, Waiting};
use crate::StoreError::NotFound;
use crate::{RunStore, Settled};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Text, Timestamp, Value};
use futures::future::join;

/// Checks [`RunStore::settle_ahead`], on an empty store.
pub async fn early_answers(store: &dyn RunStore) -> Result<(), super::Violation> {
    let ahead = async |run: &str, id: &str, answer: i64| {
        let request = Request::new(id, "node", RequestKind::Completion, "key");
        store.settle_ahead(run, &request, answer.into()).await
    };
    let lease = start(store, "r", asking(&["open", "closed"])).await?;
    fails!(ahead("none", "a", 1).await, NotFound(_), "an early answer needs a run");

    let race = join(ahead("r", "a", 1), ahead("r", "a", 1)).await;
    let (first, second) = (race.0?, race.1?);
    let race = if first == Settled::Won { [first, second] } else { [second, first] };
    same!(race, [Settled::Won, Settled::Lost(1.into())], "one of two early answers wins");
    same!(store.request("r", "a").await?.answer, Some(Value::from(1)), "an early answer is kept");
    same!(store.inbox(&lease).await?.answers.len(), 0, "an early answer waits for its request");
    same!(store.open_requests(None).await?.len(), 2, "an early answer opens no request");

    let mut opening = asking(&["a"]);
    (opening.status, opening.closed) = (Waiting, vec!["closed".into()]);
    store.append(&lease, 0, opening).await?;
    let answers = [(Text::from("a"), Value::from(1))];
    same!(store.inbox(&lease).await?.answers, answers, "a request opens with its early answer");
    same!(ahead("r", "closed", 2).await?, Settled::Closed, "a closed request takes no answer");
    store.release(lease).await?;
    let due = store.due(Timestamp::from_micros(0), 9).await?;
    same!(due, [Text::from("r")], "an early answer makes its run due once the request opens");
    same!(ahead("r", "open", 2).await?, Settled::Won, "an open request is settled as ever");

    store.request_cancel("r").await?;
    same!(ahead("r", "b", 3).await?, Settled::Closed, "a cancelled run takes no early answer");
    let _ended = start(store, "q", commit(Failed, 1)).await?;
    same!(ahead("q", "b", 3).await?, Settled::Closed, "a run that has ended takes no early answer");
    fails!(store.request("q", "b").await, NotFound(_), "an answer that is not taken is not kept");
    Ok(())
}
