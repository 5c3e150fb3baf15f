//! What a dry run makes of values: faults, risks, and routes that no data can take.

use crate::support::{with_paths, yaml};
use flowgraph::{Graph, Limits, value};
use flowgraph_exec::mock::{DryRun, Mocks, Remark};
use flowgraph_exec::{Engine, Flow, RunOptions};

const ORDER: &str = "{type: object, required: [cents, name, state, rows, score, coupon], properties: {
    cents: {type: integer}, name: {type: string}, state: {enum: [open, paid, void]},
    score: {type: number, minimum: 0, maximum: 1}, phone: {type: string}, meta: {type: object},
    coupon: {anyOf: [{type: string}, {type: 'null'}]},
    rows: {type: array, items: {type: object, required: [sku], properties: {sku: {type: string}}}}}}";
const SAY: &str = "{type: object, required: [text], properties: {text: {type: string},
    id: {type: string, pattern: '^T-'}, size: {type: integer, minimum: 100}, level: {enum: [open, paid]}}}";

/// The validator would refuse some of these flows.
fn dry_with(nodes: &str, paths: &str, options: RunOptions) -> DryRun {
    let mocks = yaml(&format!(
        "contracts: [{{name: say, input_schema: {SAY}}}, {{name: order, effect: read, output_schema: {ORDER}}}]"
    ));
    let engine = Engine::new().with_mocks(Mocks::try_from(&mocks).unwrap());
    let flow = yaml(&format!(
        "{{inputs: {{to: {{schema: {{type: [string, 'null']}}}}}}, edges: '{paths}',
          nodes: [{{id: start, kind: trigger, config: {{schema: {ORDER}}}}}, {nodes}]}}"
    ));
    let graph: Graph = with_paths(flow).try_into().unwrap();
    let flow = Flow::unchecked(&graph, &engine.validator(), &Limits::default()).unwrap();
    engine.dry_run(&flow, options).unwrap()
}

fn dry(nodes: &str, paths: &str) -> DryRun {
    dry_with(nodes, paths, RunOptions::new())
}

fn call(id: &str, args: &str) -> String {
    format!("{{id: {id}, kind: tool_call, config: {{tool: say, args: {{{args}}}}}}}")
}

fn say(id: &str, text: &str) -> String {
    call(id, &format!("text: '{text}'"))
}

fn test(id: &str, test: &str) -> String {
    format!("{{id: {id}, kind: condition, config: {{test: '={test}'}}}}")
}

fn places(remarks: &[Remark]) -> Vec<String> {
    remarks.iter().map(|it| format!("{} {}", it.node, it.field.as_deref().unwrap_or(""))).collect()
}

fn risks(report: &DryRun) -> Vec<String> {
    report.risks.iter().map(|it| format!("{}: {}", it.node, it.when.join(", "))).collect()
}

#[track_caller]
fn assert_clean(report: &DryRun) {
    let is_clean = report.faults.is_empty() && report.risks.is_empty();
    assert!(is_clean && report.coverage.missed.is_empty(), "{report}");
}

