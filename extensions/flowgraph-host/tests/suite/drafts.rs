use crate::support::{World, call, chain, in_world, set};
use flowgraph::{Graph, Text, value};
use flowgraph_host::{
    Conversation, ConversationKind, EditOptions, FlowsError, PromoteOptions, SaveOptions, Source,
};

fn pair(a: &str, b: &str) -> Graph {
    chain([call("a", "find", a), call("b", "find", b)])
}

/// A flow, and a draft of it in which `a` has changed.
async fn drafted(w: &World) -> Text {
    w.trusted("f", pair("1", "1")).await;
    let (source, ops) = (Source::Flow("f".into()), [set("a", "/args/text", "draft")]);
    w.ada.edit(&source, &ops, EditOptions::new()).await.unwrap().draft.id
}

#[test]
fn a_draft_merges_with_a_flow_that_has_moved_on() {
    in_world(async |w| {
        let draft = drafted(&w).await;
        w.ada.update("f", 3, pair("1", "flow"), SaveOptions::new().name("Renamed")).await.unwrap();
        let review = w.flows.review(&draft).await.unwrap();
        assert_eq!(review.diff.to_string(), "~ node a: config.args.text \"1\" -> \"draft\"\n");

        let stale =
            w.refused("save_flow", value!({"draft_id": draft, "expected_version": 3})).await;
        assert!(stale.code() == "version_conflict" && stale.to_value()["version"] == 4);
        let flow = w.ada.promote(&draft, PromoteOptions::new()).await.unwrap().flow;
        assert_eq!((flow.graph, &*flow.name), (pair("draft", "flow"), "Renamed"));
        assert_eq!(w.flows.draft(&draft).await.unwrap_err().code(), "not_found");
    });
}

#[test]
fn a_clash_gives_the_conflicts_and_the_flow_and_loses_nothing() {
    in_world(async |w| {
        let draft = drafted(&w).await;
        w.ada.update("f", 3, pair("flow", "1"), SaveOptions::new()).await.unwrap();
        let error = w.ada.promote(&draft, PromoteOptions::new()).await.unwrap_err();
        let FlowsError::Conflicts { flow, conflicts, .. } = error else { panic!("{error}") };
        assert_eq!(
            (flow.graph, conflicts[0].field()),
            (pair("flow", "1"), Some("config.args.text"))
        );
        assert_eq!(w.flows.draft(&draft).await.unwrap().graph, pair("draft", "1"));
    });
}

#[test]
fn a_draft_whose_base_is_gone_overwrites_nothing() {
    in_world(async |w| {
        let draft = drafted(&w).await;
        w.ada.delete("f", 3).await.unwrap();
        assert!(w.flows.review(&draft).await.unwrap().flow.is_none());
        w.ada.create(pair("other", "flow"), SaveOptions::new().id("f")).await.unwrap();
        let error = w.ada.promote(&draft, PromoteOptions::new()).await.unwrap_err();
        assert_eq!(error.code(), "merge_conflict");
        let saved = w.ada.promote(&draft, PromoteOptions::new().new_flow(true)).await.unwrap();
        assert_eq!(saved.flow.graph, pair("draft", "1"));
    });
}

#[test]
fn a_person_accepts_only_the_version_that_they_reviewed() {
    in_world(async |w| {
        let draft = drafted(&w).await;
        let seen = w.flows.review(&draft).await.unwrap().draft.version;
        w.ok("edit_flow", value!({"draft_id": draft, "ops": [set("b", "/tool", "send")]})).await;
        let accept = w.ada.promote(&draft, PromoteOptions::new().draft_version(seen)).await;
        assert_eq!(accept.unwrap_err().code(), "version_conflict");
    });
}

#[test]
fn refused_ops_leave_no_draft() {
    in_world(async |w| {
        w.trusted("f", pair("1", "1")).await;
        let ops = [set("a", "/args/text", "2"), set("nowhere", "/x", 1)];
        let error = w.refused("edit_flow", value!({"flow_id": "f", "ops": ops})).await;
        assert!(error.to_string().starts_with("op 1:"), "{error}");
        assert_eq!(w.ok("list_drafts", value!({})).await["drafts"], value!([]));
    });
}

#[test]
fn conversations_follow_a_draft_into_its_flow() {
    in_world(async |w| {
        let belt =
            |id| w.belt.clone().in_conversation(Conversation::new(id, ConversationKind::Build));
        let draft =
            belt("c/1").call("propose_flow", value!({"graph": chain([])}), None).await.unwrap();
        let id = draft["draft_id"].as_str().unwrap();
        belt("looks").call("get_flow", value!({"draft_id": id}), None).await.unwrap();
        assert_eq!(w.flows.draft_conversations(id).await.unwrap()[0].drafts, [id]);

        let flow = w.ada.promote(id, PromoteOptions::new()).await.unwrap().flow.id;
        let listed = w.flows.flow_conversations(&flow).await.unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|it| &*it.id)), ["c/1"]);
        assert_eq!(
            w.flows.conversation("c/1").await.unwrap().unwrap().kind,
            ConversationKind::Build
        );
        assert_eq!(w.flows.conversation("looks").await.unwrap(), None);
    });
}

#[test]
fn a_draft_is_rebased_with_a_choice_for_each_conflict() {
    in_world(async |w| {
        w.trusted("f", pair("1", "1")).await;
        let ops = [set("a", "/args/text", "draft"), set("b", "/args/text", "draft")];
        let draft =
            w.ada.edit(&Source::Flow("f".into()), &ops, EditOptions::new()).await.unwrap().draft.id;
        w.ada
            .update("f", 3, pair("flow", "flow"), SaveOptions::new().name("Renamed"))
            .await
            .unwrap();

        let clash = w.refused("rebase_draft", value!({"draft_id": draft})).await.to_value();
        assert!(clash["code"] == "merge_conflict" && clash["conflicts"].elements().len() == 2);
        let with = |choices, version| value!({"draft_id": draft, "choices": choices, "flow_version": version, "draft_version": 1});
        for (arguments, code) in [
            (with(vec!["ours"], Some(4)), "invalid_parameters"),
            (with(vec!["ours", "mine"], Some(4)), "invalid_parameters"),
            (with(vec!["ours", "theirs"], None), "invalid_parameters"),
            (with(vec!["ours", "theirs"], Some(3)), "version_conflict"),
            (value!({"draft_id": draft, "draft_version": 2}), "version_conflict"),
        ] {
            assert_eq!(w.refused("rebase_draft", arguments).await.code(), code);
        }
        assert_eq!(w.flows.draft(&draft).await.unwrap().version, 1);

        let rebased = w.ok("rebase_draft", with(vec!["ours", "theirs"], Some(4))).await;
        assert!(
            rebased["base_version"] == 4 && rebased["diff"] == value!(["~ a: config.args.text"])
        );
        // The choices are an agent's work.
        let unseen = w.ada.promote(&draft, PromoteOptions::new()).await.unwrap_err();
        assert_eq!(unseen.code(), "not_reviewed");
        w.ada.review(&draft).await.unwrap();
        let flow = w.ada.promote(&draft, PromoteOptions::new()).await.unwrap().flow;
        assert_eq!((flow.graph, &*flow.name), (pair("draft", "flow"), "Renamed"));
    });
}
