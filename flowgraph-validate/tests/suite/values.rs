//! The rules that know what values an item has.

use crate::support::{with_catalog, yaml};
use flowgraph::node::Path;
use flowgraph::{Diagnostic, Edge, Graph, Object, Value};
use flowgraph_validate::Validator;

fn file() -> Value {
    yaml(include_str!("values.yaml"))
}

fn validator() -> Validator {
    with_catalog(&file()["contracts"])
}

/// A chain of nodes behind a trigger with the file's schema. A node's `via` is the port that leads to it.
fn chain(nodes: &Value) -> Graph {
    let config = Object::new().with("schema", &file()["item"]);
    let mut all =
        vec![Object::new().with("id", "start").with("kind", "trigger").with("config", config)];
    let mut edges = Vec::new();
    for (at, node) in nodes.elements().iter().enumerate() {
        let mut node = node.as_object().unwrap().clone().with("id", format!("n{at}"));
        let edge = Edge::new(all[at]["id"].as_str().unwrap(), format!("n{at}"));
        let mut edge = Value::from(edge).as_object().unwrap().clone();
        edge.extend(node.remove("via").map(|port| ("from_port", port)));
        edges.push(edge);
        all.push(node);
    }
    Object::new().with("nodes", all).with("edges", edges).into()
}

/// The codes of the findings, a warning's with `?`, and the graph with their fixes if they have any.
fn judge(validator: &Validator, graph: &Graph) -> (String, Option<Value>) {
    let name = |it: &Diagnostic| format!("{}{}", it.code(), if it.is_error() { "" } else { "?" });
    let found: Vec<_> = validator.validate(graph).diagnostics().iter().map(name).collect();
    let fixed = validator.fix(graph);
    (found.join(" "), (!fixed.ops().is_empty()).then(|| fixed.graph().clone().into()))
}

#[test]
fn bindings() {
    let (file, validator, mut faults) = (file(), validator(), Vec::new());
    for group in file["bindings"].elements() {
        let place: Path =
            group["at"].elements().iter().map(|key| key.as_str().unwrap().into()).collect();
        for case in group["cases"].elements() {
            let node = group["node"].to_string().replace("\"HERE\"", &case[0].to_string());
            let (found, fixed) = judge(&validator, &chain(&yaml(&format!("[{node}]"))));
            let mended = fixed.map(|it| place.find(&it["nodes"][1]["config"]).clone());
            if case[1].as_str().unwrap_or_default() != found
                || case[2] != mended.clone().unwrap_or_default()
            {
                faults.push(format!("{case}\n  finds {found}, fixes {mended:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn flows() {
    let (file, validator, mut faults) = (file(), validator(), Vec::new());
    for case in file["flows"].elements() {
        let (found, fixed) = judge(&validator, &chain(&case["nodes"]));
        let text = fixed.map(|it| Value::from(it["nodes"].elements()[1..].to_vec()).to_string());
        let is_mended = match (case["fixed"].as_str(), &text) {
            (Some(part), Some(text)) => text.contains(part),
            (part, text) => part.is_none() && text.is_none(),
        };
        if case["finds"].as_str().unwrap_or_default() != found || !is_mended {
            faults.push(format!("{}\n  finds {found}, fixes {text:?}", case["about"]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_finding_marks_its_place_and_lists_the_values() {
    let test = r#"=item.count > 1 and item.status == "done""#;
    let nodes = yaml(&format!("[{{kind: filter, config: {{test: '{test}'}}}}]"));
    let report = validator().validate(&chain(&nodes));
    let [finding] = report.diagnostics() else { panic!("{report:?}") };
    assert_eq!(&test[finding.span().unwrap()], r#""done""#);
    assert_eq!(
        finding.message(),
        "`item.status` is never equal to this; here it is one of `paid`, `open`, `failed`"
    );
}

#[test]
fn an_editor_sees_the_values_behind_a_test_and_which_way_it_can_go() {
    let nodes = yaml(
        r#"
        - {kind: filter, config: {test: '=item.status != "paid"'}}
        - {kind: condition, config: {test: '=item.status == "paid"'}}"#,
    );
    let draft = validator().inspect(&chain(&nodes));
    assert_eq!(
        draft.input("n1", "main").unwrap()["properties"]["status"]["enum"],
        yaml("[open, failed]")
    );
    let test = Path::of("config").join("test");
    let ways = |node| [false, true].map(|outcome| draft.test_can_give(node, &test, outcome));
    assert_eq!([ways("n0"), ways("n1")], [[true, true], [true, false]]);
}
