use crate::support::{World, call, chain, in_world, set, sub_flow};
use flowgraph::{Node, value};
use flowgraph_exec::Status;
use flowgraph_host::{FlowsError, SaveOptions, Source, StartOptions};

async fn writes_unasked(w: &World, id: &str) -> bool {
    let run = w.ada.run(&Source::Flow(id.into()), StartOptions::new()).await.unwrap();
    let unasked = run.await.unwrap().status() == Status::Completed;
    assert_eq!(w.flows.has_approval_floor(id).await.unwrap(), !unasked);
    unasked
}

#[test]
fn side_effects_get_the_floor_wherever_they_are() {
    in_world(async |w| {
        w.trusted("writer", chain([call("a", "send", "hi")])).await;
        let agent = Node::new("a", "agent").with_config("prompt", "Go");
        let inline =
            Node::new("a", "sub_workflow").with_config("graph", chain([sub_flow("writer")]));
        for (node, floor) in [
            (call("a", "find", "x"), false),
            (agent.clone().with_config("tools", vec!["find"]), false),
            (call("a", "send", "x"), true),
            (agent.clone().with_config("tools", vec!["send"]), true),
            (agent.with_config("profile", "helper"), true),
            (sub_flow("writer"), true),
            (inline, true),
        ] {
            let made = w.ok("create_flow", value!({"name": "N", "graph": chain([node])})).await;
            assert_eq!(
                (&made["enabled"], &made["require_approval"]),
                (&false.into(), &floor.into())
            );
        }
    });
}

#[test]
fn an_agents_save_of_a_disabled_flow_keeps_the_flags_and_brings_the_floor_back() {
    in_world(async |w| {
        w.trusted_but_off("f", chain([call("a", "send", "old")])).await;
        assert!(writes_unasked(&w, "f").await);

        let saved = w.agent_saves("f", set("a", "/args/text", "new")).await;
        assert!(saved["saved"] == true && saved["require_approval"] == false);
        assert!(!writes_unasked(&w, "f").await);

        // A person's own edit is no review of the agent's.
        let graph = chain([call("a", "send", "new").with_field("notes", "seen")]);
        w.ada.update("f", 3, graph, SaveOptions::new()).await.unwrap();
        assert!(!writes_unasked(&w, "f").await);

        w.ada.set_require_approval("f", 4, false).await.unwrap();
        w.ada.update("f", 5, chain([call("a", "send", "own")]), SaveOptions::new()).await.unwrap();
        assert!(writes_unasked(&w, "f").await);
        assert_eq!(w.sent(), ["old", "own"]);
    });
}

#[test]
fn an_agent_cannot_write_through_a_sub_flow_of_a_trusted_flow() {
    in_world(async |w| {
        w.trusted_but_off("child", chain([call("a", "send", "old")])).await;
        w.trusted_but_off("parent", chain([sub_flow("child")])).await;
        let own = chain([call("a", "send", "own")]);
        w.ada.update("child", 2, own, SaveOptions::new()).await.unwrap();
        assert!(writes_unasked(&w, "parent").await);

        w.agent_saves("child", set("a", "/args/text", "new")).await;
        assert!(!writes_unasked(&w, "parent").await);
        assert!(
            matches!(w.ada.delete("child", 4).await, Err(FlowsError::InUse(by)) if by == ["parent"])
        );
    });
}

#[test]
fn a_person_who_adds_a_write_gets_the_floor() {
    in_world(async |w| {
        w.ada.create(chain([]), SaveOptions::new().id("f")).await.unwrap();
        let saved = w.ada.update("f", 1, chain([call("a", "send", "x")]), SaveOptions::new()).await;
        assert!(saved.unwrap().flow.require_approval && !writes_unasked(&w, "f").await);

        let back = w.ada.rollback("f", 2, 1, SaveOptions::new()).await.unwrap().flow;
        assert_eq!((back.graph, back.version, back.require_approval), (chain([]), 3, true));
    });
}

#[test]
fn a_copy_has_no_permissions() {
    in_world(async |w| {
        w.trusted("f", chain([call("a", "send", "x")])).await;
        let copy = w.ada.duplicate("f", SaveOptions::new()).await.unwrap().flow;
        assert_eq!(
            (&*copy.name, copy.enabled, copy.require_approval),
            ("Untitled (copy)", false, true)
        );
    });
}

