//! What the workloads work on, and what must come out.

use serde_json::{Value, json};

/// The sleeps of the two branches of `skew`, in milliseconds.
pub const SKEW: [[u64; 4]; 2] = [[100, 10, 100, 10], [10, 100, 10, 100]];
/// The sleep of the middle step of `many`, in milliseconds.
pub const MANY_SLEEP_MS: u64 = 50;
/// The rows of a payload of 1 MB.
pub const ROWS_1MB: usize = 1000;
/// The rows of a payload of 100 KB.
pub const ROWS_100KB: usize = 100;

/// A row of about 1,000 bytes of JSON.
pub fn payload_row(id: usize) -> Value {
    let (name, text) = (format!("row-{id:06}"), format!("{id:06} lorem ipsum ").repeat(49));
    json!({"id": id, "name": name, "ok": id.is_multiple_of(2), "tags": ["a", "b", "c"], "text": text})
}

/// So many of those rows.
pub fn payload(rows: usize) -> Value {
    (0..rows).map(payload_row).collect()
}

/// `{"n": 0}`, with a payload under `data` unless `rows` is 0.
pub fn seed(rows: usize) -> Value {
    let mut item = json!({"n": 0});
    if rows > 0 {
        item["data"] = payload(rows);
    }
    item
}

/// One step of `chain`: `n = n + 1`.
pub fn increment(item: &mut Value) {
    item["n"] = json!(item["n"].as_u64().unwrap() + 1);
}

/// The input of `items`.
pub fn rows(count: usize) -> Vec<Value> {
    (0..count).map(|x| json!({"x": x})).collect()
}

/// The map of `items`: `y = x * 2`.
pub fn map_row(mut row: Value) -> Value {
    row["y"] = json!(row["x"].as_u64().unwrap() * 2);
    row
}

/// The filter of `items`: `y % 3 == 0`.
pub fn keep_row(row: &Value) -> bool {
    row["y"].as_u64().unwrap().is_multiple_of(3)
}

/// Checks the `y` of each row that `items` has kept of `count`.
pub fn check_rows(kept: impl IntoIterator<Item = Option<u64>>, count: usize) {
    let wanted = (0..count as u64).step_by(3).map(|x| Some(x * 2));
    assert!(kept.into_iter().eq(wanted), "the wrong rows were kept");
}

/// Checks that `payload` has left `data` as it was, and that step `i` has set `f<i>` to `i`.
pub fn check_payload(item: &Value, data: &Value, steps: usize) {
    assert!(item["data"] == *data, "the payload has changed");
    (0..steps).for_each(|step| assert_eq!(item[format!("f{step}")], step));
}

/// Sleeps on tokio's timer.
pub async fn sleep_ms(ms: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(ms)).await;
}
