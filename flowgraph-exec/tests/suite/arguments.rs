//! The arguments of a call against its tool's input schema.

use crate::remote::Relay;
use crate::support::{graph, run, start, yaml};
use flowgraph::capability::{Answer, Effect, Tool};
use flowgraph::{Graph, Value, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use std::sync::{Arc, Mutex};

const SCHEMA: &str =
    "{type: object, additionalProperties: false, required: [priority], properties: {
    priority: {enum: [low, high]}, note: {type: string}, owner: {type: [string, 'null']},
    due: {type: string, nullable: true}, team: {nullable: true, allOf: [{type: object}]},
    parent: {type: string, pattern: '^T-'},
    link: {type: object, properties: {url: {type: string}}}}}";
const REFUSAL: &str = "`priority` must be one of `low`, `high`. You sent: `priority`.";

/// A tool that takes anything, whatever its contract says.
#[derive(Clone, Default)]
struct Desk(Arc<Mutex<Vec<Value>>>);

impl Desk {
    fn engine_with(&self, schema: &str) -> Engine {
        let calls = self.0.clone();
        let tool = Tool::new("ticket", Effect::Write, move |args: Value, _| {
            calls.lock().unwrap().push(args);
            std::future::ready(Ok(value!({"id": "T-1"})))
        });
        let result = yaml("{type: object, properties: {id: {type: string}}}");
        let tool =
            tool.map_contract(|it| it.with_input_schema(yaml(schema)).with_output_schema(result));
        Engine::new().with_tools(tool)
    }

    fn engine(&self) -> Engine {
        self.engine_with(SCHEMA)
    }

    fn calls(&self) -> Value {
        self.0.lock().unwrap().iter().collect()
    }
}

fn ticket(id: &str, args: &str, fields: &str) -> String {
    format!("{{id: {id}, kind: tool_call, config: {{tool: ticket, args: {args}}}, {fields}}}")
}

fn by_level(fields: &str) -> Graph {
    graph(&ticket("make", "{priority: =item.level}", fields), "start make")
}

fn level(level: &str) -> RunOptions {
    RunOptions::new().run_id("r").input(value!({"level": level}))
}

fn assert_refused(outcome: &Outcome) {
    let error = outcome.error().unwrap();
    assert_eq!(
        (error.node(), error.code(), error.message()),
        ("make", "invalid_arguments", REFUSAL)
    );
    assert!(!format!("{error:?}").contains("s3cret"));
}

#[test]
fn no_kind_of_run_calls_or_asks_with_arguments_that_do_not_fit() {
    let (desk, flow) = (Desk::default(), by_level("approval: ask"));
    let stored = desk.engine().with_store(MemoryStore::new());
    let remote = stored.clone().with_executor(Relay::new(stored));
    for engine in [desk.engine(), desk.engine().with_mocks(Mocks::new()), remote] {
        assert_refused(&block_on(start(&engine, &flow, level("s3cret"))));
    }
    let engine = desk.engine();
    let tried = engine.test_run(&engine.compile(&flow).unwrap(), level("s3cret")).unwrap();
    assert_refused(&block_on(tried));
    assert_eq!(desk.calls(), value!([]));
}

#[test]
fn a_refusal_fails_only_its_item_and_is_not_retried() {
    let (desk, flow) = (Desk::default(), by_level("on_error: continue, retry: {attempts: 3}"));
    let items = [value!({"level": "medium"}), value!({"level": "low"})];
    let outcome = run(&desk.engine(), &flow, RunOptions::new().items(items));
    assert_eq!(outcome.output()[0]["error"]["code"], "invalid_arguments");
    assert_eq!(desk.calls(), value!([{"priority": "low"}]));
}

#[test]
fn a_null_is_left_out_where_the_schema_has_no_place_for_it() {
    let (desk, flow) = (Desk::default(), graph(&ticket("make", "=item", ""), "start make"));
    let item = yaml(
        "{priority: low, note: null, owner: null, due: null, team: null, link: {url: null}, x: null}",
    );
    run(&desk.engine(), &flow, RunOptions::new().input(item));
    assert_eq!(
        desk.calls(),
        yaml("[{priority: low, owner: null, due: null, team: null, link: {}}]")
    );
}

#[test]
fn json_in_a_text_is_not_taken_for_an_object() {
    let (desk, flow) = (Desk::default(), graph(&ticket("make", "=item", ""), "start make"));
    let item = value!({"priority": "low", "link": "{}"});
    let outcome = run(&desk.engine(), &flow, RunOptions::new().input(item));
    assert!(outcome.error().unwrap().message().starts_with("`link` must be an object"));
}

#[test]
fn an_undo_call_is_checked_too() {
    let undo = "undo: {tool: ticket, args: {priority: =item.level}}";
    let nodes = format!(
        "{}, {{id: end, kind: stop, config: {{status: failed}}}}",
        ticket("make", "{priority: low}", undo)
    );
    let desk = Desk::default();
    let outcome = run(&desk.engine(), &graph(&nodes, "start make end"), level("s3cret"));
    let warning = outcome.warnings().iter().find(|it| it.code() == "undo_unavailable").unwrap();
    assert!(warning.message().ends_with(REFUSAL), "{warning:?}");
    assert_eq!((outcome.status(), desk.calls()), (Status::Failed, value!([{"priority": "low"}])));
}

