use super::Postgres;
use super::statement::{Columns, sql};
use crate::backend::{Reminders, Stored};
use crate::json::word;
use crate::{Reminder, Topic};
use flowgraph::{Scope, Timestamp};
use tokio_postgres::Row;

#[async_trait::async_trait]
impl Reminders for Postgres {
    async fn reminders(
        &self,
        scope: &Scope,
        topic: Topic,
        now: Timestamp,
        limit: usize,
    ) -> Stored<Vec<Reminder>> {
        let sql =
            "SELECT topic, key, number, run, request, at, error_code, due FROM flowgraph.reminders
            WHERE scope = $1 AND topic = $2 AND due <= $3 ORDER BY due, number LIMIT $4";
        self.read(sql!(sql, scope, word(&topic)?.as_str(), now, limit)).await?.all(read)
    }

    async fn remind(&self, scope: &Scope, reminder: Reminder) -> Stored<()> {
        let statement = sql!(
            "SELECT flowgraph.remind($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            scope,
            word(&reminder.topic)?.as_str(),
            &reminder.key,
            reminder.number,
            &reminder.run,
            &reminder.request,
            reminder.at,
            reminder.error_code.as_ref(),
            reminder.due,
        );
        self.write(statement).await.map(drop)
    }

    async fn dismiss(&self, scope: &Scope, reminder: Reminder) -> Stored<()> {
        let sql = "DELETE FROM flowgraph.reminders WHERE scope = $1 AND topic = $2 AND key = $3 AND $4 IN (0, number)";
        let topic = word(&reminder.topic)?;
        self.write(sql!(sql, scope, topic.as_str(), &reminder.key, reminder.number)).await.map(drop)
    }

    async fn scopes_with_reminders(&self, topic: Topic, now: Timestamp) -> Stored<Vec<Scope>> {
        let sql = "SELECT DISTINCT scope FROM flowgraph.reminders WHERE topic = $1 AND due <= $2";
        self.read(sql!(sql, word(&topic)?.as_str(), now)).await?.all(|row| row.scope(0))
    }
}

fn read(row: &Row) -> Stored<Reminder> {
    Ok(Reminder {
        topic: row.word(0)?,
        key: row.text(1)?,
        number: row.count(2)?,
        run: row.text(3)?,
        request: row.text(4)?,
        at: row.time(5)?,
        error_code: row.text_or_null(6)?,
        due: row.time_or_null(7)?,
    })
}
