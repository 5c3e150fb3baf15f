use crate::support::{with_paths, yaml};
use flowgraph::Value;
use flowgraph_exec::Engine;
use flowgraph_exec::mock::Case;

fn check(cases: Vec<Value>) {
    assert!(!cases.is_empty());
    let fault = |case: &Value| {
        let relayed = Engine::new().with_executor(crate::remote::Relay::new(Engine::new()));
        [("", Engine::new()), (" (on an executor)", relayed)].iter().find_map(|(place, engine)| {
            let checked = futures::executor::block_on(Case::try_from(case).unwrap().check(engine));
            checked.err().map(|mismatch| format!("{}{place}\n{mismatch}", case["about"]))
        })
    };
    let faults: Vec<_> = cases.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn case_files() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    check(
        files.map(|file| yaml(&std::fs::read_to_string(file.unwrap().path()).unwrap())).collect(),
    );
}

/// These cases list only their nodes, less the trigger `start`, and give their edges as paths.
#[test]
fn semantics() {
    let expand = |short: &Value| {
        let mut case = short.as_object().unwrap().clone();
        let nodes: Value =
            [yaml("{id: start, kind: trigger}")].iter().chain(short["nodes"].elements()).collect();
        let mut flow =
            flowgraph::Object::new().with("nodes", nodes).with("edges", case.remove("edges"));
        flow.extend(case.remove("settings").map(|settings| ("settings", settings)));
        case.remove("nodes");
        case.with("flow", with_paths(flow.into())).into()
    };
    check(yaml(include_str!("semantics.yaml")).elements().iter().map(expand).collect());
}

#[test]
fn a_case_that_does_not_hold_says_all_that_differs() {
    let case = yaml(
        "{flow: {nodes: [{id: a, kind: trigger}]}, expect: {status: failed, output: [1], skipped: [a]}}",
    );
    let mismatch =
        futures::executor::block_on(Case::try_from(&case).unwrap().check(&Engine::new()))
            .unwrap_err();
    assert_eq!(mismatch.to_string().lines().count(), 3, "{mismatch}");
}
