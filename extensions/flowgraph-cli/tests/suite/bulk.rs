//! `runs`, and the commands that take its filter.

use crate::support::Folder;
use flowgraph::Value;

fn flow(path: &str) -> String {
    format!(
        "nodes:
  - {{id: start, kind: trigger}}
  - {{id: get, kind: http_request, config: {{url: 'https://shop.example/{path}'}}}}
edges: [{{from: start, to: get}}]"
    )
}

const ASK: &str = "
nodes: [{id: start, kind: trigger}, {id: ask, kind: approval, config: {message: Ok}}]
edges: [{from: start, to: ask}]";

/// Two runs of the saved flow `order` that have failed, each with mocks of its own.
fn failed_orders() -> Folder {
    let mocks = |delay| format!("http: {{get: [{{error: down, delay: {delay}}}]}}");
    let folder = Folder::with(&[
        ("order.yaml", &flow("old")),
        ("ask.yaml", ASK),
        ("one.yaml", &mocks("1s")),
        ("other.yaml", &mocks("2s")),
    ]);
    folder.json("save order.yaml --db d.db", 0);
    folder.json("start order --db d.db --mocks one.yaml", 1);
    folder.json("start order --db d.db --mocks other.yaml", 1);
    folder
}

fn column(reply: &Value, key: &str) -> Vec<Value> {
    reply["runs"].elements().iter().map(|run| run[key].clone()).collect()
}

#[test]
fn runs_shows_the_error_and_the_version_of_those_that_pass() {
    let folder = failed_orders();
    let listed = folder.run("runs --db d.db --flow order --error tool_error --since 1h").out;
    assert_eq!(
        listed.matches("order  version 1  error[tool_error] at get: down\n").count(),
        2,
        "{listed}"
    );
    let newest = folder.json("runs --db d.db", 0)["runs"][0].clone();
    let shown = folder
        .json(&format!("show {} --db d.db --no-trace", newest["run_id"].as_str().unwrap()), 0);
    assert_eq!(
        (&shown["error"]["message"], &newest["error"]["message"]),
        (&"down".into(), &"down".into())
    );
    assert!(shown["calls"].elements().is_empty());
    for filter in ["--error other", "--before 1h", "--flow order --flow-version 2"] {
        assert_eq!(folder.run(&format!("runs --db d.db {filter}")).out, "");
    }
}

#[test]
fn a_filter_resumes_and_forks_each_run_with_what_it_started_with() {
    let folder = failed_orders();
    let preview = folder.json("resume --db d.db --error tool_error --preview", 0);
    let resumed = folder.json("resume --db d.db --error tool_error", 1);
    assert_eq!(column(&resumed, "run_id"), column(&preview, "run_id"));
    assert_eq!(column(&resumed, "status"), ["failed", "failed"]);
    assert_eq!(column(&resumed, "error"), column(&folder.json("runs --db d.db", 0), "error"));
    let rows = folder.run("resume --db d.db --error tool_error").out;
    assert_eq!(rows.matches("  failed  error[tool_error] at get: down\n").count(), 2, "{rows}");
    assert_eq!(
        column(&folder.json("runs --db d.db", 0), "error_code"),
        ["tool_error", "tool_error"]
    );

    std::fs::write(folder.0.path().join("order.yaml"), "nodes: [{id: start, kind: trigger}]")
        .unwrap();
    folder.json("save order.yaml --db d.db --expect 1", 0);
    std::fs::write(folder.0.path().join("unsaved.yaml"), flow("old")).unwrap();
    folder.json("run unsaved.yaml --db d.db --mocks one.yaml", 1);
    let forked = folder.json("fork --db d.db --error tool_error", 1);
    let errors = column(&forked, "error");
    assert_eq!(errors.iter().filter(|error| error["code"] == "not_found").count(), 1, "{forked}");
    let completed = folder.json("runs --db d.db --status completed", 0);
    assert_eq!(column(&completed, "flow_version"), [2, 2]);
    assert!(column(&folder.json("fork --db d.db --flow order", 0), "run_id").is_empty());
}

#[test]
fn a_filter_cancels_what_has_not_ended_and_cannot_be_left_out() {
    let folder = failed_orders();
    for run in ["a", "b"] {
        folder.json(&format!("run ask.yaml --db d.db --run-id {run}"), 3);
    }
    for line in ["cancel --db d.db", "cancel a --db d.db --since 1h", "fork a --db d.db"] {
        assert_eq!(folder.run(line).code, 2, "{line}");
    }
    let done = folder.run("cancel --db d.db --since 1h");
    assert_eq!((done.code, done.out.as_str()), (0, "a  cancelled\nb  cancelled\n"));
}

#[test]
fn an_answer_among_many_requests_lists_only_the_oldest() {
    let items = Value::from_iter(0..50).to_string();
    let folder = Folder::with(&[("ask.yaml", ASK), ("items.json", &items)]);
    folder.json("run ask.yaml --db d.db --run-id r --input items.json", 3);
    let said = folder.run(r#"answer r ask.0 {"approve":true} --db d.db"#).err;
    assert_eq!(said.matches("waiting for approval").count(), 20, "{said}");
    assert!(said.contains("ask.20:") && said.contains("and for 29 more"), "{said}");
    assert_eq!(folder.run("runs --db d.db").out.matches("approval ask.").count(), 49);
}

#[test]
fn an_error_of_no_node_is_listed_as_it_is_shown() {
    let folder = Folder::with(&[("ask.yaml", ASK)]);
    let failed = folder.json("run ask.yaml --db d.db --set-limit journal_size=1", 1);
    let listed = folder.json("runs --db d.db", 0);
    assert_eq!([&listed["runs"][0]["error"]["node"], &failed["error"]["node"]], ["", ""]);
    assert!(folder.run("runs --db d.db").out.contains("error[journal_limit]: the run's"));
}
