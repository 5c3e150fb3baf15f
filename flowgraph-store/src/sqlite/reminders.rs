use super::Sqlite;
use super::db::{Columns, Db, int};
use crate::backend::{Append, Reminders, Stored};
use crate::json::word;
use crate::{Reminder, Topic};
use flowgraph::{Scope, Text, Timestamp};
use rusqlite::Row;

#[async_trait::async_trait]
impl Reminders for Sqlite {
    async fn reminders(
        &self,
        scope: &Scope,
        topic: Topic,
        now: Timestamp,
        limit: usize,
    ) -> Stored<Vec<Reminder>> {
        let sql = "SELECT topic, key, number, run, request, at, error_code, due
            FROM reminders INDEXED BY reminders_due_in_scope
            WHERE scope = ? AND topic = ? AND due <= ? ORDER BY due, number LIMIT ?";
        let topic = word(&topic)?;
        self.reading(scope, move |db, scope| {
            db.all(sql, (scope, topic, now.as_micros(), int(limit)), read)
        })
        .await
    }

    async fn remind(&self, scope: &Scope, mut reminder: Reminder) -> Stored<()> {
        self.writing(scope, move |db, scope| {
            if reminder.number != 0 && !delete(db, scope, &reminder)? {
                return Ok(());
            }
            let sql = "SELECT 1 FROM runs WHERE scope = ?1 AND id = ?2 AND status IN ('running', 'waiting')
                AND (?3 = '' OR EXISTS (SELECT 1 FROM requests WHERE scope = ?1 AND run = ?2 AND id = ?3 AND open))";
            if reminder.due.is_none() && !db.exists(sql, [scope, &reminder.run, &reminder.request])? {
                reminder.due = Some(Reminder::AT_ONCE);
            }
            put(db, scope, &reminder)
        })
        .await
    }

    async fn dismiss(&self, scope: &Scope, reminder: Reminder) -> Stored<()> {
        self.writing(scope, move |db, scope| delete(db, scope, &reminder).map(drop)).await
    }

    async fn scopes_with_reminders(&self, topic: Topic, now: Timestamp) -> Stored<Vec<Scope>> {
        let sql = "SELECT DISTINCT scope FROM reminders INDEXED BY reminders_due WHERE topic = ? AND due <= ?";
        let topic = word(&topic)?;
        self.reading_all(move |db| db.all(sql, (topic, now.as_micros()), |row| row.scope(0))).await
    }
}

/// Leaves the reminders of a commit, and sees to those about what it closes or ends.
pub(super) fn apply(db: &Db, scope: &str, run: &str, append: &Append) -> Stored<()> {
    append.reminders.iter().try_for_each(|reminder| put(db, scope, reminder))?;
    let close = |about: &str, params: &[&str]| {
        let table = "reminders INDEXED BY reminders_of_run";
        let delete = format!("DELETE FROM {table} WHERE {about} AND topic IN ('asks', 'waits')");
        db.run(&delete, rusqlite::params_from_iter(params))?;
        let update = format!("UPDATE {table} SET due = 0 WHERE {about} AND due IS NULL");
        db.run(&update, rusqlite::params_from_iter(params)).map(drop)
    };
    if append.status.has_ended() {
        return close("scope = ? AND run = ?", &[scope, run]);
    }
    let about_request = "scope = ? AND run = ? AND request = ?";
    append.closed.iter().try_for_each(|request| close(about_request, &[scope, run, request]))
}

pub(super) fn forget_failures(db: &Db, scope: &str, run: &str) -> Stored<()> {
    let sql = "DELETE FROM reminders INDEXED BY reminders_of_run WHERE scope = ? AND run = ? AND topic = 'failures'";
    db.run(sql, [scope, run]).map(drop)
}

fn put(db: &Db, scope: &str, reminder: &Reminder) -> Stored<()> {
    let row = (
        scope,
        word(&reminder.topic)?,
        reminder.key.as_str(),
        reminder.run.as_str(),
        reminder.request.as_str(),
        reminder.at.as_micros(),
        reminder.error_code.as_deref(),
        reminder.due.map(Timestamp::as_micros),
    );
    db.run("REPLACE INTO reminders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
}

fn delete(db: &Db, scope: &str, reminder: &Reminder) -> Stored<bool> {
    let sql =
        "DELETE FROM reminders WHERE ? IN (0, number) AND scope = ? AND topic = ? AND key = ?";
    let row = (int(reminder.number), scope, word(&reminder.topic)?, reminder.key.as_str());
    Ok(db.run(sql, row)? > 0)
}

fn read(row: &Row) -> rusqlite::Result<Reminder> {
    Ok(Reminder {
        topic: row.word(0)?,
        key: row.text(1)?,
        number: row.count(2)?,
        run: row.text(3)?,
        request: row.text(4)?,
        at: row.time(5)?,
        error_code: row.get::<_, Option<String>>(6)?.map(Text::from),
        due: Some(row.time(7)?),
    })
}
