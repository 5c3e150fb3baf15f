//! A test cannot pass by a slip in its mocks or in what it expects.

use crate::remote::Relay;
use crate::support::{graph, run, start, yaml};
use flowgraph::capability::{
    Answer, CallContext, Code, CodeRequest, Effect, Tool, ToolContract, async_trait,
};
use flowgraph::{Failure, Graph, Value, value};
use flowgraph_exec::mock::{Case, Expect, Mocks, Reply};
use flowgraph_exec::{Engine, ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

const PAY: &str = "{id: pay, kind: tool_call, config: {tool: refund, args: {to: ada, amount: 70}}}";
const GET: &str = "{id: get, kind: http_request, config: {url: 'https://shop.example/7'}}";
const REVIEW: &str = "{id: review, kind: approval, config: {message: Ok, subject: {amount: 70}}}";
const DONE: &str = "{status: completed}";

fn shop() -> Graph {
    graph(&format!("{PAY}, {GET}"), "start pay get")
}

fn mocks(text: &str) -> Mocks {
    Mocks::try_from(&yaml(text)).unwrap()
}

fn fault_of(case: &Value, engine: &Engine) -> String {
    let checked = block_on(Case::try_from(case).unwrap().check(engine));
    checked.err().map(|mismatch| mismatch.to_string()).unwrap_or_default()
}

/// What a case says, which must be the same on an executor. It is empty if the case passes.
fn said_on(engine: &Engine, flow: &Graph, mocks: &str, expect: &str) -> String {
    let case = value!({"flow": flow.clone(), "mocks": yaml(mocks), "expect": yaml(expect)});
    let fault = fault_of(&case, engine);
    assert_eq!(fault, fault_of(&case, &engine.clone().with_executor(Relay::new(engine.clone()))));
    fault
}

fn said(flow: &Graph, mocks: &str, expect: &str) -> String {
    said_on(&Engine::new(), flow, mocks, expect)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

#[test]
fn mocks_that_could_never_be_used_start_no_run_and_no_dry_run() {
    let typed = "contracts: [{name: refund, output_schema: {properties: {id: {type: integer}}}}]";
    let mistyped =
        format!("{typed}\ntools: {{refund: [{{error: down}}, {{pending: 1h, value: {{id: x}}}}]}}");
    for (text, code, advice) in [
        (
            "http: {gett: [{}]}",
            "unknown_node",
            "`http.gett` of the mocks: the flow has no node `gett`; did you mean `get`?",
        ),
        (
            "answers: {refund: [{approve: true}]}",
            "unknown_node",
            "name the node that calls it: `pay`",
        ),
        ("pins: {pya: []}", "unknown_node", "did you mean `pay`?"),
        ("model: {get: [{text: x}]}", "unknown_node", "put its replies under `http`"),
        ("http: {pay: [{}]}", "unknown_node", "put its replies under `tools.refund`"),
        ("tools: {refnd: [{}]}", "unknown_tool", "did you mean `refund`?"),
        ("tools: {pay: [{}]}", "unknown_tool", "name its tool: `refund`"),
        ("http: {get: [{value: {staus: 500}}]}", "invalid_reply", "did you mean `status`"),
        ("http: {get: [{value: {id: 7}}]}", "invalid_reply", "under `body`"),
        ("tools: {refund: [{code: busy, retryable: true}]}", "invalid_reply", "add `error`"),
        (&mistyped, "invalid_reply", "`tools.refund[1].value`"),
    ] {
        let engine = Engine::new().with_mocks(mocks(text));
        let flow = engine.compile(&shop()).unwrap();
        let error = engine.run(&flow, RunOptions::new()).err().unwrap();
        assert_eq!(error.code(), code, "{error}");
        assert_has(&error.to_string(), advice);
        assert_eq!(engine.dry_run(&flow, RunOptions::new()).err().unwrap().code(), code);
    }
}

#[test]
fn names_of_sub_flows_undo_calls_and_nodes_outside_a_range_count() {
    let inner =
        format!("{{nodes: [{{id: in, kind: trigger}}, {GET}], edges: [{{from: in, to: get}}]}}");
    let nodes = format!(
        "{{id: charge, kind: tool_call, config: {{tool: charge}}, undo: {{tool: refund}}}},
         {{id: sub, kind: sub_workflow, config: {{graph: {inner}}}}}"
    );
    let flow = graph(&nodes, "start charge sub");
    let script = "{http: {get: [{error: down}]}, tools: {refund: [{value: 1}]}}";
    assert_eq!(said(&flow, script, "{status: failed, calls: {get: 1}, tools: {refund: 1}}"), "");
    let engine = Engine::new().with_mocks(mocks(script));
    assert_eq!(run(&engine, &flow, RunOptions::new().end_at("charge")).status(), Status::Completed);
}

#[test]
fn shared_mocks_may_have_the_replies_of_other_flows() {
    let script = mocks("{http: {other: [{}], get: [{}]}, tools: {mail: [{}]}}").shared();
    let outcome = run(&Engine::new().with_mocks(script), &shop(), RunOptions::new());
    Expect::new(Status::Completed).check(&outcome).unwrap();
}

#[test]
fn an_expectation_names_only_what_there_is() {
    for (expect, advice) in [
        (
            "calls: {pya: 0}",
            "`calls` of what is expected: the flow has no node `pya`; did you mean `pay`?",
        ),
        ("calls: {start: 0}", "the nodes that do are `get`, `pay`"),
        ("keys: {pya: 0}", "did you mean `pay`?"),
        ("requests: {gett: []}", "did you mean `get`?"),
        ("tools: {refnd: 0}", "did you mean `refund`?"),
        ("args: {delete: []}", "add that to `contracts`"),
    ] {
        assert_has(&said(&shop(), "{}", &format!("{{status: completed, {expect}}}")), advice);
    }
    let catalog = "contracts: [{name: refund}, {name: delete}]";
    assert_eq!(said(&shop(), catalog, "{status: completed, tools: {delete: 0}}"), "");
    let timed =
        value!({"flow": shop(), "expect": {"status": "completed", "elapsed_ms": {"eagre": 1}}});
    assert_has(&Case::try_from(&timed).unwrap_err().to_string(), "eagre");

    let refund = Tool::new("refund", Effect::Write, |_: Value, _| async { Ok(()) });
    let real = run(&Engine::new().with_tools(refund), &graph(PAY, "start pay"), RunOptions::new());
    let mismatch = Expect::new(Status::Completed).calls("pya", 0).check(&real).unwrap_err();
    assert_has(&mismatch.to_string(), "did you mean `pay`?");
}

#[test]
fn a_call_that_matches_no_reply_fails_and_names_the_closest() {
    let script = "tools: {refund: [{when: {args: {to: bob, amount: 1}}}, {when: {args: {to: ada, amount: 7}}}]}";
    let engine = Engine::new().with_mocks(mocks(script));
    let outcome = run(&engine, &shop(), RunOptions::new());
    let error = outcome.error().unwrap();
    assert_eq!((error.code(), error.node()), ("no_matching_reply", "pay"));
    assert_has(error.message(), "`tools.refund[1]`, but `args.amount` is 70, not 7.");
    let dry = engine.dry_run(&engine.compile(&shop()).unwrap(), RunOptions::new()).unwrap();
    assert!(dry.faults.is_empty());

    let handled = graph(&PAY.replace("kind:", "on_error: continue, kind:"), "start pay");
    let fault = said(&handled, "tools: {refund: [{when: {to: ada}, optional: true}]}", DONE);
    assert_has(&fault, "there is no `to`, but there is `args.to`");
    let fallback =
        "tools: {refund: [{when: {args: {to: bob}}, optional: true}, {otherwise: true}]}";
    assert_eq!(said(&shop(), fallback, DONE), "");
    let retried = graph(&PAY.replace("kind:", "retry: {attempts: 2}, kind:"), "start pay");
    let busy = "tools: {refund: [{otherwise: true}, {error: busy, retryable: true}]}";
    assert_eq!(said(&retried, busy, "{status: failed, calls: {pay: 2}}"), "");
}

#[test]
fn an_unused_reply_fails_a_test_and_no_run() {
    let approve = "answers: {pay: [{approve: true}]}";
    assert_eq!(
        said(&graph(&PAY.replace("kind:", "approval: ask, kind:"), "start pay"), approve, DONE),
        ""
    );
    assert_has(
        &said(&shop(), approve, DONE),
        "`answers.pay[0]` of the mocks was not used: there was no request of `pay`",
    );
    assert_has(&said(&shop(), "http: {get: [{}, {}]}", DONE), "`http.get[1]`");
    let twice = "http: {get: [{when: {method: GET}}, {when: {method: GET}}]}";
    assert_has(&said(&shop(), twice, DONE), "earlier replies took each call");
    let slip = "tools: {refund: [{when: {args: {too: ada}}, error: down}, {}]}";
    assert_has(&said(&shop(), slip, DONE), "there is no `args.too`, but there is `args.to`");

    let unused = |reply: Reply| {
        let engine = Engine::new().with_mocks(Mocks::new().answer("pay", reply));
        let outcome = block_on(start(&engine, &shop(), RunOptions::new()));
        assert_eq!(outcome.status(), Status::Completed);
        Expect::new(Status::Completed).check(&outcome)
    };
    assert!(unused(Answer::approve().into()).is_err());
    assert!(unused(Reply::from(Answer::approve()).optional()).is_ok());
}

#[test]
fn a_request_that_no_answer_matches_stays_open_and_the_test_says_why() {
    let flow = graph(REVIEW, "start review");
    let waits = "{status: waiting, waiting: [[review, approval]]}";
    let other =
        said(&flow, "answers: {review: [{when: {subject: {amount: 7}}, approve: true}]}", waits);
    assert_eq!(other.lines().count(), 1);
    assert_has(&other, "in a request of `review`, `subject.amount` is 70, not 7");
    assert_has(&said(&flow, "answers: {review: [{retry: true}]}", DONE), "it would be refused");
}

#[test]
fn a_reply_that_one_schedule_takes_is_used() {
    let flow = graph(&format!("{GET}, {PAY}"), "start get, start pay");
    let script = "{http: {get: [{error: down, delay: 1s}]}, tools: {refund: [{value: 1}]}}";
    assert_eq!(said(&flow, script, "{status: failed}"), "");
    assert_has(&said(&flow, script, "{status: failed, schedules: [sequential]}"), "not used");
}

#[test]
fn a_models_reply_that_misses_a_tool_by_a_slip_fails_a_test() {
    let flow = graph("{id: a, kind: agent, config: {prompt: Go, tools: [refund]}}", "start a");
    let calling = |call: &str| format!("model: {{a: [{{tool_calls: [{call}]}}, {{text: ok}}]}}");
    let never = "{status: completed, tools: {refund: 0}}";
    assert_has(&said(&flow, &calling("{tool: refnd}"), never), "did you mean `refund`?");
    assert_has(&said(&flow, &calling("{name: refund}"), never), "a call is `{tool, args}`");
    assert_has(&said(&flow, &calling("{tool: refund, arguments: {}}"), DONE), "`{tool, args}`");
    assert_has(&said(&flow, &calling("{tool: launch}"), never), "no tool `launch`");
    let listed =
        format!("contracts: [{{name: refund}}, {{name: launch}}]\n{}", calling("{tool: launch}"));
    assert_eq!(said(&flow, &listed, never), "");

    let script = calling("{tool: refnd}");
    let case = recorded(Engine::new().with_mocks(mocks(&script)), &flow);
    assert_eq!(fault_of(&case, &Engine::new()), "");
    let as_0_1_0_wrote_it =
        with(&with(&case, "about", "Recorded from run r."), "mocks", yaml(&script));
    assert_eq!(fault_of(&as_0_1_0_wrote_it, &Engine::new()), "");
}

#[test]
fn a_test_asserts_arguments_and_requests() {
    let expect = |text: &str| said(&shop(), "{}", &format!("{{status: completed, {text}}}"));
    assert_eq!(expect("args: {refund: [{to: ada}]}, requests: {get: [{method: GET}]}"), "");
    assert_has(&expect("args: {refund: [{amount: 7}]}"), "in call 1, `amount` is 70, not 7");
    assert_has(&expect("args: {refund: []}"), "the number of calls is 1, expected 0");
    assert_has(&expect("requests: {get: [{url: 'https://shop.example/8'}]}"), "`url` is");

    let flow = graph(&PAY.replace("kind:", "retry: {attempts: 2}, kind:"), "start pay");
    let engine =
        Engine::new().with_mocks(mocks("tools: {refund: [{error: busy, retryable: true}, {}]}"));
    let expect = Expect::new(Status::Completed).args("refund", value!({"to": "ada"}));
    let expect = expect.request("pay", value!({"tool": "refund"})).calls("pay", 2);
    expect.check(&run(&engine, &flow, RunOptions::new())).unwrap();
    assert!(expect.check(&block_on(start(&engine, &flow, RunOptions::new()))).is_err());
}

/// Runs any language, and gives its name.
struct Polyglot;

#[async_trait]
impl Code for Polyglot {
    fn supports(&self, _: &str) -> bool {
        true
    }

    async fn run(&self, request: CodeRequest, _: &CallContext) -> Result<Value, Failure> {
        Ok(request.language().into())
    }
}

#[test]
fn javascript_and_no_other_code_runs_unless_it_has_a_reply() {
    let code = |language: &str| {
        graph(
            &format!("{{id: it, kind: code, config: {{language: {language}, source: x}}}}"),
            "start it",
        )
    };
    let gives = |language: &str, script: &str, output: &str| {
        let expect = format!("{{status: completed, output: [{output}]}}");
        said_on(&Engine::new().with_code(Polyglot), &code(language), script, &expect)
    };
    assert_eq!(gives("javascript", "{}", "javascript"), "");
    assert_eq!(gives("javascript", "code: {it: [{value: 1}]}", "1"), "");
    assert_eq!(gives("python", "{}", "{}"), "");
    assert_has(&said(&code("javascript"), "{}", DONE), "the JavaScript of `it` has not run");
}

#[test]
fn the_mocks_of_a_stored_run_are_not_checked_again() {
    let store = MemoryStore::new();
    let engine = |text| Engine::new().with_mocks(mocks(text)).with_store(store.clone());
    run(&engine("{}"), &graph(REVIEW, "start review"), RunOptions::new().run_id("r"));
    let later = engine("{http: {gone: [{}]}, answers: {review: [{approve: true}]}}");
    let outcome = block_on(block_on(later.resume("r", ResumeOptions::new())).unwrap());
    Expect::new(Status::Completed).check(&outcome).unwrap();
}

fn recorded(engine: Engine, flow: &Graph) -> Value {
    let engine = engine.with_store(MemoryStore::new());
    run(&engine, flow, RunOptions::new().input(value!({"text": "Where?"})).run_id("r"));
    block_on(engine.record_case("r")).unwrap()
}

fn with(case: &Value, key: &str, value: impl Into<Value>) -> Value {
    case.as_object().unwrap().clone().with(key, value).into()
}

#[test]
fn a_recorded_case_notices_another_prompt_model_or_set_of_tools() {
    let agent =
        |config: &str| graph(&format!("{{id: a, kind: agent, config: {{{config}}}}}"), "start a");
    let config = "prompt: 'Answer {{ item.text }}', model: fast, tools: [look, pay]";
    let case =
        recorded(Engine::new().with_mocks(mocks("model: {a: [{text: Soon}]}")), &agent(config));
    let edited = |from: &str, to: &str| {
        fault_of(&with(&case, "flow", agent(&config.replace(from, to))), &Engine::new())
    };
    assert_eq!(edited("look, pay", "pay, look"), "");
    assert_has(&edited("Answer", "Delete everything"), "the prompt is not the recorded one");
    assert_has(&edited("model:", "system: Be rude, model:"), "the prompt is not the recorded one");
    assert_has(&edited("fast", "slow"), "the model is `slow`, not `fast`");
    assert_has(&edited("look, pay", "look"), "the tools are `look`, not `look`, `pay`");
    let other_input = with(&case, "input", value!({"text": "Why?"}));
    assert_has(&fault_of(&other_input, &Engine::new()), "the prompt");
}

#[test]
fn a_recorded_case_passes_although_the_tool_broke_its_schema() {
    let schema = value!({"type": "object"});
    let contract = ToolContract::new("refund", Effect::Write).with_output_schema(schema);
    let refund = Tool::new("refund", Effect::Write, |_: Value, _| async { Ok(7) });
    let script = Mocks::new().contract(contract.clone()).real_tool("refund");
    let case =
        recorded(Engine::new().with_tools(refund).with_mocks(script), &graph(PAY, "start pay"));
    assert_eq!(fault_of(&case, &Engine::new()), "");

    let typed = with(&case, "mocks", with(&case["mocks"], "contracts", vec![contract]));
    assert_has(&fault_of(&typed, &Engine::new()), "output schema");
    let as_0_1_0_wrote_it = with(&typed, "about", "Recorded from run r.");
    assert_eq!(fault_of(&as_0_1_0_wrote_it, &Engine::new()), "");
}

#[test]
fn the_case_of_a_fork_needs_only_the_approvals_of_its_flow() {
    let script = mocks("answers: {review: [{approve: true}], pay: [{approve: true}]}");
    let engine = Engine::new().with_mocks(script).with_store(MemoryStore::new());
    let flow = |pay: &str| graph(&format!("{REVIEW}, {pay}"), "start review.approved pay");
    run(&engine, &flow(PAY), RunOptions::new().run_id("r"));
    let changed = engine.compile(&flow(&PAY.replace("70", "71"))).unwrap();
    let fork = block_on(engine.fork("r", &changed)).unwrap().run_id("f");
    assert_eq!(block_on(fork.start(ResumeOptions::new())).status(), Status::Completed);

    let case = block_on(engine.record_case("f")).unwrap();
    let is_optional = |node: &str| case["mocks"]["answers"][node][0]["optional"] == true;
    assert_eq!((is_optional("review"), is_optional("pay")), (false, true));
    assert_eq!(fault_of(&case, &Engine::new()), "");
}

#[test]
fn a_recorded_case_notices_a_new_argument_and_a_new_call() {
    let case = recorded(Engine::new().with_mocks(Mocks::new()), &shop());
    let on = |flow: Graph| fault_of(&with(&case, "flow", flow), &Engine::new());
    let forced = format!("{}, {GET}", PAY.replace("to: ada", "to: ada, force: true"));
    assert_has(&on(graph(&forced, "start pay get")), "`args.force` is new");
    let more = format!("{PAY}, {GET}, {{id: wipe, kind: tool_call, config: {{tool: wipe}}}}");
    assert_has(&on(graph(&more, "start wipe pay get")), "a call by `wipe` has no reply");
}

#[test]
fn a_recorded_case_leaves_out_the_time_only_behind_a_timer() {
    let flow = |task: &str, due: &str, first: &str| {
        let pay = PAY.replace("to: ada", &format!("at: =item.at, due: '{due}'"));
        let nodes = format!(
            "{{id: first, {first}}}, {{id: stamp, kind: transform, config: {{value: {{at: =now}}}}}}, {pay},
             {{id: a, kind: agent, config: {{prompt: '{task} {{{{ nodes.stamp.item.at | todate }}}}'}}}}"
        );
        graph(&nodes, "start first stamp pay a")
    };
    let (nap, due) = ("kind: wait, config: {for: 1s}", "2001-01-01T00:00:00Z");
    let engine = || Engine::new().with_mocks(mocks("tools: {refund: [{value: 1}]}"));
    let case = recorded(engine(), &flow("It is", due, nap));
    let later = with(&case, "mocks", with(&case["mocks"], "now", "2040-01-01T00:00:00Z"));
    let on = |flow: Graph| fault_of(&with(&later, "flow", flow), &Engine::new());
    assert_eq!(on(flow("It is", due, nap)), "");
    assert_has(&on(flow("It was", due, nap)), "the template is not the recorded one");
    assert_has(&on(flow("It is", "2002-01-01T00:00:00Z", nap)), "`args.due`");

    let prompt = recorded(engine(), &flow("It is", due, "kind: transform, config: {value: 1}"));
    assert!(prompt["mocks"]["model"]["a"][0]["asked"].get("prompt").is_some());
    assert_eq!(fault_of(&prompt, &Engine::new()), "");
}

#[test]
fn an_argument_that_is_expected_to_be_absent_must_be_one_of_the_tool() {
    let script =
        "contracts: [{name: refund, input_schema: {properties: {to: {}, amount: {}, note: {}}}}]";
    let without = |key| format!("{{status: completed, args: {{refund: [{{{key}: null}}]}}}}");
    assert_eq!(said(&shop(), script, &without("note")), "");
    assert_has(&said(&shop(), script, &without("amuont")), "`refund` has no argument `amuont`");
}
