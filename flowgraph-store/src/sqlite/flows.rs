use super::SqliteStore;
use super::db::{Columns, Db, Json, Word, int};
use crate::flow::Save;
use crate::{Change, ChangeKind, FlowStore, FlowUpdate, Revision, SavedFlow, StoreError};
use flowgraph::Timestamp;
use rusqlite::Row;

#[async_trait::async_trait]
impl FlowStore for SqliteStore {
    async fn create_flow(&self, flow: SavedFlow, actor: &str) -> Result<SavedFlow, StoreError> {
        let (actor, keep) = (actor.to_owned(), self.revisions);
        self.writing(move |db| {
            let id = [flow.id.as_str()];
            if db.one("SELECT 1 FROM flows WHERE id = ?", id, |_| Ok(()))?.is_some() {
                return Err(StoreError::taken("flow", &flow.id));
            }
            let sql = "SELECT version FROM changes WHERE flow = ? ORDER BY version DESC";
            let last = db.one(sql, id, |row| row.count(0))?.unwrap_or(0);
            save(db, Save::create(flow, last, &actor)?, keep)
        })
        .await
    }

    async fn flow(&self, id: &str) -> Result<SavedFlow, StoreError> {
        let id = id.to_owned();
        self.reading(move |db| find(db, &id)).await
    }

    async fn flows(&self) -> Result<Vec<SavedFlow>, StoreError> {
        self.reading(|db| db.all("SELECT flow FROM flows ORDER BY id", [], |row| row.json(0))).await
    }

    async fn update_flow(
        &self,
        id: &str,
        expected: u64,
        update: FlowUpdate,
        actor: &str,
    ) -> Result<SavedFlow, StoreError> {
        let (id, actor, keep) = (id.to_owned(), actor.to_owned(), self.revisions);
        self.writing(move |db| {
            save(db, Save::update(find(db, &id)?.at_version(expected)?, update, &actor)?, keep)
        })
        .await
    }

    async fn delete_flow(&self, id: &str, expected: u64, actor: &str) -> Result<(), StoreError> {
        let (id, actor) = (id.to_owned(), actor.to_owned());
        self.writing(move |db| {
            let old = find(db, &id)?.at_version(expected)?;
            db.run("DELETE FROM flows WHERE id = ?", [&id])?;
            db.run("DELETE FROM revisions WHERE flow = ?", [&id])?;
            announce(db, &Change::of(&old, ChangeKind::Deleted, &actor, Timestamp::now()))
        })
        .await
    }

    async fn revisions(&self, id: &str) -> Result<Vec<Revision>, StoreError> {
        let id = id.to_owned();
        self.reading(move |db| {
            let sql = "SELECT version, name, actor, at, graph FROM revisions
                WHERE flow = ? ORDER BY version DESC";
            let revisions = db.all(sql, [&id], revision)?;
            if revisions.is_empty() { Err(StoreError::missing("flow", &id)) } else { Ok(revisions) }
        })
        .await
    }

    async fn changes(&self, after: u64, limit: usize) -> Result<Vec<Change>, StoreError> {
        let sql = "SELECT cursor, flow, version, kind, actor, at FROM changes
            WHERE cursor > ? ORDER BY cursor LIMIT ?";
        self.reading(move |db| db.all(sql, (int(after), int(limit)), change)).await
    }
}

fn find(db: &Db, id: &str) -> Result<SavedFlow, StoreError> {
    let found = db.one("SELECT flow FROM flows WHERE id = ?", [id], |row| row.json(0))?;
    found.ok_or_else(|| StoreError::missing("flow", id))
}

fn save(
    db: &Db,
    Save { flow, revision, changes }: Save,
    keep: usize,
) -> Result<SavedFlow, StoreError> {
    let id = flow.id.as_str();
    db.run("REPLACE INTO flows VALUES (?, ?)", (id, Json(&flow)))?;
    if let Some(Revision { version, name, graph, actor, at }) = revision {
        let row = (id, int(version), name.as_str(), actor.as_str(), at.as_micros(), Json(graph));
        db.run("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)", row)?;
        let sql = "DELETE FROM revisions WHERE flow = ?1 AND version NOT IN (
            SELECT version FROM revisions WHERE flow = ?1 ORDER BY version DESC LIMIT ?2)";
        db.run(sql, (id, int(keep)))?;
    }
    changes.iter().try_for_each(|change| announce(db, change))?;
    Ok(flow)
}

fn announce(db: &Db, change: &Change) -> Result<(), StoreError> {
    let Change { flow, version, kind, actor, at, .. } = change;
    let row = (flow.as_str(), int(*version), Word(kind), actor.as_str(), at.as_micros());
    db.run("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row).map(drop)
}

fn revision(row: &Row) -> rusqlite::Result<Revision> {
    Ok(Revision {
        version: row.count(0)?,
        name: row.text(1)?,
        actor: row.text(2)?,
        at: row.time(3)?,
        graph: row.json(4)?,
    })
}

fn change(row: &Row) -> rusqlite::Result<Change> {
    Ok(Change {
        cursor: row.count(0)?,
        flow: row.text(1)?,
        version: row.count(2)?,
        kind: row.get::<_, Word<_>>(3)?.0,
        actor: row.text(4)?,
        at: row.time(5)?,
    })
}
