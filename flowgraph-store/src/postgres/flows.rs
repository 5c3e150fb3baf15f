use super::PostgresStore;
use super::db::{Columns, Db, int, key, to_json, word};
use crate::flow::Save;
use crate::{Change, ChangeKind, FlowStore, FlowUpdate, Revision, SavedFlow, StoreError};
use flowgraph::Timestamp;
use tokio_postgres::Row;

/// Writers take turns, so that no change appears behind a cursor that a reader has passed.
const TURN: &str = "LOCK changes IN EXCLUSIVE MODE";

#[async_trait::async_trait]
impl FlowStore for PostgresStore {
    async fn create_flow(&self, flow: SavedFlow, actor: &str) -> Result<SavedFlow, StoreError> {
        let (actor, keep) = (actor.to_owned(), self.revisions);
        self.with(move |mut db| async move {
            db.begin(TURN).await?;
            let sql = "SELECT EXISTS (SELECT FROM flows WHERE id = $1), coalesce(max(version), 0) FROM changes WHERE flow = $1";
            match db.one(sql, &[&key(&flow.id)], |row| Ok((row.at(0)?, row.count(1)?))).await?.unwrap_or_default() {
                (true, _) => Err(StoreError::taken("flow", &flow.id)),
                (false, last) => save(db, Save::create(flow, last, &actor)?, keep).await,
            }
        })
        .await
    }

    async fn flow(&self, id: &str) -> Result<SavedFlow, StoreError> {
        let id = id.to_owned();
        self.with(|db| async move { find(&db, &id).await }).await
    }

    async fn flows(&self) -> Result<Vec<SavedFlow>, StoreError> {
        self.with(|db| async move {
            db.all("SELECT flow FROM flows ORDER BY id", &[], |row| row.json(0)).await
        })
        .await
    }

    async fn update_flow(
        &self,
        id: &str,
        expected: u64,
        update: FlowUpdate,
        actor: &str,
    ) -> Result<SavedFlow, StoreError> {
        let (id, actor, keep) = (id.to_owned(), actor.to_owned(), self.revisions);
        self.with(move |mut db| async move {
            db.begin(TURN).await?;
            let next = Save::update(find(&db, &id).await?.at_version(expected)?, update, &actor)?;
            save(db, next, keep).await
        })
        .await
    }

    async fn delete_flow(&self, id: &str, expected: u64, actor: &str) -> Result<(), StoreError> {
        let (id, actor) = (id.to_owned(), actor.to_owned());
        self.with(move |mut db| async move {
            db.begin(TURN).await?;
            let old = find(&db, &id).await?.at_version(expected)?;
            db.run("DELETE FROM flows WHERE id = $1", &[&key(&id)]).await?;
            announce(&db, &Change::of(&old, ChangeKind::Deleted, &actor, Timestamp::now())).await?;
            db.commit().await
        })
        .await
    }

    async fn revisions(&self, id: &str) -> Result<Vec<Revision>, StoreError> {
        let (own, sql) = (
            key(id),
            "SELECT version, name, actor, at, graph FROM revisions WHERE flow = $1 ORDER BY version DESC",
        );
        let revisions =
            self.with(move |db| async move { db.all(sql, &[&own], revision).await }).await?;
        if revisions.is_empty() { Err(StoreError::missing("flow", id)) } else { Ok(revisions) }
    }

    async fn changes(&self, after: u64, limit: usize) -> Result<Vec<Change>, StoreError> {
        let sql = "SELECT cursor, flow, version, kind, actor, at FROM changes WHERE cursor > $1 ORDER BY cursor LIMIT $2";
        self.with(move |db| async move { db.all(sql, &[&int(after), &int(limit)], change).await })
            .await
    }
}

async fn find(db: &Db, id: &str) -> Result<SavedFlow, StoreError> {
    let found =
        db.one("SELECT flow FROM flows WHERE id = $1", &[&key(id)], |row| row.json(0)).await?;
    found.ok_or_else(|| StoreError::missing("flow", id))
}

async fn save(
    db: Db,
    Save { flow, revision, changes }: Save,
    keep: usize,
) -> Result<SavedFlow, StoreError> {
    let id = key(&flow.id);
    db.run(
        "INSERT INTO flows VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET flow = $2",
        &[&id, &to_json(&flow)?],
    )
    .await?;
    if let Some(Revision { version, name, graph, actor, at }) = revision {
        let sql = "INSERT INTO revisions VALUES ($1, $2, $3, $4, $5, $6)";
        db.run(
            sql,
            &[&id, &int(version), &key(&name), &key(&actor), &at.as_micros(), &to_json(&graph)?],
        )
        .await?;
        let sql = "DELETE FROM revisions WHERE flow = $1 AND version IN (
            SELECT version FROM revisions WHERE flow = $1 ORDER BY version DESC OFFSET $2)";
        db.run(sql, &[&id, &int(keep)]).await?;
    }
    for change in &changes {
        announce(&db, change).await?;
    }
    db.commit().await.map(|()| flow)
}

async fn announce(
    db: &Db,
    Change { flow, version, kind, actor, at, .. }: &Change,
) -> Result<(), StoreError> {
    let sql = "INSERT INTO changes VALUES (DEFAULT, $1, $2, $3, $4, $5)";
    db.run(sql, &[&key(flow), &int(*version), &word(kind)?, &key(actor), &at.as_micros()])
        .await
        .map(drop)
}

fn revision(row: &Row) -> Result<Revision, StoreError> {
    Ok(Revision {
        version: row.count(0)?,
        name: row.text(1)?,
        actor: row.text(2)?,
        at: row.time(3)?,
        graph: row.json(4)?,
    })
}

fn change(row: &Row) -> Result<Change, StoreError> {
    Ok(Change {
        cursor: row.count(0)?,
        flow: row.text(1)?,
        version: row.count(2)?,
        kind: row.word(3)?,
        actor: row.text(4)?,
        at: row.time(5)?,
    })
}
