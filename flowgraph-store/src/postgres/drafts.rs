use super::PostgresStore;
use super::db::{Columns, Db, key, to_json};
use crate::{Draft, DraftList, DraftStore, DraftUpdate, StoreError};

#[async_trait::async_trait]
impl DraftStore for PostgresStore {
    async fn create_draft(&self, draft: Draft) -> Result<Draft, StoreError> {
        let draft = draft.first_version()?;
        self.with(|db| async move {
            let added = db
                .run(
                    "INSERT INTO drafts VALUES ($1, $2) ON CONFLICT DO NOTHING",
                    &[&key(&draft.id), &to_json(&draft)?],
                )
                .await?;
            if added == 0 { Err(StoreError::taken("draft", &draft.id)) } else { Ok(draft) }
        })
        .await
    }

    async fn draft(&self, id: &str) -> Result<Draft, StoreError> {
        let id = id.to_owned();
        self.with(|db| async move { find(&db, &id, "").await }).await
    }

    async fn drafts(&self) -> Result<DraftList, StoreError> {
        self.with(|db| async move {
            let (sql, mut list) =
                ("SELECT id, draft FROM drafts ORDER BY id", DraftList::default());
            for (id, draft) in db.all(sql, &[], |row| Ok((row.text(0)?, row.json(1)))).await? {
                list.add(id, draft);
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
        self.with(move |mut db| async move {
            db.begin("").await?;
            let draft =
                find(&db, &id, "FOR UPDATE").await?.at_version(expected)?.next_version(update)?;
            db.run("UPDATE drafts SET draft = $2 WHERE id = $1", &[&key(&id), &to_json(&draft)?])
                .await?;
            db.commit().await.map(|()| draft)
        })
        .await
    }

    async fn delete_draft(&self, id: &str, expected: Option<u64>) -> Result<(), StoreError> {
        let id = id.to_owned();
        self.with(move |mut db| async move {
            db.begin("").await?;
            if let Some(expected) = expected {
                find(&db, &id, "FOR UPDATE").await?.at_version(expected)?;
            }
            match db.run("DELETE FROM drafts WHERE id = $1", &[&key(&id)]).await? {
                0 => Err(StoreError::missing("draft", &id)),
                _ => db.commit().await,
            }
        })
        .await
    }
}

async fn find(db: &Db, id: &str, lock: &str) -> Result<Draft, StoreError> {
    let found = db
        .one(&format!("SELECT draft FROM drafts WHERE id = $1 {lock}"), &[&key(id)], |row| {
            row.json(0)
        })
        .await?;
    found.ok_or_else(|| StoreError::missing("draft", id))
}
