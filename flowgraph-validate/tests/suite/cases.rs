use crate::support::{files, shop_validator, with_catalog, yaml};
use flowgraph::{Diagnostic, Edge, Graph, Object, Value};

#[test]
fn case_files() {
    for case in files("cases") {
        let (graph, expect) = (Graph::try_from(case["flow"].clone()).unwrap(), &case["expect"]);
        let validator = with_catalog(&case["mocks"]["contracts"]);
        let report = validator.validate(&graph);
        let (found, said) =
            (report.diagnostics(), Value::from_serde(report.diagnostics()).unwrap().to_string());
        let has = |pair: &Value| {
            found
                .iter()
                .any(|f| pair[0] == f.code() && (pair[1].is_null() || pair[1].as_str() == f.node()))
        };
        assert_eq!(
            found.iter().filter(|finding| finding.is_error()).count(),
            expect["errors"].elements().len(),
            "{said}"
        );
        assert!(
            expect["errors"].elements().iter().chain(expect["warnings"].elements()).all(has),
            "{said}"
        );
        assert!(
            expect["mentions"].elements().iter().all(|word| said.contains(word.as_str().unwrap())),
            "{said}"
        );
        assert!(
            expect["fixable"] != true || !validator.fix(&graph).report().has_errors(),
            "{said}"
        );
    }
}

/// The nodes behind the trigger `start`: in a chain, or by the case's own edges.
fn graph_of(case: &Value) -> Graph {
    let nodes: Vec<_> = [yaml("{id: start, kind: trigger}")]
        .iter()
        .chain(case["nodes"].elements())
        .cloned()
        .collect();
    let id = |node: &Value| node["id"].as_str().unwrap().to_owned();
    let chain = || nodes.windows(2).map(|pair| Edge::new(id(&pair[0]), id(&pair[1]))).collect();
    let edges = case.get("edges").cloned().unwrap_or_else(chain);
    Object::new()
        .with("inputs", yaml("{base: {default: x}}"))
        .with("settings", &case["settings"])
        .with("nodes", nodes.clone())
        .with("edges", edges)
        .into()
}

/// `finds` lists every finding, a warning with `?`. `fixed` is a text that the mended graph holds,
/// which then has no finding; without it, there is no fix.
#[test]
fn rules() {
    let (validator, codes, mut faults) =
        (shop_validator(), flowgraph_validate::reference_page(), Vec::new());
    for case in yaml(include_str!("rules.yaml")).elements() {
        let (graph, name) = (graph_of(case), |f: &Diagnostic| {
            format!("{}{}", f.code(), if f.is_error() { "" } else { "?" })
        });
        let (report, fixed) = (validator.validate(&graph), validator.fix(&graph));
        assert!(
            report
                .diagnostics()
                .iter()
                .all(|finding| codes.contains(&format!("`{}`", finding.code())))
        );
        let found: Vec<_> = report.diagnostics().iter().map(name).collect();
        let text = Value::from(fixed.graph().clone()).to_string();
        let mended = match case["fixed"].as_str() {
            Some(part) => {
                text.contains(part)
                    && fixed.report().diagnostics().is_empty()
                    && !report.diagnostics()[0].fix().is_empty()
            }
            None => fixed.ops().is_empty(),
        };
        if case["finds"] != found.join(" ").as_str() || !mended {
            faults.push(format!(
                "{}\n{:?}\n{text}",
                case["about"],
                report.diagnostics().iter().map(Diagnostic::to_string).collect::<Vec<_>>()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn prose_without_a_fix_has_a_help() {
    let case =
        yaml("nodes: [{id: t, kind: transform, config: {value: '=Summarise item.text for me'}}]");
    let report = shop_validator().validate(&graph_of(&case));
    let finding = Value::from_serde(&report.diagnostics()[0]).unwrap();
    assert!(finding["help"].as_str().unwrap().contains("text goes without it"), "{finding}");
}

#[test]
fn each_typo_of_a_large_flow_has_its_fix() {
    for read in ["nodes.first.item.nmae", "nodes.stp_PREVIOUS.item"] {
        let node = |at: usize| {
            let read = read.replace("PREVIOUS", &(at - 1).to_string());
            yaml(&format!("{{id: step_{at}, kind: transform, config: {{value: ={read}}}}}"))
        };
        let first = ["first", "step_0"].map(|id| {
            yaml(&format!("{{id: {id}, kind: transform, config: {{value: {{name: a}}}}}}"))
        });
        let nodes: Value = first.into_iter().chain((1..=400).map(node)).collect();
        let (graph, validator) =
            (graph_of(&Object::new().with("nodes", nodes).into()), shop_validator());
        let report = validator.validate(&graph);
        assert_eq!(report.diagnostics().iter().filter(|f| !f.fix().is_empty()).count(), 400);
        assert_eq!(validator.fix(&graph).report().diagnostics(), []);
    }
}
