use super::SqliteStore;
use super::db::{Columns, Db, Json};
use crate::{Draft, DraftList, DraftStore, DraftUpdate, StoreError};

#[async_trait::async_trait]
impl DraftStore for SqliteStore {
    async fn create_draft(&self, draft: Draft) -> Result<Draft, StoreError> {
        let draft = draft.first_version()?;
        self.writing(move |db| {
            let sql = "INSERT INTO drafts VALUES (?, ?) ON CONFLICT DO NOTHING";
            let added = db.run(sql, (draft.id.as_str(), Json(&draft)))?;
            if added == 0 { Err(StoreError::taken("draft", &draft.id)) } else { Ok(draft) }
        })
        .await
    }

    async fn draft(&self, id: &str) -> Result<Draft, StoreError> {
        let id = id.to_owned();
        self.reading(move |db| find(db, &id)).await
    }

    async fn drafts(&self) -> Result<DraftList, StoreError> {
        self.reading(|db| {
            let mut list = DraftList::default();
            for id in db.all("SELECT id FROM drafts ORDER BY id", [], |row| row.text(0))? {
                list.add(id.clone(), find(db, &id));
            }
            Ok(list)
        })
        .await
    }

    async fn update_draft(
        &self,
        id: &str,
        expected: u64,
        update: DraftUpdate,
    ) -> Result<Draft, StoreError> {
        let id = id.to_owned();
        self.writing(move |db| {
            let draft = find(db, &id)?.at_version(expected)?.next_version(update)?;
            db.run("UPDATE drafts SET draft = ? WHERE id = ?", (Json(&draft), &id))?;
            Ok(draft)
        })
        .await
    }

    async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), StoreError> {
        let id = id.to_owned();
        self.writing(move |db| {
            if let Some(expected) = expected {
                find(db, &id)?.at_version(expected)?;
            }
            let deleted = db.run("DELETE FROM drafts WHERE id = ?", [&id])?;
            if deleted == 0 { Err(StoreError::missing("draft", &id)) } else { Ok(()) }
        })
        .await
    }
}

fn find(db: &Db, id: &str) -> Result<Draft, StoreError> {
    let found = db.one("SELECT draft FROM drafts WHERE id = ?", [id], |row| row.json(0))?;
    found.ok_or_else(|| StoreError::missing("draft", id))
}
