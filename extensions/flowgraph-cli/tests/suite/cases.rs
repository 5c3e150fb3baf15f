//! `test`, and slips in `--mocks`.

use crate::support::Folder;
use flowgraph::value;

const VAT: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: vat, kind: code, config: {source: 'return 2 * 100;'}}
edges: [{from: start, to: vat}]";

#[test]
fn a_folder_is_tested_with_its_subfolders_and_javascript_runs() {
    let folder = Folder::with(&[]);
    let case =
        |gross| format!("{{flow: ../vat.yaml, expect: {{status: completed, output: [{gross}]}}}}");
    for (name, text) in [
        ("t/vat.yaml", VAT),
        ("t/a/right.yaml", &case(200)),
        ("t/a/deep/slip.yaml", "expcet: {status: completed}"),
        ("t/b/list.yaml", "[{expect: {status: completed}}]"),
        ("t/b/wrong.yaml", &case(1)),
        ("t/.hidden/wrong.yaml", &case(1)),
    ] {
        let path = folder.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", folder.0.path().join("t/a/up")).unwrap();
    let report = folder.json("test t/b t", 1);
    assert!(report["passed"] == 1 && report["failed"] == 3, "{report}");
    assert_eq!(report["skipped"].elements().len(), 1);
}

#[test]
fn only_the_mocks_that_a_command_is_given_are_checked() {
    let folder = Folder::with(&[
        ("vat.yaml", VAT),
        ("bare.yaml", "nodes: [{id: start, kind: trigger}]"),
        ("slip.yaml", "code: {vta: [{value: 1}]}"),
        ("unused.yaml", "answers: {vat: [{approve: true}]}"),
    ]);
    let done = folder.json("run vat.yaml --mocks unused.yaml --db db --run-id r", 0);
    assert_eq!(done["output"], value!([200]));
    folder.json("save vat.yaml --db db", 0);
    for line in ["run vat.yaml", "dry-run vat.yaml", "start vat --db db", "fork r vat.yaml --db db"]
    {
        let done = folder.run(&format!("{line} --mocks slip.yaml"));
        assert!(done.code == 1 && done.err.contains("did you mean `vat`?"), "{line}: {}", done.err);
    }
    folder.json("fork r bare.yaml --db db", 0);
}

#[test]
fn mocks_run_no_program_of_the_config() {
    let shell = VAT.replace("source: 'return 2 * 100;'", "language: shell, source: 'echo 1'");
    let config = "code.shell = '/bin/sh'";
    let folder = Folder::with(&[("f.yaml", &shell), ("c.toml", config), ("m.json", "{}")]);
    assert_eq!(folder.json("run f.yaml --config c.toml --mocks m.json", 0)["output"], value!([{}]));
}

#[test]
fn runs_of_the_last_release_are_recorded_and_go_on_with_mocks_that_match_nothing() {
    let mocks = "tools: {shop__pay: [{when: {args: {what: else}}}]}";
    let folder = Folder::with(&[("m.yaml", mocks), ("flowgraph.toml", "")]);
    let stored =
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1.0/sqlite/runs.db");
    std::fs::copy(stored, folder.0.path().join("db")).unwrap();
    let done = folder.run("show plan-completed --db db --case");
    assert_eq!(done.code, 0, "{}", done.err);
    folder.json(r#"answer payment-mocked ok.0 {"approve":true} --db db --mocks m.yaml"#, 0);
}
