use crate::support::Folder;

const FLOW: &str = "
nodes: [{id: start, kind: trigger}, {id: ten, kind: split_out, config: {from: '=[range(10)]'}}]
edges: [{from: start, to: ten}]";

#[test]
fn a_limit_can_be_set_for_files_graphs_and_runs() {
    let folder = Folder::with(&[("flow.yaml", FLOW)]);
    assert_eq!(folder.json("run flow.yaml --set-limit items=10", 0)["output"].elements().len(), 10);
    assert_eq!(folder.json("run flow.yaml --set-limit items=9", 1)["error"]["code"], "item_limit");
    folder.json("--set-limit nodes=1 validate flow.yaml --set-limit items=5", 2);
    let report = folder.json("validate flow.yaml --set-limit nodes=1", 1);
    assert_eq!(report["diagnostics"].elements()[0]["code"], "too_large");
    for (limit, words) in [
        ("file_size=10", "larger than 10 bytes"),
        ("itmes=1", "the limits are file_size,"),
        ("value_depth=101", "can be is 100"),
        ("items=many", "whole number"),
    ] {
        let done = folder.run(&format!("run flow.yaml --set-limit {limit}"));
        assert!(done.code == 2 && done.err.contains(words), "{}", done.err);
    }
}

#[test]
fn a_refused_file_names_the_cause() {
    let folder = Folder::with(&[
        ("flow.yaml", FLOW),
        ("rows.csv", "a,b\n1,2\n"),
        ("text.json", "\"a,b\""),
        ("fenced.toml", "```toml\nformat = 1\n```\n"),
        ("pasted.toml", "\nformat =\u{a0}1\n"),
    ]);
    folder.json("run flow.yaml --input text.json", 0);
    for (option, cause) in [
        ("--input rows.csv", "plain text"),
        ("--config fenced.toml", "Markdown"),
        ("--config pasted.toml", "no-break space"),
    ] {
        let done = folder.run(&format!("run flow.yaml {option}"));
        assert!(done.code == 2 && done.err.contains(cause), "{}", done.err);
    }
}

#[test]
fn findings_about_a_huge_file_have_one_line_each() {
    let folder =
        Folder::with(&[("flow.json", &format!("{{\"nodes\": [{}[]]}}", "[],".repeat(300_000)))]);
    let done = folder.run("validate flow.json");
    assert!(done.code == 1 && done.err.contains("more than 100000 nodes"), "{}", done.err);
    assert_eq!(done.err.lines().count(), 2, "{}", done.err);
}
