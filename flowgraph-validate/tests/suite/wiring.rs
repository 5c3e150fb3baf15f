//! Faults in the way that items take. Each case is a flow behind `start`, with the codes that it
//! gets, and a text that the mended flow holds if there is a fix.

use crate::support::{shop_validator, yaml};
use flowgraph::{Edge, Graph, Object, Value};

/// `start > review.approved > pay, start > join:left` stands for three edges.
fn edges(lines: &str) -> Value {
    let edge = |pair: &[&str]| {
        let from = pair[0].split(':').next().unwrap();
        let (from, from_port) = from.split_once('.').unwrap_or((from, "main"));
        let to = pair[1].split('.').next().unwrap();
        let (to, to_port) = to.split_once(':').unwrap_or((to, "main"));
        Value::from(Edge::new(from, to).with_source_port(from_port).with_target_port(to_port))
    };
    let line = |line: &str| {
        line.trim().split(" > ").collect::<Vec<_>>().windows(2).map(edge).collect::<Vec<_>>()
    };
    lines.split(',').flat_map(line).collect()
}

/// The nodes that the edges name: the case's own, or else the common ones.
fn graph_of(case: &Value, common: &Value) -> Graph {
    let edges = edges(case["edges"].as_str().unwrap());
    let mut nodes = Object::new();
    for id in edges.elements().iter().flat_map(|edge| [&edge["from"], &edge["to"]]) {
        let id = id.as_str().unwrap();
        let node = case["nodes"].get(id).unwrap_or(&common[id]).as_object().unwrap();
        nodes.insert(id, node.clone().with("id", id));
    }
    let nodes: Value = nodes.iter().map(|(_, node)| node.clone()).collect();
    Object::new().with("nodes", nodes).with("edges", edges).into()
}

#[test]
fn each_case_has_its_findings_and_its_fix() {
    let (file, validator, mut faults) =
        (yaml(include_str!("wiring.yaml")), shop_validator(), Vec::new());
    for case in file["cases"].elements() {
        let graph = graph_of(case, &file["nodes"]);
        let (report, fixed) = (validator.validate(&graph), validator.fix(&graph));
        let codes: Vec<_> = report.diagnostics().iter().map(|finding| finding.code()).collect();
        let text = Value::from(fixed.graph().clone()).to_string();
        let is_mended = match case["fixed"].as_str() {
            Some(part) => text.contains(part) && fixed.report().diagnostics().is_empty(),
            None => fixed.ops().is_empty(),
        };
        if case["finds"].as_str().unwrap_or_default() != codes.join(" ") || !is_mended {
            let said: Vec<_> = report.diagnostics().iter().map(ToString::to_string).collect();
            faults.push(format!("{}\n{said:?}\n{text}", case["about"]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn no_help_for_parallel_branches_says_to_run_once() {
    let file = yaml(include_str!("wiring.yaml"));
    let case = yaml("edges: 'start > step > pay, start > pay'");
    let report = shop_validator().validate(&graph_of(&case, &file["nodes"]));
    let [finding] = report.diagnostics() else { panic!("{report:?}") };
    assert_eq!(finding.code(), "runs_per_branch");
    assert!(!finding.help().unwrap().contains("execution"));
}

#[test]
fn an_edge_around_an_approval_is_removed_inside_a_sub_flow_too() {
    let file = yaml(include_str!("wiring.yaml"));
    let child =
        graph_of(&yaml("edges: 'start > review.approved > pay, start > pay'"), &file["nodes"]);
    let node = Object::new()
        .with("kind", "sub_workflow")
        .with("config", Object::new().with("graph", child));
    let case = Object::new()
        .with("edges", "start > child")
        .with("nodes", Object::new().with("child", node));
    let fixed = shop_validator().fix(&graph_of(&case.into(), &file["nodes"]));
    assert_eq!(fixed.report().diagnostics(), []);
    let left = &fixed.graph().as_object()["nodes"][1]["config"]["graph"]["edges"];
    assert_eq!(*left, edges("start > review.approved > pay"));
}
