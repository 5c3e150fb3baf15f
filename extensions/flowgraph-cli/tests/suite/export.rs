use crate::support::Folder;

const PARENT: &str = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook, auth: bearer, connection: my-hook}}
  - {id: child, kind: sub_workflow, config: {flow: child}}
edges: [{from: hook, to: child}]";
const CHILD: &str = "
nodes:
  - {id: start, kind: trigger, config: {on: flow}}
  - {id: sum, kind: code, config: {language: javascript, source: return items}}
edges: [{from: start, to: sum}]";

#[test]
fn a_service_gets_its_sub_flows_and_only_what_they_need() {
    let folder = Folder::with(&[("parent.yaml", PARENT), ("child.yaml", CHILD)]);
    folder.json("export parent.yaml out --git https://git.example/engine", 0);
    let read =
        |name: &str| std::fs::read_to_string(folder.0.path().join("out").join(name)).unwrap();
    assert!(
        read("Cargo.toml")
            .contains(r#"git = "https://git.example/engine", features = ["javascript"]"#)
    );
    assert!(read("src/sub_flows.json").contains("return items"));
    assert!(read(".env.example").contains("\nWEBHOOK_MY_HOOK_SECRET=\n"));
    assert!(
        !read("flowgraph.toml").contains("slack") && !folder.0.path().join("out/engine").exists()
    );
}

#[test]
fn the_copy_of_the_engine_has_every_crate_that_the_service_needs() {
    let folder = Folder::with(&[("child.yaml", CHILD)]);
    folder.json("export child.yaml out", 0);
    let out = folder.0.path().join("out");
    let workspace = std::fs::read_to_string(out.join("engine/Cargo.toml")).unwrap();
    let path_in = |line: &str| Some(line.split_once("path = \"")?.1.split_once('"')?.0.to_owned());

    assert!(out.join("engine/flowgraph-exec/machine/build.rs").is_file());

    let mut to_visit = vec![out.clone()];
    let mut visited = std::collections::BTreeSet::new();
    while let Some(package) = to_visit.pop() {
        assert!(package.join("src").is_dir(), "{} is missing", package.display());
        assert!(!package.join("tests").exists());
        if !visited.insert(package.canonicalize().unwrap()) {
            continue;
        }
        let manifest = std::fs::read_to_string(package.join("Cargo.toml")).unwrap();
        let dependencies = manifest.split("\n[").find(|table| table.starts_with("dependencies]"));
        for line in dependencies.unwrap_or_default().lines() {
            let name = line.split([' ', '.']).next().unwrap();
            let shared = workspace.lines().find(|it| it.starts_with(&format!("{name} = ")));
            if let Some(path) = path_in(line) {
                to_visit.push(package.join(path));
            } else if let Some(path) = shared.and_then(path_in) {
                to_visit.push(out.join("engine").join(path));
            }
        }
    }
    assert!(visited.iter().any(|package| package.ends_with("flowgraph-connect")));
}

#[test]
fn a_refused_export_writes_nothing() {
    let folder = Folder::with(&[
        ("parent.yaml", PARENT),
        ("child.yaml", CHILD),
        ("a\"b.yaml", CHILD),
        ("bad.yaml", "nodes: []"),
    ]);
    for (line, code) in [
        ("parent.yaml .", 2),
        ("parent.yaml child.yaml", 2),
        ("a\"b.yaml out", 2),
        ("parent.yaml out --engine .", 2),
        ("bad.yaml out", 1),
    ] {
        assert_eq!(folder.run(&format!("export {line}")).code, code, "{line}");
        assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 4, "{line}");
    }
}

#[test]
fn a_service_gets_the_providers_and_interpreters_that_its_nodes_name() {
    let flow = "
settings: {profiles: {quick: {model: groq/small}}}
nodes:
  - {id: start, kind: trigger}
  - {id: a, kind: agent, config: {prompt: Hi, model: anthropic/large}}
  - {id: b, kind: agent, config: {prompt: Hi, profile: quick}}
  - {id: c, kind: code, config: {language: python, source: return 1}}
edges: [{from: start, to: a}, {from: a, to: b}, {from: b, to: c}]";
    let folder = Folder::with(&[("f.yaml", flow)]);
    folder.json("export f.yaml out --git https://git.example/engine", 0);
    let read =
        |name: &str| std::fs::read_to_string(folder.0.path().join("out").join(name)).unwrap();
    let config = read("flowgraph.toml");
    let tables: Vec<_> = config.lines().filter(|line| line.starts_with("[models")).collect();
    assert_eq!(tables, [r#"[models.providers."anthropic"]"#, r#"[models.providers."groq"]"#]);
    assert!(read("Dockerfile").contains(" python3 "));
}

#[test]
fn a_service_is_told_which_parts_of_plugins_to_add() {
    let parent = PARENT.replace("auth: bearer", "auth: stripe, key: =item | order_id");
    let child = "
nodes:
  - {id: start, kind: trigger, config: {on: source, source: queue}}
  - {id: file, kind: file_ticket}
edges: [{from: start, to: file}]";
    let folder = Folder::with(&[("parent.yaml", &parent), ("child.yaml", child)]);
    let out = folder.0.path().join("out");
    folder.json("export parent.yaml out --git https://git.example/engine", 1);
    assert!(!out.exists());

    let said = folder.json("export parent.yaml out --git https://git.example/engine --plugins", 0);
    let parts = flowgraph::value!([
        {"type": "kind", "name": "file_ticket"},
        {"type": "function", "name": "order_id"},
        {"type": "source", "name": "queue"},
        {"type": "verifier", "name": "stripe"},
    ]);
    assert_eq!(said["plugins"], parts);
    assert!(
        std::fs::read_to_string(out.join("README.md")).unwrap().contains("POST /hooks/parent`")
    );
    for file in ["README.md", "src/main.rs"] {
        let text = std::fs::read_to_string(out.join(file)).unwrap();
        assert!(text.contains(r#"node kind "file_ticket", with `Engine::with_kind`"#), "{text}");
        assert!(text.contains(r#"source "queue", with `Flows::with_source`"#), "{text}");
        assert!(text.contains(r#"verifier "stripe", with `Flows::with_verifier`"#), "{text}");
    }
}

#[test]
fn a_plugins_function_is_found_wherever_it_is_called() {
    let flow = "
settings: {functions: ['def own: in_functions;']}
nodes:
  - {id: start, kind: trigger}
  - {id: file, kind: file_ticket, config: {fields: [{title: '{{ item | in_kind | own }}'}]}}
  - id: post
    kind: http_request
    config: {method: POST, url: 'https://shop.example/', body: '=item | one | other(1; 2)'}
    undo: {tool: gmail_send, connection: work, args: {to: '=result | in_undo'}}
edges: [{from: start, to: file}, {from: file, to: post}]";
    let folder = Folder::with(&[("f.yaml", flow)]);
    let said = folder.json("export f.yaml out --git https://git.example/engine --plugins", 0);
    let names: Vec<_> = said["plugins"].elements().iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["file_ticket", "in_functions", "in_kind", "in_undo", "one", "other"]);
    let config = std::fs::read_to_string(folder.0.path().join("out/flowgraph.toml")).unwrap();
    assert!(config.contains(r#"[connections.gmail."work"]"#), "{config}");
}
