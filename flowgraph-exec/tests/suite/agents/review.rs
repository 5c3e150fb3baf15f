use super::Stage;
use crate::support::graph;
use flowgraph::{Graph, value};
use flowgraph_exec::{ReviewArea, ReviewError, ReviewOptions, Status};
use flowgraph_store::{RunFilter, RunStore};
use futures::executor::block_on;

fn agent() -> Graph {
    graph("{id: a, kind: agent, config: {prompt: 'Greet {{ index }}'}}", "start a")
}

#[test]
fn only_ops_that_validate_are_kept() {
    let set = |config| value!([{"op": "update_node_config", "id": "a", "config": config}]);
    let answer = value!({"suggestions": [
        {"area": "prompt", "node": "a", "advice": "Be exact", "ops": set(value!({"prompt": "Greet in one line"}))},
        {"area": "tools", "node": "nobody", "advice": "Grant more", "ops": set(value!({"tools": ["nothing"]}))},
        {"area": "graph", "advice": "Do magic", "ops": [{"op": "magic"}]},
        {"area": "model", "advice": "Use a small one"},
    ]});
    let stage = Stage::new(&format!("{{a: [Hello there], review: [{:?}]}}", answer.to_string()));
    let outcome = stage.run(&agent());
    let review =
        block_on(stage.engine().review(&agent(), &outcome, ReviewOptions::new().model("big")))
            .unwrap();
    let all = review
        .suggestions()
        .iter()
        .map(|one| (one.area(), one.node(), one.ops().len(), one.dropped().is_some()));
    let expected = [
        (ReviewArea::Prompt, Some("a"), 1, false),
        (ReviewArea::Tools, None, 0, true),
        (ReviewArea::Graph, None, 0, true),
        (ReviewArea::Model, None, 0, false),
    ];
    assert_eq!(all.collect::<Vec<_>>(), expected);
    assert_eq!((stage.last("review").model(), review.usage().model_calls()), (Some("big"), 1));
    assert!(
        ["Greet {{ index }}", "Hello there"]
            .iter()
            .all(|seen| stage.texts("review")[0].contains(seen))
    );
    assert_eq!(block_on(stage.store.runs(&RunFilter::default())).unwrap().len(), 1);
}

#[test]
fn a_review_that_fails_leaves_the_run_completed() {
    let stage = Stage::new("{a: [{error: 1}, Hello], review: [No JSON]}");
    let review =
        |outcome| block_on(stage.engine().review(&agent(), &outcome, ReviewOptions::new()));
    assert!(matches!(review(stage.run(&agent())), Err(ReviewError::NotCompleted(Status::Failed))));
    assert!(
        matches!(review(stage.resume()), Err(ReviewError::Model(failure)) if failure.code() == "invalid_output")
    );
    assert_eq!(stage.resume().status(), Status::Completed);
}