#[test]
fn a_reviewers_edit_must_fit() {
    let desk = Desk::default();
    let engine = desk.engine().with_store(MemoryStore::new());
    let waiting = run(&engine, &by_level("approval: ask"), level("low"));
    let edit = |priority: &str| {
        let call = value!({"tool": "ticket", "args": {"priority": priority}});
        block_on(engine.answer(
            "r",
            waiting.waiting()[0].id(),
            Answer::approve().with_subject(call),
        ))
    };
    assert!(edit("s3cret").unwrap_err().to_string().ends_with(REFUSAL));
    edit("high").unwrap();
    block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    assert_eq!(desk.calls(), value!([{"priority": "high"}]));
}

#[test]
fn a_run_keeps_the_schema_that_it_started_with() {
    let nodes = format!(
        "{}, {{id: gate, kind: approval, config: {{message: Go}}}}, {}",
        ticket("make", "{priority: =trigger.level}", "on_error: continue"),
        ticket("again", "{priority: =trigger.level}", "on_error: continue")
    );
    let flow = graph(&nodes, "start make gate, gate.approved again");
    for (first, later, calls) in [("{}", SCHEMA, 2), (SCHEMA, "{}", 0)] {
        let (desk, store) = (Desk::default(), MemoryStore::new());
        run(&desk.engine_with(first).with_store(store.clone()), &flow, level("medium"));
        let engine = desk.engine_with(later).with_store(store);
        block_on(engine.answer("r", "gate.0", Answer::approve())).unwrap();
        let resumed = block_on(engine.resume("r", ResumeOptions::new().trace(true))).unwrap();
        assert_eq!(block_on(resumed).status(), Status::Completed);
        assert_eq!(desk.calls().elements().len(), calls);
    }
}

#[test]
fn a_test_run_only_warns_of_a_value_that_its_own_mock_made_up() {
    let engine = Desk::default().engine();
    let tried = |parent: &str| {
        let child = ticket("child", &format!("{{priority: low, parent: '{parent}'}}"), "");
        let nodes = format!("{}, {child}", ticket("make", "{priority: low}", ""));
        let flow = engine.compile(&graph(&nodes, "start make child")).unwrap();
        block_on(engine.test_run(&flow, level("low")).unwrap())
    };
    let made_up = tried("=item.id");
    assert_eq!(made_up.status(), Status::Completed);
    assert_eq!(made_up.warnings()[0].code(), "invalid_arguments");
    assert_eq!(tried("=trigger.level").error().unwrap().code(), "invalid_arguments");
}

#[test]
fn a_mocks_made_up_text_matches_its_pattern() {
    let result = yaml(
        r"{properties: {id: {type: string, pattern: '^T-\d{3}(a|b)+$'}, n: {anyOf: [{type: integer}], default: ''}}}",
    );
    let contract = flowgraph::capability::ToolContract::new("find", Effect::Read);
    let engine =
        Engine::new().with_mocks(Mocks::new().contract(contract.with_output_schema(result)));
    let flow = graph("{id: find, kind: tool_call, config: {tool: find}}", "start find");
    assert_eq!(run(&engine, &flow, RunOptions::new()).output(), [value!({"id": "T-111a", "n": 1})]);
}

#[test]
fn a_test_run_sends_no_real_read_that_does_not_fit() {
    let find = Tool::new("find", Effect::Read, |_: Value, _| {
        std::future::ready(Err::<Value, _>(flowgraph::Failure::new("called", "it was called")))
    });
    let schema = yaml("{properties: {id: {type: string, minLength: 12}}}");
    let engine =
        Desk::default().engine().with_tools(find.map_contract(|it| it.with_input_schema(schema)));
    let find =
        "{id: find, kind: tool_call, config: {tool: find, args: {id: =item.id | ascii_upcase}}}";
    let nodes = format!("{}, {find}", ticket("make", "{priority: low}", ""));
    let flow = engine.compile(&graph(&nodes, "start make find")).unwrap();
    let outcome = block_on(engine.test_run(&flow, RunOptions::new()).unwrap());
    assert_eq!(
        (outcome.status(), outcome.warnings()[0].code()),
        (Status::Completed, "invalid_arguments")
    );
}

#[test]
fn a_dry_run_names_a_schema_that_checks_nothing() {
    let engine = Desk::default().engine_with("{properties: {n: {exclusiveMinimum: true}}}");
    let report = engine.dry_run(&engine.compile(&by_level("")).unwrap(), level("low")).unwrap();
    assert!(
        report.unverifiable[0]
            .to_string()
            .starts_with("make.config.tool: no arguments are checked")
    );
}

#[test]
fn a_fork_asks_before_a_write_that_a_new_schema_computes_anew() {
    let (desk, store) = (Desk::default(), MemoryStore::new());
    let flow = graph(&ticket("make", "{priority: low, note: =item.note}", ""), "start make");
    run(&desk.engine().with_store(store.clone()), &flow, level("low"));
    let takes_null = SCHEMA.replace("note: {type: string}", "note: {type: [string, 'null']}");
    let engine = desk.engine_with(&takes_null).with_store(store);
    let fork = block_on(engine.fork("r", &engine.compile(&flow).unwrap())).unwrap();
    assert_eq!(block_on(fork.start(ResumeOptions::new())).status(), Status::Waiting);
    assert_eq!(desk.calls(), value!([{"priority": "low"}]));
}
