use crate::support::Folder;
use flowgraph::{Graph, value};

const TYPO: &str = "# Greets.
nodes:
  - {id: start, kind: trigger}
  - {id: user, kind: transform, config: {value: {email: a}}}
  - id: mail  # the last step
    kind: transform
    confg:
      value: |
        To: {{ nodes.user.item.emial }}
        Hello
edges: [{from: start, to: user}, {from: user, to: mail}]
";

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.0.path().join(name)).unwrap()
}

#[test]
fn a_finding_has_its_line_and_a_fix_keeps_the_comments() {
    let folder =
        Folder::with(&[("flow.yaml", &TYPO.replace("confg", "config")), ("two.yaml", TYPO)]);
    let shown = folder.run("validate flow.yaml").err;
    for part in [
        "error[unknown_property]: `user` emits no property `emial`",
        "flow.yaml:9:32",
        "^^^^^ did you mean `email`?",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(folder.json("validate two.yaml --fix", 0)["ops"].elements().len(), 2);
    assert_eq!(read(&folder, "two.yaml"), TYPO);
    assert_eq!(folder.run("validate two.yaml --fix").code, 0);
    assert_eq!(
        read(&folder, "two.yaml"),
        TYPO.replace("confg", "config").replace("emial", "email")
    );
}

#[test]
fn an_edit_names_the_comments_that_it_removes_and_a_refused_one_changes_nothing() {
    let (good, bad) = (
        r#"[{"op": "remove_node", "id": "mail"}]"#,
        r#"[{"op": "remove_node", "node_id": "mail"}]"#,
    );
    let folder = Folder::with(&[("flow.yaml", TYPO), ("good.json", good), ("bad.json", bad)]);
    assert_eq!(folder.json("edit flow.yaml bad.json", 1)["graph"], value!(null));
    assert_eq!(
        (folder.run("edit flow.yaml bad.json").code, read(&folder, "flow.yaml").as_str()),
        (1, TYPO)
    );
    let shown = folder.run("edit flow.yaml good.json --layout").err;
    assert!(shown.contains("- comment: # the last step"), "{shown}");
    let edited: Graph = read(&folder, "flow.yaml").parse().unwrap();
    assert_eq!(edited.nodes().filter(|node| node.as_object().contains_key("position")).count(), 2);
    assert!(read(&folder, "flow.yaml").starts_with("# Greets.\n"));
}

#[test]
fn diff_and_merge_compare_files() {
    let (ours, theirs) = (TYPO.replace("email: a", "email: b"), TYPO.replace("Hello", "Hi"));
    let folder = Folder::with(&[
        ("base", TYPO),
        ("ours", &ours),
        ("theirs", &theirs),
        ("other", &TYPO.replace("email: a", "email: c")),
    ]);
    assert_eq!(folder.json("diff base ours", 0)["ops"].elements().len(), 1);
    assert_eq!(folder.run("merge base ours theirs").out, ours.replace("Hello", "Hi"));
    assert_eq!(
        folder.json("merge base ours other", 1)["conflicts"][0]["field"],
        "config.value.email"
    );
}

#[test]
fn a_merge_fails_on_errors_that_neither_side_had() {
    let base = "settings: {functions: ['def twice: . * 2;']}
nodes:
  - {id: start, kind: trigger}
  - {id: sum, kind: transform, config: {value: 1}}
  - {id: faulty, kind: limit, config: {count: many}}
edges: [{from: start, to: sum}, {from: sum, to: faulty}]
";
    let folder = Folder::with(&[
        ("base", base),
        ("calls", &base.replace("value: 1", "value: '=1 | twice'")),
        ("drops", &base.replace("def twice", "def double")),
        ("renames", &base.replace("faulty", "first")),
    ]);
    for command in ["merge base calls drops", "merge base drops calls"] {
        let merged = folder.json(command, 1);
        assert_eq!(merged["conflicts"], value!([]));
        let nodes: Vec<_> = merged["diagnostics"].elements().iter().map(|it| &it["node"]).collect();
        assert_eq!(nodes, ["sum"]);
        let shown = folder.run(command).err;
        assert!(shown.contains("neither side had") && shown.contains("twice"), "{shown}");
    }
    // An old error is not new on a renamed node.
    for command in ["merge base calls renames", "merge base renames calls"] {
        assert_eq!(folder.json(command, 0)["diagnostics"], value!([]));
    }
}

#[test]
fn contracts_and_pictures_print() {
    let folder = Folder::with(&[("flow.yaml", TYPO)]);
    assert_eq!(folder.json("kinds", 0)["kinds"][0]["name"], "trigger");
    assert_eq!(
        folder.json("kinds approval", 0)["outputs"],
        value!(["approved", "rejected", "timeout"])
    );
    assert!(folder.run("kinds aproval").err.contains("approval"));
    assert_eq!(folder.json("schema", 0)["required"], value!(["nodes"]));
    assert!(
        folder.run("draw flow.yaml").out.starts_with("flowchart")
            && folder.run("draw flow.yaml --svg").out.contains("<svg")
    );
}

#[test]
fn a_saved_file_keeps_its_comments_line_ends_and_encoding() {
    let rename = r#"[{"op": "rename_node", "id": "user", "new_id": "person"}]"#;
    let add = r#"[{"op": "update_node", "id": "mail", "patch": {"notes": "hi"}}]"#;
    let folder = Folder::with(&[("rename.json", rename), ("add.json", add)]);
    let text = TYPO.replace("confg", "config").replace("emial", "email");
    let text = text.replace("Hello", "Hello {{ nodes.user.item.email }}").replace('\n', "\r\n");
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let path = folder.0.path().join("flow.yaml");
    for encode in encodings {
        std::fs::write(&path, encode(&text)).unwrap();
        assert_eq!(folder.run("edit flow.yaml rename.json").code, 0);
        assert_eq!(std::fs::read(&path).unwrap(), encode(&text.replace("user", "person")));
        assert_eq!(folder.run("edit flow.yaml add.json").code, 0);
        let bytes = std::fs::read(&path).unwrap();
        let anew = flowgraph::decode_text(&bytes).unwrap();
        assert_eq!(anew.matches('\n').count(), anew.matches("\r\n").count());
        assert_eq!(bytes, encode(&anew));
    }
}

#[test]
fn edits_and_merges_keep_anchors_and_comments() {
    let anchored = "nodes:\n- {id: a, kind: trigger, metadata: &m {x: 1}}\n- {id: b, kind: trigger, metadata: *m}\n";
    let add = r#"[{"op": "update_node", "id": "a", "patch": {"notes": "hi"}}]"#;
    let named = format!("{TYPO}name: x  # theirs\n");
    let folder = Folder::with(&[
        ("flow.yaml", anchored),
        ("add.json", add),
        ("base", TYPO),
        ("theirs", &named),
    ]);
    assert_eq!(folder.run("edit flow.yaml add.json").code, 0);
    assert_eq!(read(&folder, "flow.yaml"), anchored.replace("1}}", "1}, notes: hi}"));
    assert_eq!(folder.run("merge base base theirs").out, named);
}

#[test]
fn javascript_is_parsed_with_no_config() {
    let flow = "nodes:
  - {id: start, kind: trigger}
  - id: js
    kind: code
    config:
      source: |
        const a = 1;
        return {a: a +};
edges: [{from: start, to: js}]
";
    let folder = Folder::with(&[("flow.yaml", flow)]);
    for command in ["validate", "dry-run"] {
        let done = folder.run(&format!("{command} flow.yaml"));
        assert_ne!(done.code, 0);
        assert!(done.err.contains("error[code_syntax]: line 2: "), "{}", done.err);
        assert!(done.err.contains("flow.yaml:8:23"), "{}", done.err);
    }
}

#[test]
fn a_built_in_toolkit_that_is_not_connected_is_a_missing_connection() {
    let flow = "
nodes:
  - {id: start, kind: trigger}
  - {id: mail, kind: tool_call, config: {tool: gmail_send, args: {to: a@b.example, subject: Hi, body: Hi}}}
edges: [{from: start, to: mail}]";
    let slack = "connections.slack.team.token = 'a-long-token'";
    let folder = Folder::with(&[("f.yaml", flow), ("slack.toml", slack)]);
    for line in ["validate f.yaml", "validate f.yaml --config slack.toml"] {
        let missing =
            flowgraph::value!([{"toolkit": "gmail", "name": "gmail", "connected": false}]);
        assert_eq!(folder.json(line, 0)["connections"], missing, "{line}");
    }
    let refused = folder.run("run f.yaml --config slack.toml");
    assert!(
        refused.code != 0 && refused.err.contains("whose toolkit has no connection"),
        "{}",
        refused.err
    );
}
