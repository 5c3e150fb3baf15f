//! Small flows of each format, imported and run under mocks.

use crate::support::{imported, run, workflow, yaml};
use flowgraph::{Value, value};
use flowgraph_exec::Engine;
use flowgraph_exec::mock::Mocks;

/// Whether `whole` has all of `part`, at every depth. A text may lie within another.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(all)) => {
            all.iter().all(|(key, it)| holds(&whole[key.as_str()], it))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| holds(a, b))
        }
        (Value::String(a), Value::String(b)) => a.contains(b.as_str()),
        _ => whole == part,
    }
}

/// A case has a `source`, or n8n's `nodes` and `paths`, and any of: `warns`, each `code node field`;
/// `gives`, the items by name; `calls`, parts of the requests; `has`, parts of nodes by id;
/// `sends`, by key all of it in each request; `never`, texts that the import must not hold; `fails`,
/// words of the error; `status`. The warnings that settle `runnable` have tests of their own.
fn check(case: &Value) -> Vec<String> {
    let source = case.get("source").cloned();
    let done = imported(
        &source.unwrap_or_else(|| workflow(&case["nodes"], case["paths"].as_str().unwrap())),
    );
    let mocks =
        case["mocks"].as_object().cloned().unwrap_or_default().with("now", "2027-03-27T23:30:00Z");
    let engine = Engine::new().with_mocks(Mocks::try_from(&Value::from(mocks)).unwrap());
    let outcome = run(&engine, &done, case["input"].as_array().map_or(&[value!({})], |all| all));
    let mut faults = Vec::new();
    let mut expect = |is_right: bool, what: &str, got: &dyn std::fmt::Debug| {
        faults.extend((!is_right).then(|| format!("{}\n  {what}: {got:?}", case["about"])));
    };
    let line = |it: &flowgraph::Diagnostic| {
        [Some(it.code()), it.node(), it.field()].into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let is_listed = |it: &&flowgraph::Diagnostic| {
        let node = it.node().and_then(|id| done.graph().node(id));
        let names_tool = it.code() == "needs_setup"
            && it.message().starts_with("the host must supply")
            && node.is_some_and(|node| node.kind() == "tool_call");
        !names_tool && it.code() != "mocked_run_incomplete"
    };
    let warnings: Value = done.diagnostics().iter().filter(is_listed).map(line).collect();
    expect(warnings.elements() == case["warns"].elements(), "warns", &warnings);
    let status = case["status"].as_str().unwrap_or(if case["fails"].is_null() {
        "completed"
    } else {
        "failed"
    });
    let error = Value::from(outcome.error().map(|error| error.message()));
    expect(
        outcome.status().as_str() == status && holds(&error, &case["fails"])
            || case["status"] == outcome.status().as_str(),
        status,
        &outcome.error(),
    );
    for (name, items) in case["gives"].members() {
        let ports = outcome.trace().node(done.id(name).unwrap()).unwrap().ports();
        let got = ports.get("true").or(ports.get("main")).map_or(&[][..], Value::elements);
        expect(got == items.elements(), name, &got);
    }
    let calls: Value = outcome.trace().calls().iter().map(|call| call.request().clone()).collect();
    expect(case["calls"].is_null() || holds(&calls, &case["calls"]), "calls", &calls);
    for (key, wanted) in case["sends"].members() {
        let sent: Value = calls.elements().iter().map(|call| &call[key.as_str()]).collect();
        expect(sent == *wanted, key, &sent);
    }
    for (id, part) in case["has"].members() {
        let node = Value::from(done.graph().node(id));
        expect(holds(&node, part), id, &node);
    }
    for text in case["never"].elements() {
        expect(!holds(&value!(done).to_string().into(), text), "never", text);
    }
    faults
}

fn check_all(table: &str) {
    let faults: Vec<_> = yaml(table).elements().iter().flat_map(check).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn n8n_logic() {
    check_all(include_str!("../cases/n8n-logic.yaml"));
}

#[test]
fn n8n_structure() {
    check_all(include_str!("../cases/n8n-structure.yaml"));
}

#[test]
fn n8n_calls() {
    check_all(include_str!("../cases/n8n-calls.yaml"));
}

#[test]
fn n8n_retries() {
    check_all(include_str!("../cases/n8n-retries.yaml"));
}

#[test]
fn n8n_differences() {
    check_all(include_str!("../cases/n8n-differences.yaml"));
}

#[test]
fn tinyflows() {
    check_all(include_str!("../cases/tinyflows.yaml"));
}

#[test]
fn agentspec() {
    check_all(include_str!("../cases/agentspec.yaml"));
}
