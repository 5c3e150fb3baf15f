//! jq functions that a host gives to all its flows.

use crate::support::{graph, run, start, with_paths, yaml};
use flowgraph::capability::Answer;
use flowgraph::{FunctionError, Graph, JqFunction, Limits, Value, value};
use flowgraph_exec::{Engine, Outcome, ResumeOptions, RunOptions, StoredRunError};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use std::sync::Arc;

fn shout() -> JqFunction {
    JqFunction::rust("shout", |input, []| {
        Ok(input.as_str().ok_or("`shout` needs a string")?.to_uppercase().into())
    })
}

fn having(functions: impl IntoIterator<Item = JqFunction>) -> Engine {
    functions.into_iter().try_fold(Engine::new(), Engine::with_function).unwrap()
}

fn computing(program: &str) -> Graph {
    graph(&format!("{{id: it, kind: transform, config: {{value: '={program}'}}}}"), "start it")
}

fn outcome(engine: &Engine, program: &str) -> Outcome {
    run(engine, &computing(program), RunOptions::new().input("hi"))
}

#[test]
fn flows_their_functions_and_their_sub_flows_call_them() {
    let pair = JqFunction::rust("pair", |input, [a, b]| Ok(value!([input, a, b])));
    let engine = having([shout(), pair, JqFunction::jq("def greet: shout + \"!\";")]);
    let pairs = value!([["hi", 1, "HI"], ["hi", 2, "HI"]]);
    assert_eq!(outcome(&engine, "[pair(1, 2; shout)]").output(), [pairs]);

    let flow = with_paths(yaml(
        "settings: {functions: ['def twice: greet | greet;', 'def shout: \"hidden\";']}
nodes:
  - {id: start, kind: trigger}
  - {id: own, kind: transform, config: {value: '{{ twice }} {{ shout }}'}}
  - id: sub
    kind: sub_workflow
    config:
      graph:
        nodes: [{id: start, kind: trigger}, {id: it, kind: transform, config: {value: =shout}}]
        edges: [{from: start, to: it}]
edges: start own sub",
    ));
    let outcome = run(&engine, &flow.try_into().unwrap(), RunOptions::new().input("hi"));
    assert_eq!(outcome.output(), ["HI!! HIDDEN"]);
}

#[test]
fn a_name_is_given_once_and_is_one_that_jq_allows() {
    let refusal = |function| having([shout()]).with_function(function).unwrap_err();
    let named = |name: &str| JqFunction::rust(name, |input, []| Ok(input.clone()));
    for name in ["shout", "length", "item", "null"] {
        assert_eq!(refusal(named(name)), FunctionError::Duplicate(format!("{name}/0")));
    }
    for function in [named("two words"), named("a: 1; def b"), named(""), JqFunction::jq("1 +")] {
        assert!(matches!(refusal(function), FunctionError::Syntax(_)));
    }
}

#[test]
fn a_misspelt_one_is_a_finding_with_the_right_name() {
    let report = having([shout()]).validator().validate(&computing("shuot"));
    assert_eq!(report.diagnostics()[0].help(), Some("did you mean `shout`?"));
}

#[test]
fn an_error_a_panic_or_a_result_past_a_limit_fails_only_the_node() {
    let engine = having([
        shout(),
        JqFunction::rust("boom", |_, []| panic!("a secret")),
        JqFunction::rust("large", |_, []| Ok("x".repeat(2000).into())),
        JqFunction::rust("nothing", |_, []| Ok(value!([f64::NAN]))),
    ]);
    let engine = engine.with_limits(Limits::default().with_value_size(1000));
    let failure = |program| outcome(&engine, program).error().unwrap().failure().clone();
    assert_eq!(failure("1 | shout").message(), "`config.value`: `shout` needs a string");
    assert_eq!(
        failure("boom").message(),
        "`config.value`: the function `boom` panicked; see the host's log"
    );
    assert_eq!(failure("large").code(), "expression_limit");
    assert_eq!(failure("last(repeat(shout))").code(), "expression_limit");
    assert_eq!(outcome(&engine, "try (1 | shout) catch 0").output(), [0]);
    assert_eq!(outcome(&engine, "nothing").output(), [value!([null])]);
}

/// A store with the run `r`, which waits before it computes `program`.
fn waiting(engine: Engine, program: &str) -> Arc<MemoryStore> {
    let store = Arc::new(MemoryStore::new());
    let nodes = format!(
        "{{id: ask, kind: approval, config: {{message: Go?}}}},
         {{id: it, kind: transform, config: {{value: '={program}'}}}}"
    );
    let (engine, flow) =
        (engine.with_store(store.clone()), graph(&nodes, "start ask, ask.approved it"));
    let paused = block_on(start(&engine, &flow, RunOptions::new().run_id("r").input("hi")));
    block_on(engine.answer("r", paused.waiting()[0].id(), Answer::approve())).unwrap();
    store
}

fn resume(engine: Engine, store: &Arc<MemoryStore>) -> Result<Value, StoredRunError> {
    let run = block_on(engine.with_store(store.clone()).resume("r", ResumeOptions::new()))?;
    Ok(block_on(run).output()[0].clone())
}

#[test]
fn a_run_keeps_the_source_of_a_function_and_needs_the_version_of_one_in_rust() {
    let greet = |mark: &str| JqFunction::jq(format!("def greet: shout + \"{mark}\";"));
    let store = waiting(having([shout(), greet("!")]), "trigger | greet");

    let lacking = resume(Engine::new(), &store).unwrap_err();
    assert_eq!(lacking.code(), "missing_plugin");
    assert!(lacking.to_string().contains("version 1 of the jq function `shout/0`"), "{lacking}");
    let newer = resume(having([shout().with_version(2)]), &store).unwrap_err();
    assert_eq!(newer.code(), "plugin_version");

    assert_eq!(resume(having([shout(), greet("?")]), &store).unwrap(), "HI!");
}

#[test]
fn a_run_needs_no_function_that_it_does_not_call() {
    let store = waiting(having([shout()]), "{shout: 1} | .shout");
    assert_eq!(resume(Engine::new(), &store).unwrap(), 1);
}