#[test]
fn what_fails_by_its_types_is_a_fault() {
    for text in
        [r#"="Total " + item.cents"#, "=item.rows.sku", "{{ item.rows | map(.sku * .sku) }}"]
    {
        let report = dry(&say("tell", text), "start tell");
        assert_eq!(places(&report.faults), ["tell config.args.text"], "{report}");
        assert_eq!(report.unverifiable, []);
    }
    for program in ["item.name > 1000", "item.name"] {
        assert_eq!(places(&dry(&test("t", program), "start t").faults), ["t config.test"]);
    }
}

#[test]
fn it_is_a_fault_behind_a_forced_route_and_an_approval_too() {
    let nodes = format!(
        "{}, {{id: ask, kind: approval, config: {{message: Go, subject: {{n: =item.cents}}}}}},
         {{id: user, kind: tool_call, config: {{tool: order}}}}, {}",
        test("big", "item.score < 0.5"),
        say("tell", r#"="Total " + nodes.user.item.cents"#)
    );
    let report = dry(&nodes, "start big, big.true user ask, ask.approved tell");
    assert_eq!(places(&report.faults), ["tell config.args.text"]);
}

#[test]
fn what_fails_only_on_a_made_up_value_is_no_fault() {
    for text in [
        "{{ item.name | tonumber }}",
        "{{ item.name | fromdate }}",
        "{{ 5 / (item.cents - 1) }}",
        r#"=item.name | split(" ")[1] | ascii_upcase"#,
        r#"{{ (if item.name == "Ann" then 1 else "none" end) + 1 }}"#,
        "=item.nickname | ascii_upcase",
        "=item.rows | map(.colour | ascii_upcase) | first",
        "=item.meta.x | ascii_upcase",
    ] {
        let report = dry(&say("tell", text), "start tell");
        assert!(report.faults.is_empty() && !report.unverifiable.is_empty(), "{text}: {report}");
    }
    let nodes = format!(
        "{}, {}",
        test("t", r#"item.cents | type == "string""#),
        say("tell", r#"="n" + item.cents"#)
    );
    assert_eq!(dry(&nodes, "start t, t.true tell").faults, []);
}

#[test]
fn made_up_arguments_that_miss_a_schema_are_no_fault_and_the_trial_goes_on() {
    let first = call("a", "text: x, id: =item.name, size: =item.cents, level: =item.name");
    let report = dry(&format!("{first}, {}", say("b", "x")), "start a b");
    assert_clean(&report);
    assert_eq!(
        (places(&report.unverifiable), report.writes.len()),
        (vec!["a config.args".into()], 2)
    );
}

#[test]
fn arguments_that_can_never_fit_are_a_fault() {
    for args in ["text: =item.cents", "text: x, size: 5, id: =item.name", "text: x, size: =2 + 3"] {
        assert_eq!(places(&dry(&call("a", args), "start a").faults), ["a config.args"], "{args}");
    }
    let item =
        value!({"cents": 5, "name": "", "state": "open", "rows": [], "score": 0, "coupon": null});
    let given = dry_with(
        &call("a", "text: x, size: =item.cents"),
        "start a",
        RunOptions::new().input(item),
    );
    assert!(
        given.faults[0]
            .to_string()
            .starts_with("a: invalid_arguments: `size` must be at least 100")
    );
}

#[test]
fn each_value_that_a_schema_allows_is_tried() {
    for (text, when) in [
        ("Call {{ item.phone }}", "start.phone is absent"),
        ("=item.coupon", "start.coupon is null"),
        ("=item.rows[0].sku", "start.rows is empty"),
        ("=[item.rows[].sku] | .[] // \"\"", "start.rows has two elements"),
        ("=inputs.to", "inputs.to is null"),
    ] {
        let report = dry(&say("tell", text), "start tell");
        assert_eq!((risks(&report), &report.faults), (vec![format!("tell: {when}")], &vec![]));
    }
    let report = dry(&call("tell", "text: x, level: =item.state"), "start tell");
    assert_eq!(risks(&report), [r#"tell: start.state is "void""#]);
}

#[test]
fn so_are_those_of_tools_models_and_reviewers() {
    let tell = say("tell", "{{ item.phone }}");
    for source in [
        "{id: it, kind: tool_call, config: {tool: order}}".into(),
        format!("{{id: it, kind: agent, config: {{prompt: Go, output_schema: {ORDER}}}}}"),
        format!("{{id: it, kind: output_parser, config: {{text: =item.name, schema: {ORDER}}}}}"),
    ] {
        let report = dry(&format!("{source}, {tell}"), "start it tell");
        assert!(risks(&report).concat().ends_with("it.phone is absent"), "{report}");
    }
    let nodes = format!(
        "{{id: ask, kind: approval, config: {{message: Go}}}}, {}",
        say("tell", "No: {{ item.comment }}")
    );
    let report = dry(&nodes, "start ask, ask.rejected tell");
    assert_eq!(risks(&report), ["tell: ask -> rejected, ask.comment is absent"]);
}

#[test]
fn a_null_that_the_flow_deals_with_is_no_risk() {
    let tell = say("tell", "Call {{ trigger.phone }}");
    assert_clean(&dry(&say("tell", r#"{{ item.phone // "" }}"#), "start tell"));
    assert_clean(&dry(&call("tell", "text: x, id: =item.phone"), "start tell"));
    for guard in ["item.phone != null", "item.phone != null and item.cents > 900"] {
        assert_clean(&dry(&format!("{}, {tell}", test("t", guard)), "start t, t.true tell"));
    }
    let flag = "{id: f, kind: transform, config: {set: {ok: =item.phone != null}}}";
    let nodes = format!("{flag}, {}, {tell}", test("t", "item.ok and item.cents > 900"));
    assert_clean(&dry(&nodes, "start f t, t.true tell"));
    let code = "{id: c, kind: code, config: {language: javascript, source: 'return {phone: 1}'}}";
    assert_clean(&dry(&format!("{code}, {}", say("tell", "{{ item.phone }}")), "start c tell"));
}

#[test]
fn a_null_is_followed_along_a_forced_route_that_it_can_take() {
    let nodes = format!("{}, {}", test("t", "item.cents > 900"), say("tell", "{{ item.phone }}"));
    assert_eq!(
        risks(&dry(&nodes, "start t, t.true tell")),
        ["tell: t -> true, start.phone is absent"]
    );
}

#[test]
fn a_route_that_no_data_can_take_is_missed() {
    let ends = format!("{}, {}", say("a", "x"), say("b", "x"));
    let missed = |program: &str| {
        dry(&format!("{}, {ends}", test("t", program)), "start t, t.true a, t.false b")
            .coverage
            .missed
    };
    for never in [
        r#"item.state == "closed""#,
        "item.score > 80",
        "item.cents > 100 and item.cents < 50",
        "item.cents > 1 and item.cents < 2",
        r#"item.name | IN("a", "b") | not | not and false"#,
        "item.cents == null",
    ] {
        assert_eq!(missed(never), ["t.true", "a"], "{never}");
    }
    for always in [r#"item.meta.x != "a" or item.meta.x != "b""#, "item.score >= -1"] {
        assert_eq!(missed(always), ["t.false", "b"], "{always}");
    }
    for sometimes in [
        "item.score > 0.2 and item.score < 0.3",
        r#"item.name > "a" and item.name < "aa""#,
        "item.phone == null",
        "item.cents > item.score",
        r#"item.state | IN("void", "other")"#,
        "item.meta.x == 1 and .meta.y == 2",
    ] {
        assert_eq!(missed(sometimes), [""; 0], "{sometimes}");
    }
}

#[test]
fn earlier_tests_rule_routes_out() {
    let (a, b) = (say("a", "x"), say("b", "x"));
    let switch = |mode: &str| {
        let cases =
            "[{port: big, test: =item.cents > 100}, {port: huge, test: =item.cents > 1000}]";
        let node = format!("{{id: s, kind: switch, config: {{match: {mode}, cases: {cases}}}}}");
        dry(&format!("{node}, {a}, {b}"), "start s, s.big a, s.huge b").coverage.missed
    };
    assert_eq!((switch("first"), switch("all")), (vec!["s.huge".into(), "b".into()], vec![]));

    let twice = |first: &str, between: &str, second: &str| {
        let nodes = format!("{}, {between}, {}, {a}, {b}", test("t", first), test("u", second));
        dry(&nodes, "start t, t.true m u, u.true a, u.false b").coverage.missed
    };
    let filter = "{id: m, kind: filter, config: {test: =item.score > 0}}";
    assert_eq!(twice("item.cents > 900", filter, "item.cents > 50"), ["u.false", "b"]);
    let long = "item.name | length > 90";
    assert_eq!(twice(long, filter, long), ["u.false", "b"]);
    let halve = "{id: m, kind: transform, config: {set: {cents: =item.cents / 100}}}";
    assert_eq!(twice("item.cents > 900", halve, "item.cents > 50"), [""; 0]);
}

#[test]
fn a_loop_whose_test_always_holds_is_never_done() {
    let nodes = format!(
        r#"{{id: poll, kind: loop, config: {{while: '=item.state != "paid" or item.state != "void"'}}}},
        {{id: get, kind: tool_call, config: {{tool: order}}}}, {}"#,
        say("tell", "x")
    );
    let report = dry(&nodes, "start poll, poll.body get poll, poll.done tell");
    assert_eq!(report.coverage.missed, ["poll.done", "tell"]);
}

#[test]
fn a_list_that_only_made_up_values_leave_empty_hides_nothing() {
    let rows =
        r#"{id: rows, kind: split_out, config: {from: '=item.rows | map(select(.sku == "a"))'}}"#;
    let sum = say("sum", "{{ item.items | map(.n) | add }}");
    let nodes = format!("{rows}, {}, {{id: all, kind: aggregate}}, {sum}", say("tell", "x"));
    assert_clean(&dry(&nodes, "start rows tell all sum"));
}

#[test]
fn an_error_route_does_not_hide_arguments_that_do_not_fit() {
    let pay = "{id: pay, kind: tool_call, on_error: route, config: {tool: say, args: {text: x, level: =item.state}}}";
    let report =
        dry(&format!("{pay}, {}", say("tell", "=item.error.message")), "start pay, pay.error tell");
    assert_eq!(risks(&report), [r#"pay: start.state is "void""#]);
}

#[test]
fn a_forced_test_may_be_what_tells_two_types_apart() {
    let fill = r#"{id: fill, kind: transform, config: {value: {n: =item.cents // "n/a"}}}"#;
    let nodes = format!("{fill}, {}, {}", test("t", r#"item.n == "n/a""#), say("tell", "=item.n"));
    assert_eq!(dry(&nodes, "start fill t, t.true tell").faults, []);
}

#[test]
fn an_enum_rules_a_route_out_behind_a_transform_too() {
    let copy = "{id: copy, kind: transform, config: {value: {s: =item.state}}}";
    let nodes = format!("{copy}, {}, {}", test("t", r#"item.s == "Open""#), say("a", "x"));
    assert_eq!(dry(&nodes, "start copy t, t.true a").coverage.missed, ["t.true", "a"]);
}
