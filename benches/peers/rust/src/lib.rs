//! The least that a durable run can write: one synced SQLite transaction a step.

pub use flowgraph_bench_harness::*;

/// The rows of the payload of a `durable` workload.
pub fn durable_rows(case: &Case) -> usize {
    if case.workload.contains("_100k") { ROWS_100KB } else { 0 }
}

/// A WAL database with the one table `log(key, body)`.
pub fn open_db(folder: &Folder) -> rusqlite::Connection {
    let db = rusqlite::Connection::open(folder.path().join("run.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
         CREATE TABLE log(seq INTEGER PRIMARY KEY, key TEXT NOT NULL, body BLOB NOT NULL);",
    )
    .unwrap();
    db
}

/// Gives the log 2 MB and starts it over, as in a database that has been in use for a while.
pub fn grow_log(db: &rusqlite::Connection) {
    db.execute_batch(
        "CREATE TABLE filler AS SELECT zeroblob(2000000); DROP TABLE filler;
         PRAGMA wal_checkpoint(RESTART);",
    )
    .unwrap();
}

/// One transaction.
pub fn append(db: &rusqlite::Connection, key: &str, body: &impl serde::Serialize) {
    let mut insert = db.prepare_cached("INSERT INTO log(key, body) VALUES (?1, ?2)").unwrap();
    insert.execute((key, serde_json::to_vec(body).unwrap())).unwrap();
}

pub fn last_body<T: serde::de::DeserializeOwned>(db: &rusqlite::Connection) -> Option<T> {
    let sql = "SELECT body FROM log ORDER BY seq DESC LIMIT 1";
    let body: Vec<u8> = db.query_row(sql, (), |row| row.get(0)).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

pub fn row_count(db: &rusqlite::Connection) -> usize {
    db.query_row("SELECT count(*) FROM log", (), |row| row.get::<_, u32>(0)).unwrap() as usize
}

/// Checks the rows that `items` has kept of `count`.
pub fn check_kept(kept: &[serde_json::Value], count: usize) {
    check_rows(kept.iter().map(|row| row["y"].as_u64()), count);
}
