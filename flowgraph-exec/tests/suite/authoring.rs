//! The validator and the ops, against real runs.

use crate::generate::{World, config, flows};
use crate::properties::{observe, results};
use crate::support::{graph, run};
use flowgraph::contract::{NodeKind, flow_schema};
use flowgraph::{Diagnostic, Graph, Op, Schema, Value, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_ops::apply;
use proptest::prelude::*;
use proptest::sample::Index;

/// Every place in a document, as a JSON Pointer with what is there.
fn places(value: &Value, pointer: &str, all: &mut Vec<(String, Value)>) {
    let members = value.members().map(|(key, member)| (key.to_string(), member));
    for (step, inner) in
        members.chain(value.elements().iter().enumerate().map(|(at, e)| (at.to_string(), e)))
    {
        all.push((format!("{pointer}/{step}"), inner.clone()));
        places(inner, &format!("{pointer}/{step}"), all);
    }
}

/// A valid flow with a few places removed, misspelt, or overwritten by others.
fn damaged() -> impl Strategy<Value = Graph> {
    (flows(), prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)).prop_map(
        |(mut graph, harms)| {
            for (at, other, harm) in harms {
                let mut all = Vec::new();
                places(&graph.clone().into(), "", &mut all);
                let (path, old) = at.get(&all);
                let alike: Vec<_> = all
                    .iter()
                    .filter(|(other, _)| other.rsplit('/').next() == path.rsplit('/').next())
                    .collect();
                let set = Op::new("set_field").with("path", path);
                let op = match (harm % 6, old.as_str()) {
                    (0, _) => set,
                    (1, _) => {
                        Op::new("move_field").with("from", path).with("to", format!("{path}s"))
                    }
                    (2, Some(text)) if !text.is_empty() => set.with(
                        "value",
                        [text.split_at(other.index(text.len()))]
                            .map(|(a, b)| format!("{a}{}", &b[1..]))[0]
                            .as_str(),
                    ),
                    (3, _) => set.with("value", &other.get(&all).1),
                    _ => set.with("value", &other.get(&alike).1),
                };
                graph = apply(&graph, &[op]).map_or(graph, |applied| applied.into_graph());
            }
            graph
        },
    )
}

fn errors(findings: &[Diagnostic]) -> Vec<(&str, String)> {
    findings
        .iter()
        .filter(|finding| finding.is_error())
        .map(|error| (error.code(), error.pointer()))
        .collect()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_rename_never_changes_the_results(graph in flows(), which in any::<Index>()) {
        let id = which.get(&graph.nodes().collect::<Vec<_>>()).id().to_owned();
        let renamed = apply(&graph, &[Op::new("rename_node").with("id", id).with("new_id", "other")]).unwrap();
        let emitted = |graph: &Graph| {
            let results = results(&observe(graph, RunOptions::new(), &[0]))?;
            let nodes: Vec<_> = results[1].members().map(|(_, node)| node.to_string()).collect();
            Some((results[0].to_string(), nodes, results[2].elements().len()))
        };
        prop_assert_eq!(emitted(renamed.graph()), emitted(&graph));
    }

    #[test]
    fn a_graph_without_errors_compiles_and_its_runs_end(graph in damaged()) {
        let engine = Engine::new().with_tools(World::default()).with_mocks(Mocks::new());
        let flow = engine.compile(&graph);
        prop_assert_eq!(flow.is_err(), engine.validator().validate(&graph).has_errors());
        if let Ok(flow) = flow {
            let outcome = futures::executor::block_on(engine.run(&flow, RunOptions::new()).unwrap());
            prop_assert_ne!(outcome.status(), Status::Waiting);
        }
    }

    #[test]
    fn a_fix_never_adds_an_error(graph in damaged()) {
        let validator = Engine::new().with_tools(World::default()).validator();
        let report = validator.validate(&graph);
        let singly = report.diagnostics().iter().filter(|f| !f.fix().is_empty()).map(|f| apply(&graph, f.fix()).unwrap().into_graph());
        for fixed in singly.chain([validator.fix(&graph).graph().clone()]) {
            let (before, after) = (errors(report.diagnostics()), validator.validate(&fixed));
            prop_assert!(errors(after.diagnostics()).iter().all(|error| before.contains(error)));
        }
    }
}

#[test]
fn the_example_of_each_kind_fits_the_schema_runs_and_emits_what_its_contract_says() {
    let (schema, engine) =
        (Schema::new(flow_schema()).unwrap(), Engine::new().with_mocks(Mocks::new()));
    for kind in NodeKind::all().filter(|kind| kind.name() != "trigger") {
        let flow =
            graph(&Value::from(kind.example()).to_string(), &format!("start {}", kind.name()));
        schema.check(&flow.clone().into()).unwrap();
        let item = value!({"name": "Ada", "total": 7, "rows": [1], "text": "{}"});
        let outcome = run(&engine, &flow, RunOptions::new().input(item));
        assert_eq!(outcome.error(), None, "{}", kind.name());
        let emitted = outcome.trace().node(kind.name()).unwrap().ports()["main"].elements();
        emitted
            .iter()
            .for_each(|item| Schema::new(kind.output_schema()).unwrap().check(item).unwrap());
    }
    assert!(schema.check(&graph("{id: a, kind: limit, config: {cuont: 1}}", "").into()).is_err());
}
