//! What follows from the types of a closure.

use super::{Desk, Number, Sign, engine_of, findings, numbers, ports, scale};
use crate::support::{graph, run};
use allocation_counter::measure;
use flowgraph::capability::Effect;
use flowgraph::kind::{KindError, Many, PluginKind, Route, Unused};
use flowgraph::{Graph, Node, Sample, Schema, Value, value};
use flowgraph_exec::{Engine, Outcome, RunOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

fn scaling(config: &str) -> Graph {
    graph(&format!("{{id: it, kind: scale, config: {config}}}"), "start it")
}

fn scaled(config: &str, item: Value) -> Outcome {
    run(&engine_of([scale(1)]), &scaling(config), RunOptions::new().input(item))
}

#[test]
fn a_config_is_literal_or_bound_and_an_optional_null_is_absent() {
    assert_eq!(scaled("{by: 3}", value!({"n": 2})).output(), numbers([6]));
    assert_eq!(scaled("{by: =item.n, plus: 1}", value!({"n": 3})).output(), numbers([10]));
    assert_eq!(scaled("{by: 1, plus: =item.none}", value!({"n": 3})).output(), numbers([3]));
}

#[test]
fn a_value_that_does_not_fit_fails_the_node_and_is_not_quoted() {
    let cases = [
        (
            "{by: 1}",
            value!({"n": "hunter2"}),
            "type_mismatch",
            "the input of `scale` does not fit. `n`",
        ),
        (
            "{by: =item.x}",
            value!({"n": 1, "x": "hunter2"}),
            "type_mismatch",
            "the config of `scale` does not fit. `by`",
        ),
        ("{by: 1, plus: =item.n}", value!({"n": 77}), "type_mismatch", "`plus`"),
        ("{by: =item.x}", value!({"n": 1}), "null_binding", "`config.by` is null"),
    ];
    for (config, item, code, words) in cases {
        let outcome = scaled(config, item);
        let (error, message) = (outcome.error().unwrap(), outcome.error().unwrap().message());
        assert_eq!((error.node(), error.code()), ("it", code));
        assert!(
            message.contains(words) && !message.contains("hunter2") && !message.contains("77"),
            "{message}"
        );
    }
}

#[test]
fn the_validator_reports_each_fault_of_a_config_once() {
    let cases = [
        ("{}", "missing_field: `config.by` is required"),
        ("{by: null}", "missing_field: `config.by` is required"),
        ("{by: 1, pluss: 1}", "unknown_field: there is no field `config.pluss`"),
        ("{by: two}", "type_mismatch: `config.by` must be a number"),
        ("{by: '{{ item.n }}'}", "type_mismatch: `config.by` must be a number"),
        ("{by: '=item.n | tostring'}", "type_mismatch: `config.by` must be a number"),
        ("{by: 0.5}", "invalid_field: `config.by` must be"),
        ("{by: =item.n, plus: 10}", "invalid_field: `config.plus` must be"),
        ("{by: 9999999999}", "invalid_field: `config` is refused"),
    ];
    for (config, start) in cases {
        let found = findings(&engine_of([scale(1)]), &scaling(config));
        assert!(matches!(&found[..], [only] if only.starts_with(start)), "{config}: {found:?}");
    }
    let bound_target =
        graph("{id: it, kind: ticket, config: {queue: =item.q, title: t}}", "start it");
    assert!(findings(&Desk::default().engine(), &bound_target)[0].contains("must be a literal"));
}

#[test]
fn the_validator_knows_the_shapes_of_its_input_and_of_each_port() {
    let engine = Desk::default().engine();
    let between = |before: &str, port: &str, after: &str| {
        let nodes = format!(
            "{{id: a, kind: transform, config: {{value: {before}}}}}, {{id: it, kind: sign}},
             {{id: b, kind: transform, config: {{value: '{after}'}}}}"
        );
        findings(&engine, &graph(&nodes, &format!("start a it.{port} b"))).join("\n")
    };
    assert_eq!(between("{n: 1}", "positive", "=item.size"), "");
    assert_eq!(between("{n: 1, x: 1}", "zero", "=item.x"), "");
    assert!(between("{n: 1}", "positive", "=item.n").starts_with("unknown_property"));
    assert!(between("{n: 1}", "main", "=item").starts_with("unknown_port"));
    assert_eq!(
        between("{m: 1}", "zero", "=item"),
        "unknown_property: `sign` needs `item.n`, which the item lacks"
    );
    assert!(between("{n: one}", "zero", "=item").contains("needs a number as `item.n`"));
    assert!(between("one", "zero", "=item").contains("needs an object, but the item is a string"));
}

#[test]
fn the_config_schema_takes_bindings_and_refuses_what_the_type_does() {
    let schema = Value::from((engine_of([scale(1)]).kinds().get("scale").unwrap().schema)());
    assert_eq!(schema["description"], "Multiplies a number.");
    assert_eq!(schema["properties"]["by"]["description"], "By how much.");
    let schema = Schema::new(schema).unwrap();
    let configs = [value!({"by": 1}), value!({"by": "=item.n"}), value!({"by": "x"}), value!({})];
    assert_eq!(configs.map(|config| schema.check(&config).is_ok()), [true, true, false, false]);
}

#[test]
fn an_enum_chooses_the_port_and_a_variant_without_data_passes_the_item_on() {
    let expected = value!({"zero": [{"n": 0}], "positive": [{"size": 4}], "negative": ["below"]});
    for kind in ["sign", "signs"] {
        let flow = graph(&format!("{{id: it, kind: {kind}}}"), "start it");
        let outcome =
            run(&Desk::default().engine(), &flow, RunOptions::new().items(numbers([0, 4, -1])));
        assert_eq!(ports(&outcome, "it"), expected);
    }
}

#[test]
fn many_emits_any_number_of_items_and_each_keeps_its_lineage() {
    let count = |_: &Unused, item: Number| Ok((0..item.n).collect::<Many<_>>());
    let nodes =
        "{id: it, kind: count}, {id: b, kind: transform, config: {value: '=[trigger.n, item]'}}";
    let engine = engine_of([PluginKind::pure("count", 1, count)]);
    let outcome =
        run(&engine, &graph(nodes, "start it b"), RunOptions::new().items(numbers([2, 0, 1])));
    assert_eq!(outcome.output(), [value!([2, 0]), value!([2, 1]), value!([1, 0])]);
}

#[test]
fn recursive_types_maps_and_long_numbers_pass_whole() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Tree {
        id: Value,
        by_rank: BTreeMap<u8, Tree>,
    }
    let same = |_: &Unused, tree: Tree| Ok(Many(vec![tree]));
    let any = |config: &BTreeMap<String, u8>, _: Unused| Ok(config.len());
    let engine = engine_of([PluginKind::pure("same", 1, same), PluginKind::pure("any", 1, any)]);
    for text in [
        r#"{"id":89490200001234567891,"by_rank":{}}"#,
        r#"{"id":1,"by_rank":{"7":{"id":2,"by_rank":{}}}}"#,
    ] {
        let tree: Value = text.parse().unwrap();
        let outcome =
            run(&engine, &graph("{id: it, kind: same}", "start it"), RunOptions::new().input(tree));
        assert_eq!(outcome.output()[0].to_string(), text);
    }
    let flow = graph("{id: it, kind: any, config: {a: 1, b: =1 + 1}}", "start it");
    assert_eq!(run(&engine, &flow, RunOptions::new()).output(), [2]);
}

