//! Whether today's output has all that a release's had.

use flowgraph::Value;

/// The first place where `actual` lacks something of `expected`. An object may have more keys,
/// except in a run's `output`, which is the flow's own data.
pub(super) fn difference(expected: &Value, actual: &Value) -> Option<String> {
    match (expected, actual) {
        (Value::Object(_), Value::Object(_)) => expected.members().find_map(|(key, _)| {
            member_difference(expected, actual, key).map(|found| format!(".{key}{found}"))
        }),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new.iter()).enumerate().find_map(|(index, (old, new))| {
                difference(old, new).map(|found| format!("[{index}]{found}"))
            })
        }
        _ => exact_difference(expected, actual),
    }
}

fn member_difference(expected: &Value, actual: &Value, key: &str) -> Option<String> {
    let old = &expected[key];
    let Some(new) = actual.get(key) else {
        return Some(format!(" is missing from {actual}"));
    };
    match key {
        "output" => difference(old, new).or_else(|| exact_difference(old, new)),
        // Parallel passes open their requests in any order.
        "waiting" => difference(&by_id(old), &by_id(new)),
        // Release 0.1.0 reported a node that got past a failure as completed, with no error.
        "status"
            if *old == "completed" && *new == "failed" && emitted_codes(expected).count() > 0 =>
        {
            None
        }
        "error" if old.is_null() && emitted_codes(expected).any(|code| *code == new["code"]) => {
            None
        }
        _ => difference(old, new),
    }
}

/// The order of keys counts too.
fn exact_difference(expected: &Value, actual: &Value) -> Option<String> {
    let old = expected.to_string();
    let new = actual.to_string();
    (old != new).then(|| format!(" was {old}, and is {new}"))
}

fn by_id(requests: &Value) -> Value {
    let mut sorted = requests.elements().to_vec();
    sorted.sort_by_key(|request| request["id"].to_string());
    sorted.into_iter().collect()
}

/// The codes of the error records that a node emitted.
fn emitted_codes(node: &Value) -> impl Iterator<Item = &Value> {
    let items = node["ports"].members().flat_map(|(_, items)| items.elements());
    items.filter_map(|item| item["error"].get("code"))
}

#[test]
fn only_additions_and_routed_failures_are_let_through() {
    let differs =
        |old: &str, new: &str| difference(&old.parse().unwrap(), &new.parse().unwrap()).is_some();
    assert!(!differs(r#"{"a": [{"b": 1}]}"#, r#"{"a": [{"b": 1, "c": 2}]}"#));
    assert!(differs(r#"{"a": [{"b": 1}]}"#, r#"{"a": [{"b": 2}]}"#));
    assert!(differs(r#"{"a": [1]}"#, r#"{"a": [1, 1]}"#));
    assert!(differs(r#"{"a": null}"#, "{}"));
    assert!(differs(r#"{"output": [{"b": 1}]}"#, r#"{"output": [{"b": 1, "c": 2}]}"#));

    let routed =
        r#"{"status": "completed", "error": null, "ports": {"error": [{"error": {"code": "x"}}]}}"#;
    assert!(!differs(routed, &routed.replace("completed", "failed")));
    assert!(!differs(routed, &routed.replace("null", r#"{"code": "x"}"#)));
    assert!(differs(routed, &routed.replace("null", r#"{"code": "y"}"#)));
    assert!(differs(r#"{"status": "completed"}"#, r#"{"status": "failed"}"#));
}
