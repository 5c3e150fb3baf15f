//! What a restart keeps.

use super::at_site;
use crate::support::{World, call, chain, in_world, sub_flow};
use flowgraph::Graph;
use flowgraph_host::{DeployOptions, SaveOptions};
use flowgraph_store::{EntryStore, SavedFlow};
use std::collections::HashMap;

fn parent(text: &str) -> Graph {
    chain([call("a", "send", text), sub_flow("child")])
}

fn child(text: &str) -> Graph {
    chain([call("a", "send", text)])
}

async fn start(w: &World, [own, childs]: [&str; 2], floor: bool) -> SavedFlow {
    let files = HashMap::from([("child".to_owned(), child(childs))]);
    let options = DeployOptions::new().sub_flows(files).require_approval(floor);
    w.ada.deploy("f", parent(own), options).await.unwrap()
}

async fn edit(w: &World, id: &str, graph: Graph) {
    let version = w.flows.flow(id).await.unwrap().version;
    w.ada.update(id, version, graph, SaveOptions::new()).await.unwrap();
}

#[test]
fn edits_and_rollbacks_stay_until_their_own_file_changes() {
    in_world(async |w| {
        start(&w, ["one", "sub"], false).await;
        let flow = start(&w, ["two", "sub"], false).await;
        assert_eq!(w.writes_of("f").await, ["two", "sub"]);
        w.ada.rollback("f", flow.version, 1, SaveOptions::new()).await.unwrap();
        edit(&w, "child", child("edited")).await;

        let before = w.flows.flows().await.unwrap();
        start(&w, ["two", "sub"], false).await;
        assert_eq!(w.flows.flows().await.unwrap(), before);
        assert_eq!(w.writes_of("f").await, ["one", "edited"]);

        start(&w, ["three", "sub"], false).await;
        assert_eq!(w.writes_of("f").await, ["three", "edited"]);
        edit(&w, "f", parent("own")).await;
        start(&w, ["three", "new"], false).await;
        assert_eq!(w.writes_of("f").await, ["own", "new"]);
    });
}

#[test]
fn flags_stay_whatever_the_files_say_and_the_floor_follows_a_changed_option() {
    in_world(async |w| {
        let flow = start(&w, ["one", "sub"], false).await;
        let flow = w.ada.disable("f", flow.version).await.unwrap();
        w.ada.set_require_approval("f", flow.version, true).await.unwrap();
        edit(&w, "f", parent("edited")).await;
        for files in [["one", "sub"], ["two", "sub"], ["two", "new"]] {
            assert!(!start(&w, files, false).await.enabled);
            assert!(w.flows.has_approval_floor("f").await.unwrap());
        }
        for floor in [true, false, true] {
            start(&w, ["two", "new"], floor).await;
            assert_eq!(w.flows.has_approval_floor("f").await.unwrap(), floor);
        }
    });
}

#[test]
fn a_deployment_vouches_only_for_its_files() {
    in_world(async |w| {
        let flow = start(&w, ["one", "sub"], false).await;
        w.ada.disable("f", flow.version).await.unwrap();
        w.flows.agent("bot").update("child", 1, child("agent"), SaveOptions::new()).await.unwrap();
        for (files, floor) in
            [(["one", "sub"], true), (["two", "sub"], true), (["two", "new"], false)]
        {
            start(&w, files, false).await;
            assert_eq!(w.flows.has_approval_floor("f").await.unwrap(), floor, "{files:?}");
        }
    });
}

#[test]
fn a_refused_deployment_leaves_the_flow_as_it_is() {
    at_site(async |site| {
        site.deploy("f", "on: webhook", &[]).await;
        let before = site.flows().flow("f").await.unwrap();
        let broken = "nodes: [{id: a, kind: trigger, config: {on: webhook, auth: bearer, connection: none}}]";
        let refused = site.ada().deploy("f", broken.parse().unwrap(), Default::default()).await;
        assert_eq!(refused.unwrap_err().code(), "missing_connection");
        site.deploy("f", "on: webhook", &[]).await;
        assert_eq!(site.flows().flow("f").await.unwrap(), before);
    });
}

#[test]
fn a_deleted_flow_comes_back_disabled_and_with_its_floor() {
    in_world(async |w| {
        let flow = start(&w, ["one", "sub"], false).await;
        w.ada.delete("f", flow.version).await.unwrap();
        for _restart in 0..2 {
            assert!(!start(&w, ["one", "sub"], false).await.enabled);
            assert!(w.flows.has_approval_floor("f").await.unwrap());
        }
    });
}

#[test]
fn an_edit_that_cannot_run_does_not_stop_a_restart() {
    in_world(async |w| {
        start(&w, ["one", "sub"], false).await;
        let unconnected =
            chain([call("a", "mail.sendMessage", "x").with_config("connection", "office")]);
        edit(&w, "f", unconnected.clone()).await;
        assert_eq!(start(&w, ["one", "sub"], false).await.graph, unconnected);
    });
}

#[test]
fn with_only_the_first_releases_record_an_edit_outlives_a_change_of_another_file() {
    in_world(async |w| {
        start(&w, ["one", "sub"], false).await;
        edit(&w, "f", parent("own")).await;
        for entry in w.store.entries("deployed-file/", "", 10).await.unwrap() {
            w.store.delete_entry(&entry.key, entry.version).await.unwrap();
        }
        start(&w, ["one", "new"], false).await;
        assert_eq!(w.writes_of("f").await, ["own", "new"]);
    });
}
