use crate::support::Folder;
use flowgraph::value;

const FLOW: &str = "
nodes: [{id: start, kind: trigger}, {id: job, kind: tool_call, config: {tool: render}}]
edges: [{from: start, to: job}]";

#[test]
fn a_pending_call_is_completed_once_by_its_key() {
    let folder =
        Folder::with(&[("flow.yaml", FLOW), ("mocks.yaml", "tools: {render: [{pending: 1h}]}")]);
    for run in ["a:1", "b"] {
        let paused =
            folder.json(&format!("run flow.yaml --mocks mocks.yaml --db db --run-id {run}"), 3);
        assert_eq!(paused["waiting"][0]["message"], format!("{run}:job.0").as_str());
    }
    assert_eq!(folder.json("complete a:job.0 1 --db db", 2)["error"]["code"], "unknown_key");
    assert_eq!(
        folder.json("complete b:job.0 1 --db db --scope s", 2)["error"]["code"],
        "other_scope"
    );
    assert_eq!(folder.run("complete b:job.0 --db db").code, 2);
    assert_eq!(folder.json("complete b:other.0 1 --db db", 1)["status"], "not_awaited");

    assert_eq!(
        folder.json(r#"complete a:1:job.0 {"n":1} --db db"#, 0)["output"],
        value!([{"n": 1}])
    );
    let again = folder.json("complete a:1:job.0 2 --db db", 0);
    assert_eq!(again, value!({"run_id": "a:1", "status": "already_completed"}));
    let failed = folder.json("complete b:job.0 --error No --code refused --db db", 1);
    assert_eq!(failed["error"]["code"], "refused");
}
