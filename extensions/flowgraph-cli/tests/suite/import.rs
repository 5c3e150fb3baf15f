use crate::support::Folder;

const WORKFLOW: &str = r#"{"nodes": [{"name": "Child", "type": "n8n-nodes-base.executeWorkflow", "parameters": {"workflowId": "7"}}]}"#;

#[test]
fn an_import_prints_the_flow_apart_from_its_warnings_and_writes_nothing() {
    let folder = Folder::with(&[("old.json", WORKFLOW), ("other.json", "[1]")]);
    let (plain, json) = (folder.run("import old.json --yaml"), folder.json("import old.json", 0));
    assert_eq!(
        json["graph"],
        flowgraph::Value::from(plain.out.parse::<flowgraph::Graph>().unwrap())
    );
    assert_eq!(json["ids"]["Child"], "child");
    assert_eq!(json["runnable"], false);
    assert!(plain.err.contains("runnable: no"), "{}", plain.err);
    assert!(
        plain.err.contains("warning[needs_setup] at child.parameters.workflowId"),
        "{}",
        plain.err
    );
    assert_eq!(folder.run("import other.json").code, 2);
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2);
}
