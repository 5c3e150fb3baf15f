use super::{Violation, awkward, graph};
use crate::StoreError::{DraftConflict, Exists, Invalid, NotFound};
use crate::{Draft, DraftStore, DraftUpdate, Origin};
use flowgraph::Timestamp;
use futures::future::join;

/// Checks a [`DraftStore`].
pub async fn draft_store(store: &dyn DraftStore) -> Result<(), Violation> {
    let (edit, long) = (DraftUpdate::default, "x".repeat(101));
    for id in ["", ".", "..", "../up", "a/b", "a\\b", "/a", "A", "a\0", "é", &long] {
        let draft = Draft::new(id, "Bad", graph("1"), Origin::Import);
        fails!(store.create_draft(draft).await, Invalid(_), "a draft's id follows the rule");
        fails!(store.draft(id).await, NotFound(_), "no draft has a bad id");
        fails!(store.update_draft(id, 1, edit()).await, NotFound(_), "an update needs a draft");
        fails!(store.delete_draft(id, None).await, NotFound(_), "a deletion needs a draft");
    }

    let new = Draft::new("d", "D", awkward(127), Origin::Chat).with_base("flow", u64::MAX);
    let (a, b) = join(store.create_draft(new.clone()), store.create_draft(new.clone())).await;
    let (first, lost) = if a.is_ok() { (a?, b) } else { (b?, a) };
    fails!(lost, Exists(_), "one of two creations wins");
    let (created, updated) = (first.created, first.created);
    same!(created > Timestamp::default(), true, "the store sets the times");
    same!(first, Draft { version: 1, created, updated, ..new.clone() }, "a draft starts at 1");
    same!(store.draft("d").await?, first, "a draft reads back");
    let found = store.draft("d").await?.graph.to_json();
    same!(found, new.graph.to_json(), "a graph keeps its key order and its numbers");

    let rename = |name| store.update_draft("d", 1, edit().with_name(name));
    let (a, b) = join(rename("E"), rename("F")).await;
    let (name, won, lost) = if a.is_ok() { ("E", a?, b) } else { ("F", b?, a) };
    fails!(lost, DraftConflict(now) if *now == won, "the loser of two updates gets the draft");
    let expected = Draft { name: name.into(), version: 2, updated: won.updated, ..first };
    same!(store.draft("d").await?, expected, "an update changes only what it names");
    let third = store.update_draft("d", 2, edit().with_graph(graph("3")).with_base("g", 7)).await?;
    let expected = Draft { version: 3, graph: graph("3"), updated: third.updated, ..expected };
    same!(third, expected.with_base("g", 7), "an update sets the graph and the base");

    let plain = store.create_draft(Draft::new("c-1_", "C", graph("1"), Origin::Canvas)).await?;
    let list = store.drafts().await?;
    same!((list.drafts, list.unreadable.len()), (vec![plain, third], 0), "drafts are listed by id");

    fails!(store.delete_draft("d", Some(2)).await, DraftConflict(_), "a deletion must fit");
    store.delete_draft("d", Some(3)).await?;
    store.delete_draft("c-1_", None).await?;
    fails!(store.draft("d").await, NotFound(_), "a deleted draft is gone");
    same!(store.drafts().await?.drafts.len(), 0, "a deleted draft is not listed");
    Ok(())
}
