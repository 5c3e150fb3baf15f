use flowgraph::{Graph, Value};
use flowgraph_ops::{apply, parse_ops};

#[test]
fn each_case_gives_its_graph_or_its_refusal() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ops/cases")).unwrap();
    for file in files {
        let case: Value = std::fs::read_to_string(file.unwrap().path()).unwrap().parse().unwrap();
        let (flow, expect) = (Graph::try_from(case["flow"].clone()).unwrap(), &case["expect"]);
        match parse_ops(&case["ops"]).and_then(|ops| apply(&flow, &ops)) {
            Ok(applied) => {
                assert_eq!(
                    Value::from(applied.graph().clone()),
                    expect["graph"],
                    "{}",
                    case["about"]
                );
                assert_eq!(
                    apply(applied.graph(), applied.undo()).unwrap().graph().to_json(),
                    flow.to_json()
                );
            }
            Err(error) => {
                let text = error.to_diagnostic().to_string();
                let has = |word: &Value| text.contains(word.as_str().unwrap());
                assert_eq!(expect["refused"], true, "{text}");
                assert!(expect["mentions"].elements().iter().all(has), "{text}");
                assert!(!expect["never_mentions"].elements().iter().any(has), "{text}");
            }
        }
    }
}
