//! The journals leave out no node kind.

use super::releases;
use flowgraph::{Graph, Value};
use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::Path;

/// The kinds of the nodes that completed in a run, which is named `FLOW-...` after its flow's file.
fn kinds_that_ran(release: &Path, history: &Value) -> Vec<String> {
    let (flow, _) = history["run_id"].as_str().unwrap().split_once('-').unwrap();
    let text = read_to_string(release.join(format!("flows/{flow}.yaml"))).unwrap();
    let graph: Graph = text.parse().unwrap();
    let has_run = |node: &&Value| {
        history["steps"].elements().iter().any(|step| {
            let is_of_node = step["node"] == node["id"] && step["in_sub_flow"] == false;
            is_of_node && step["status"] == "completed" && node["disabled"] != true
        })
    };
    let nodes = graph.as_object()["nodes"].elements().iter();
    nodes.filter(has_run).map(|node| node["kind"].as_str().unwrap().to_owned()).collect()
}

/// Other tests hold today's binary to these histories.
#[test]
fn every_kind_of_a_release_has_run_in_each_store() {
    for release in releases() {
        let listed = read_to_string(release.join("kinds.txt")).unwrap();
        let kinds: BTreeSet<_> = listed.lines().map(String::from).collect();
        assert!(kinds.len() >= 24);
        for place in ["sqlite", "postgres", "temporal"] {
            let script = read_to_string(release.join(place).join("runs.history.json")).unwrap();
            let script: Value = script.parse().unwrap();
            let shows = script.elements().iter().filter(|step| step["args"][0] == "show");
            let ran: BTreeSet<_> =
                shows.flat_map(|step| kinds_that_ran(&release, &step["prints"])).collect();
            assert_eq!(ran, kinds, "{place}");
        }
    }
}