#[test]
fn a_panic_fails_only_its_item() {
    let invert = |_: &Unused, item: Number| Ok(6 / item.n);
    let engine = engine_of([PluginKind::pure("invert", 1, invert)]);
    let flow = graph("{id: it, kind: invert, on_error: route}", "start it");
    let ports = ports(&run(&engine, &flow, RunOptions::new().items(numbers([0, 2]))), "it");
    assert_eq!(
        (&ports["main"], &ports["error"][0]["error"]["code"]),
        (&value!([3]), &value!("panic"))
    );
}

#[test]
fn a_kind_that_cannot_work_is_refused_when_it_is_added() {
    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    enum Verdict {
        Error,
    }
    let named =
        |name: &str| PluginKind::pure(name, 1, |_: &Unused, _: Unused| Ok(Route(Sign::Zero)));
    for taken in ["scale", "transform"] {
        let error = engine_of([scale(1)]).with_kind(named(taken)).unwrap_err();
        assert_eq!(error, KindError::Duplicate(taken.into()));
    }
    let cases = [
        (named("two words"), "a name starts with a letter"),
        (named("a").with_effect(Effect::Write), "a pure kind has no effect"),
        (
            PluginKind::pure("a", 1, |_: &Unused, _: Unused| Ok(Many(vec![Route(Sign::Zero)])))
                .whole_list(),
            "put the item in the variant",
        ),
        (named("a").with_targets(&["table"]), "no key `table`"),
        (PluginKind::pure("a", 1, |_: &u8, _: Unused| Ok(())), "must be a struct"),
        (PluginKind::pure("a", 1, |_: &Unused, it: Number| Ok(Route(it))), "needs an enum"),
        (PluginKind::pure("a", 1, |_: &Unused, _: Unused| Ok(Route(Verdict::Error))), "`error`"),
    ];
    for (kind, words) in cases {
        let error = Engine::new().with_kind(kind).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn adding_a_kind_again_and_again_keeps_no_memory() {
    let add = || drop(Desk::default().engine());
    add();
    assert_eq!(measure(add).bytes_current, 0);
}

#[test]
fn a_pure_kind_allocates_no_more_than_a_built_in_one() {
    let engine = engine_of([scale(1)]);
    let cost = |kind: &str, config: Value| {
        let nodes =
            (0..100).map(|at| Node::new(format!("n{at}"), kind).with_field("config", &config));
        let chain = nodes
            .fold(Graph::builder().node(Node::new("start", "trigger")), |all, it| all.then(it));
        let flow = engine.compile(&chain.build()).unwrap();
        let work = || {
            let run = engine.run(&flow, RunOptions::new().input(value!({"n": 0}))).unwrap();
            assert_eq!(futures::executor::block_on(run).output(), numbers([100]));
        };
        // A run can make an allocation more, as when it is the first on its thread.
        (0..8).map(|_| measure(work).count_total).min().unwrap()
    };
    let plugin = cost("scale", value!({"by": 1, "plus": 1}));
    let built_in = cost("transform", value!({"value": {"n": "=item.n + 1"}}));
    assert!(plugin <= built_in, "{plugin} > {built_in}");
}

#[test]
fn main_is_skipped_if_all_of_a_whole_list_has_gone_another_way() {
    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    enum Sum {
        Negative(i64),
        Main(i64),
    }
    let sum = |_: &Unused, all: Vec<Number>| {
        let sum: i64 = all.iter().map(|it| it.n).sum();
        let route = Route(if sum < 0 { Sum::Negative(sum) } else { Sum::Main(sum) });
        Ok((sum != 0).then_some(route).into_iter().collect::<Many<_>>())
    };
    let engine = engine_of([PluginKind::pure("sum", 1, sum).whole_list()]);
    let flow = graph("{id: it, kind: sum}", "start it");
    let of = |items| ports(&run(&engine, &flow, RunOptions::new().items(numbers(items))), "it");
    assert_eq!(of([-1, -2]), value!({"negative": [-3]}));
    assert_eq!(of([1, 2]), value!({"main": [3]}));
    assert_eq!(of([1, -1]), value!({"main": []}));
}

#[test]
fn an_array_is_no_struct_and_a_float_that_is_not_finite_is_no_result() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Tagged {
        Divide { n: f64 },
    }
    assert_eq!(scaled("{by: 1}", value!([7])).error().unwrap().code(), "type_mismatch");
    let divide = |_: &Unused, Tagged::Divide { n }: Tagged| Ok(vec![n / n]);
    let engine = engine_of([PluginKind::pure("divide", 1, divide)]);
    let flow = graph("{id: it, kind: divide}", "start it");
    let code = |item: Value| {
        run(&engine, &flow, RunOptions::new().input(item)).error().map(|it| it.code().to_owned())
    };
    assert_eq!(code(value!({"op": "Divide", "n": 2})), None);
    assert_eq!(code(value!(["Divide", 2])).unwrap(), "type_mismatch");
    assert_eq!(code(value!({"op": "Divide", "n": 0})).unwrap(), "invalid_result");
}

#[test]
fn a_connection_or_a_target_is_literal_in_an_enum_and_in_a_map_too() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Operation {
        Send { connection: String, table: String },
        Count,
    }
    let of_enum = |config: Operation, _: Unused, _| async move {
        Ok(match config {
            Operation::Send { connection, table } => connection + &table,
            Operation::Count => String::new(),
        })
    };
    let of_map = |config: BTreeMap<String, String>, _: Unused, _| async move { Ok(config) };
    let engine = engine_of([
        PluginKind::new("op", 1, of_enum).with_targets(&["table"]),
        PluginKind::new("map", 1, of_map),
    ]);
    let flow = |kind: &str, config: &str| {
        graph(&format!("{{id: it, kind: {kind}, config: {{op: Send, {config}}}}}"), "start it")
    };
    for kind in ["op", "map"] {
        assert!(
            findings(&engine, &flow(kind, "connection: =item.c, table: t"))[0]
                .contains("must be a literal")
        );
    }
    assert!(
        findings(&engine, &flow("op", "connection: c, table: =item.t"))[0]
            .contains("must be a literal")
    );
    let outcome = run(&engine, &flow("op", "connection: c, table: t"), RunOptions::new());
    assert_eq!(outcome.output(), ["ct"]);
    assert_eq!(
        outcome.trace().calls()[0].request()["target"],
        value!({"connection": "c", "table": "t"})
    );
}

#[test]
fn an_editor_sees_a_binding_fail_as_a_run_does() {
    let item = value!({"n": 10, "word": "x"});
    let cases = [
        ("by", "{by: =item.word}"),
        ("by", "{by: =item.none}"),
        ("plus", "{by: 1, plus: =item.n}"),
        ("plus", "{by: 1, plus: =item.none}"),
    ];
    for (key, config) in cases {
        let inspection = engine_of([scale(1)]).validator().inspect(&scaling(config));
        let shown = inspection.evaluate("it", &format!("config.{key}"), &Sample::new(&item));
        let outcome = scaled(config, item.clone());
        assert_eq!(shown.as_ref().err(), outcome.error().map(|it| it.failure()), "{config}");
    }
}
