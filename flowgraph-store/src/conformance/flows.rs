use super::{Checked, Violation, awkward, graph};
use crate::ChangeKind::{Created, Deleted, Disabled, Enabled, Updated};
use crate::StoreError::{Exists, FlowConflict, NotFound};
use crate::{FlowStore, FlowUpdate, Revision, SavedFlow};
use flowgraph::{Text, Timestamp};
use futures::future::join;

/// Checks a [`FlowStore`].
pub async fn flow_store(store: &dyn FlowStore) -> Result<(), Violation> {
    feed(store).await?;
    versions(store).await?;
    revisions(store).await
}

fn edit() -> FlowUpdate {
    FlowUpdate::default()
}

async fn feed(store: &dyn FlowStore) -> Checked {
    store.create_flow(SavedFlow::new("feed", "Feed", graph("1")), "ada").await?;
    store.update_flow("feed", 1, edit().with_enabled(true), "bob").await?;
    store.update_flow("feed", 2, edit().with_enabled(true).with_name("New"), "cy").await?;
    let both = edit().with_enabled(false).with_require_approval(true).with_metadata(7);
    let last = store.update_flow("feed", 3, both, "di").await?;
    same!((last.enabled, last.require_approval), (false, true), "an update sets the switches");
    same!(store.flow("feed").await?.metadata, 7, "an update sets the metadata");
    fails!(store.delete_flow("feed", 3, "ed").await, FlowConflict(_), "a deletion must fit");
    store.delete_flow("feed", 4, "ed").await?;
    fails!(store.flow("feed").await, NotFound(_), "a deleted flow is gone");
    fails!(store.revisions("feed").await, NotFound(_), "a deleted flow has no revisions");
    fails!(store.delete_flow("feed", 4, "ed").await, NotFound(_), "a deletion needs a flow");
    fails!(store.update_flow("feed", 4, edit(), "ed").await, NotFound(_), "an update needs a flow");
    let again = store.create_flow(SavedFlow::new("feed", "Feed", graph("2")), "flo").await?;
    same!(again.version, 5, "the versions of an id go on after a deletion");
    same!(store.revisions("feed").await?.len(), 1, "a new flow has one revision");

    let changes = store.changes(0, usize::MAX).await?;
    let found: Vec<_> = changes.iter().map(|it| (it.kind, it.version, it.actor.as_str())).collect();
    let expected = [
        (Created, 1, "ada"),
        (Enabled, 2, "bob"),
        (Updated, 3, "cy"),
        (Updated, 4, "di"),
        (Disabled, 4, "di"),
        (Deleted, 4, "ed"),
        (Created, 5, "flo"),
    ];
    same!(found, expected, "the feed has each change");
    let last = changes.last().map(|it| (it.flow.as_str(), it.at));
    same!(last, Some(("feed", again.updated)), "a change names its flow and time");
    let mut cursor = 0;
    for change in changes {
        same!(change.cursor > cursor, true, "cursors grow");
        let next = std::mem::replace(&mut cursor, change.cursor);
        same!(store.changes(next, 1).await?, [change], "the feed resumes from a cursor");
    }
    for end in [cursor, u64::MAX] {
        same!(store.changes(end, 1).await?.len(), 0, "nothing follows the last change");
    }
    Ok(())
}

async fn versions(store: &dyn FlowStore) -> Checked {
    let new = SavedFlow {
        enabled: true,
        require_approval: true,
        ..SavedFlow::new("a", "A", awkward(127))
    };
    let create = || store.create_flow(new.clone(), "ada");
    let (a, b) = join(create(), create()).await;
    let (first, lost) = if a.is_ok() { (a?, b) } else { (b?, a) };
    fails!(lost, Exists(_), "one of two creations wins");
    let (created, updated) = (first.created, first.created);
    same!(created > Timestamp::default(), true, "the store sets the times");
    same!(first, SavedFlow { version: 1, created, updated, ..new.clone() }, "a flow starts at 1");
    same!(store.flow("a").await?, first, "a flow reads back");
    let revision = store.revisions("a").await?.pop().map(|it| it.graph.to_json());
    for found in [revision.unwrap_or_default(), store.flow("a").await?.graph.to_json()] {
        same!(found, new.graph.to_json(), "a graph keeps its key order and its numbers");
    }

    let rename = |name| store.update_flow("a", 1, edit().with_name(name), "ada");
    let (a, b) = join(rename("B"), rename("C")).await;
    let (name, won, lost) = if a.is_ok() { ("B", a?, b) } else { ("C", b?, a) };
    fails!(lost, FlowConflict(now) if *now == won, "the loser of two updates gets the flow");
    let expected = SavedFlow { name: name.into(), version: 2, updated: won.updated, ..first };
    same!(store.flow("a").await?, expected, "an update changes only what it names");
    let ids: Vec<Text> = store.flows().await?.into_iter().map(|flow| flow.id).collect();
    same!(ids, ["a", "feed"], "flows are listed by id");
    Ok(())
}

async fn revisions(store: &dyn FlowStore) -> Checked {
    let mut flow = store.create_flow(SavedFlow::new("r", "1", graph("1")), "ada").await?;
    for version in 1..25 {
        let name = (version + 1).to_string();
        let update = edit().with_graph(graph(&name)).with_name(name);
        flow = store.update_flow("r", version, update, "bob").await?;
    }
    store.update_flow("r", 25, edit().with_enabled(true).with_require_approval(true), "cy").await?;
    let kept = store.revisions("r").await?;
    let versions: Vec<_> = kept.iter().map(|revision| revision.version).collect();
    same!(versions, (6..=25).rev().collect::<Vec<_>>(), "the last 20 revisions are kept");
    same!(kept.first(), Some(&Revision::new(&flow, "bob")), "a revision has its actor and time");

    fails!(store.rollback("r", 26, 5, "di").await, NotFound(_), "a rollback needs a revision");
    fails!(store.rollback("r", 25, 6, "di").await, FlowConflict(_), "a rollback must fit");
    let back = store.rollback("r", 26, 6, "di").await?;
    let old = SavedFlow { name: "6".into(), graph: graph("6"), updated: back.updated, ..flow };
    let expected = SavedFlow { version: 27, enabled: true, require_approval: true, ..old };
    same!(back, expected, "a rollback restores only the name and the graph");
    let newest = store.revisions("r").await?.into_iter().next();
    same!(newest, Some(Revision::new(&back, "di")), "a rollback makes a revision");
    Ok(())
}
