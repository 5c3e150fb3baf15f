use super::{Violation, awkward};
use crate::{Entry, EntryStore};
use flowgraph::Value;
use futures::future::join;

/// Checks an [`EntryStore`].
pub async fn entry_store(store: &dyn EntryStore) -> Result<(), Violation> {
    same!(store.entry("k").await?, None, "an absent entry is none");
    same!(store.put_entry("k", 1, 0.into()).await?, false, "only version 0 creates");
    for version in 0..2 {
        let put = |value: i64| store.put_entry("k", version, value.into());
        let (a, b) = join(put(1), put(2)).await;
        let (a, b) = (a?, b?);
        same!(a != b, true, "one of two writes wins");
        let won = Entry::new("k", version + 1, Value::from(if a { 1 } else { 2 }));
        same!(store.entry("k").await?, Some(won), "the winner's value reads back");
    }
    let value = Value::from(awkward(127));
    store.put_entry("k", 2, value.clone()).await?;
    let found = store.entry("k").await?.map(|entry| entry.value.to_string());
    same!(found, Some(value.to_string()), "a value keeps its key order and its numbers");

    same!(store.delete_entry("k", 2).await?, false, "a deletion must fit");
    let (a, b) = join(store.delete_entry("k", 3), store.delete_entry("k", 3)).await;
    same!(a? != b?, true, "one of two deletions wins");
    same!(store.entry("k").await?, None, "a deleted entry is gone");

    for key in ["p_/\u{10ffff}", "p_/a", "p_/B", "p_/", "p_", "p_0", "px/a", "P_/a"] {
        store.put_entry(key, 0, Value::Null).await?;
    }
    let keys = async |after, limit| {
        let page = store.entries("p_/", after, limit).await;
        page.map(|page| page.into_iter().map(|entry| entry.key).collect::<Vec<_>>())
    };
    let all = ["p_/", "p_/B", "p_/a", "p_/\u{10ffff}"];
    same!(keys("", usize::MAX).await?, all, "a prefix is plain text, and keys sort by bytes");
    same!(keys("p_/", 2).await?, &all[1..3], "a page starts after a key");
    same!(keys("q", 9).await?.len(), 0, "no page starts past the prefix");
    Ok(())
}
