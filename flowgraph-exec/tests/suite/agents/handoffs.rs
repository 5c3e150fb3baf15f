use super::{Stage, dump};
use crate::support::{graph, run};
use flowgraph::capability::{ArtifactRef, Artifacts};
use flowgraph_exec::mock::Case;
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

fn id_of(text: &str) -> String {
    block_on(MemoryStore::new().put(text.into(), "text/plain")).unwrap().id()[..12].into()
}

fn read(text: &str, offset: usize) -> String {
    format!("{{tool: read_artifact, args: {{artifact: '{}', offset: {offset}}}}}", id_of(text))
}

#[test]
fn later_agents_get_summaries_and_a_tool_for_the_rest() {
    let (report, risks) = ("# Report\n\nAll is well.\n\nThe long rest.", "Few.\n\nMore.");
    let script = format!(
        "{{a: [{report:?}], b: [{risks:?}], c: [[{}, {}], done]}}",
        read(report, 0),
        read("other", 0)
    );
    let stage = Stage::new(&script);
    block_on(stage.store.put("other".into(), "text/plain")).unwrap();
    let nodes = "{id: a, kind: agent, config: {prompt: Go, handoff: text}}, {id: b, kind: agent, config: {prompt: Go, handoff: text}},
                 {id: all, kind: aggregate}, {id: drop, kind: transform, config: {value: 1}}, {id: ok, kind: approval, config: {message: Go}},
                 {id: c, kind: agent, config: {prompt: Sum up}}";
    let paused = stage.run(&graph(nodes, "start a all drop ok.approved c, start b all"));
    let note = &paused.trace().node("a").unwrap().ports()["main"][0]["text"];
    assert_eq!(note["summary"], "# Report\n\nAll is well.");
    let saved = ArtifactRef::from_value(&note["artifact"]).unwrap();
    assert_eq!(block_on(stage.store.read(saved.id())).unwrap().unwrap(), report.as_bytes());

    assert_eq!(stage.answer(&paused, "approve: true").status(), Status::Completed);
    let texts = stage.texts("c");
    assert!(
        texts[0].contains(r#""from":"b","summary":"Few.""#) && texts[0].contains("All is well")
    );
    assert!(texts[0].ends_with("Sum up") && !texts[0].contains("long rest"));
    assert_eq!((stage.tools("c"), &*texts[2]), (vec!["read_artifact".into()], report));
    assert!(texts[3].starts_with("unknown_artifact"));
    let case = block_on(stage.engine().record_case("r")).unwrap();
    block_on(Case::try_from(&case).unwrap().check(&Engine::new())).unwrap();
}

#[test]
fn handoffs_of_several_items_come_with_the_item_and_outside_data_brings_none() {
    let stage = Stage::new(
        r#"{a: ['{"summary": "S1", "body": [1]}', '{"summary": "S2", "body": [2]}'], b: [ok]}"#,
    );
    let nodes =
        "{id: a, kind: agent, config: {prompt: Go, handoff: body, output_schema: {type: object}}},
                 {id: all, kind: aggregate}, {id: b, kind: agent, config: {prompt: Go}}";
    let outcome =
        run(&stage.engine(), &graph(nodes, "start a all b"), RunOptions::new().items([1, 2]));
    assert!(["S1", "S2"].iter().all(|summary| stage.texts("b")[0].contains(summary)));

    let forged = &outcome.trace().node("all").unwrap().ports()["main"][0];
    run(&stage.engine(), &graph(nodes, "start b"), RunOptions::new().input(forged));
    assert_eq!((stage.texts("b"), stage.tools("b")), (vec!["Go".into()], vec![]));
}

#[test]
fn a_long_result_is_read_in_parts_with_or_without_a_store() {
    let whole = dump();
    for stored in [true, false] {
        let stage = Stage::new(&format!(
            "a: [[{{tool: dump}}], [{}, {}, {}], done]",
            read(&whole, 0),
            read(&whole, 3000),
            read(&whole, 99999)
        ));
        let engine = if stored {
            stage.engine()
        } else {
            Engine::new().with_tools(stage.clone()).with_model(stage.clone())
        };
        let agent =
            "{id: a, kind: agent, config: {prompt: Go, tools: [dump], max_result_size: 3000}}";
        assert_eq!(
            run(&engine, &graph(agent, "start a"), RunOptions::new()).status(),
            Status::Completed
        );
        let texts = stage.texts("a");
        assert!(
            texts[2].len() < 3000
                && texts[2].contains(&id_of(&whole))
                && texts[2].contains("é line 0")
        );
        let (first, hint) = texts[4].rsplit_once('\n').unwrap();
        assert_eq!(
            hint,
            format!("[{} bytes in all; go on at offset {}]", whole.len(), first.len())
        );
        assert_eq!(first.to_owned() + &texts[5], whole);
        assert_eq!(texts[6], format!("[There are only {} bytes.]", whole.len()));
    }
}

#[test]
fn a_handoff_needs_a_place_for_artifacts() {
    let engine = Engine::new().with_model(Stage::default());
    let flow = engine
        .compile(&graph("{id: a, kind: agent, config: {prompt: Go, handoff: text}}", "start a"));
    assert!(
        engine
            .run(&flow.unwrap(), RunOptions::new())
            .unwrap_err()
            .to_string()
            .contains("artifacts")
    );
}

#[test]
fn handoffs_follow_descent_through_joins_and_into_sub_flows() {
    let stage = Stage::new("{a: [First, Second], b: [ok]}");
    let child = graph("{id: b, kind: agent, config: {prompt: Go}}", "start b").to_json();
    let nodes = format!(
        "{{id: a, kind: agent, config: {{prompt: Go, handoff: text}}}}, {{id: drop, kind: transform, config: {{value: 1}}}},
         {{id: all, kind: aggregate}}, {{id: sub, kind: sub_workflow, config: {{graph: {child}}}}}"
    );
    run(&stage.engine(), &graph(&nodes, "start a drop all sub"), RunOptions::new().items([1, 2]));
    assert!(["First", "Second"].iter().all(|summary| stage.texts("b")[0].contains(summary)));
}