#[test]
fn only_a_person_can_save_past_the_catalog() {
    in_world(async |w| {
        let lenient = || SaveOptions::new().strict(false);
        let lacking = Node::new("a", "tool_call").with_config("tool", "send");
        for graph in [chain([call("a", "nowhere", "x")]), chain([lacking])] {
            let agents = w.flows.agent("bot").create(graph.clone(), lenient()).await;
            let strict = w.ada.create(graph.clone(), SaveOptions::new()).await;
            assert!([agents, strict].iter().all(|it| matches!(it, Err(FlowsError::Faults(_)))));
            let saved = w.ada.create(graph, lenient()).await.unwrap();
            assert!(saved.validation.diagnostics()[0].is_error());
            let run = w.ada.run(&Source::Flow(saved.flow.id), StartOptions::new()).await;
            assert_eq!(run.unwrap_err().code(), "invalid_graph");
        }
        let broken = w.ada.create(chain([Node::new("a", "transfrom")]), lenient()).await;
        assert_eq!(broken.unwrap_err().code(), "invalid_graph");
    });
}

#[test]
fn a_missing_connection_blocks_only_a_run() {
    in_world(async |w| {
        let graph = chain([call("a", "mail.sendMessage", "x").with_config("connection", "office")]);
        let draft = w.ok("propose_flow", value!({"graph": graph})).await;
        assert_eq!(
            draft["connections"],
            value!([{"toolkit": "mail", "name": "office", "connected": false}])
        );
        let made = w.ok("create_flow", value!({"name": "N", "draft_id": draft["draft_id"]})).await;
        let error = w.refused("run_flow", value!({"flow_id": made["flow_id"]})).await;
        assert_eq!(error.to_string(), "a person must first connect `office`");
        assert_eq!(w.flows.requests(None).await.unwrap(), []);
    });
}

#[test]
fn ids_and_names_are_checked() {
    in_world(async |w| {
        for id in ["", "a/b", "..", "-x", "draft:x", "a b"] {
            let made = w.ada.create(chain([]), SaveOptions::new().id(id)).await;
            assert_eq!(made.unwrap_err().code(), "invalid_parameters", "{id}");
        }
        w.refused("create_flow", value!({"name": "a\nb", "graph": chain([])})).await;
        let made = w.ok("create_flow", value!({"name": "Ärger & Co.", "graph": chain([])})).await;
        assert!(made["flow_id"].as_str().unwrap().starts_with("rger-co-"));
    });
}

#[test]
fn an_agents_edit_that_no_one_has_reviewed_is_its_save_whoever_promotes_it() {
    in_world(async |w| {
        w.trusted_but_off("f", chain([call("a", "send", "one")])).await;
        let source = Source::Flow("f".into());
        let draft = w.ada.edit(&source, &[], Default::default()).await.unwrap().draft.id;
        let ops = [set("a", "/args/text", "two")];
        w.ok("edit_flow", value!({"draft_id": draft, "ops": ops})).await;
        w.ada.promote(&draft, Default::default()).await.unwrap();
        assert!(!writes_unasked(&w, "f").await);
    });
}

#[test]
fn the_policy_of_a_later_version_is_not_overwritten() {
    use flowgraph_store::{FlowStore, MemoryStore, SavedFlow};
    let (store, graph) = (MemoryStore::new(), "nodes: [{id: a, kind: trigger}]".parse().unwrap());
    let mut flow = SavedFlow::new("f", "F", graph);
    flow.metadata = flowgraph::value!({"format": 2});
    let ada = flowgraph_host::Flows::new(Default::default(), std::sync::Arc::new(store.clone()))
        .person("ada");
    futures::executor::block_on(async {
        let flow = store.create_flow(flow, "later").await.unwrap();
        assert_eq!(ada.enable("f", 1).await.unwrap_err().code(), "newer_format");
        assert_eq!(
            ada.update("f", 1, flow.graph.clone(), Default::default()).await.unwrap_err().code(),
            "newer_format"
        );
        assert_eq!(store.flow("f").await.unwrap().metadata, flow.metadata);
    });
}
