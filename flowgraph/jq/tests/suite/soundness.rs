//! What inference says of a program holds when that runs on values of the shape.

use flowgraph_jq::infer::{Certainty, Inference, Purpose, Setting};
use flowgraph_jq::shape::Shape;
use flowgraph_jq::{Bounds, Name, NullOrder, Program};
use flowgraph_value::{Object, Value, value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Schemas, each with values that fit it.
const MEMBERS: &[(&str, &str)] = &[
    (r#"{"type": "string"}"#, r#"["", "a", "7", "2027-01-01T00:00:00Z"]"#),
    (r#"{"type": ["string", "null"]}"#, r#"["", "b", null]"#),
    (r#"{"type": "integer"}"#, "[0, -1, 1, 7, 100]"),
    (r#"{"type": "number", "minimum": 0, "exclusiveMaximum": 7}"#, "[0, 0.5, 1, 6.9]"),
    (r#"{"type": "boolean"}"#, "[true, false]"),
    (r#"{"enum": ["a", "b"]}"#, r#"["a", "b"]"#),
    (r#"{"enum": ["a", 1, 7, null, true]}"#, r#"["a", 1, 7, null, true]"#),
    (r#"{"anyOf": [{"const": "b"}, {"type": "integer", "maximum": 1}]}"#, r#"["b", 1, -5]"#),
    (r#"{"type": "array", "items": {"type": "integer"}}"#, "[[], [1], [7, 0]]"),
    (r#"{"type": "array", "items": {"enum": ["a", "b"]}}"#, r#"[[], ["a"], ["b", "a"]]"#),
    (
        r#"{"type": "array", "items": {"type": "object", "required": ["a"], "properties": {"a": {"type": "integer"}}}}"#,
        r#"[[], [{"a": 1}], [{"a": 7, "b": "a"}, {"a": 0}]]"#,
    ),
    (
        r#"{"type": ["object", "null"], "additionalProperties": false, "required": ["a"], "properties": {"a": {"type": "string"}, "b": {"type": "integer"}}}"#,
        r#"[null, {"a": "a"}, {"a": "", "b": 1}]"#,
    ),
    ("{}", r#"[null, false, true, 1, "a", [], [1], {}, {"a": 1}]"#),
];

const LEAVES: &[&str] = &[
    ".", ".a", ".b", "item.a", "item.b", ".a.a", "inputs.a", "inputs.b", ".a[]", ".b[0]", ".a?",
    "null", "true", "false", "0", "1", "7", r#""a""#, r#""b""#, r#""""#, r#""UTC""#, "[]", "[1]",
    r#"["a"]"#, "{a: 1}", "empty",
];

const FORMS: &[&str] = &[
    "(A) + (B)",
    "(A) - (B)",
    "(A) * (B)",
    "(A) / (B)",
    "(A) % (B)",
    "-(A)",
    "(A) // (B)",
    "A | B",
    "A, B",
    "(A)[B]",
    "(A)[B:C]",
    "(A)[]",
    "(A)[]?",
    "(A).a",
    "[A]",
    "{a: (A), b: (B)}",
    "{(A): 1}",
    r#""\(A)""#,
    "if T then A else B end",
    "if T then A end",
    "select(T)",
    "select(T) | A",
    "(A) | map(select(T))",
    "try (A) catch (B)",
    "(A) as $x | if $x then $x else B end",
    "(A) as [$x] | $x, B",
    "reduce (A) as $x (B; C)",
    "label $l | A, break $l",
    "(A) | (.a = (B))",
    "T",
];

const TESTS: &[&str] = &[
    "(A) == (B)",
    "(A) != (B)",
    "(A) < (B)",
    "(A) <= (B)",
    "(A) > (B)",
    "(A) >= (B)",
    "A",
    "(A) | not",
    r#"A | type == "string""#,
    r#"(A | type) != "number""#,
    r#"type == "object""#,
    r#"A | IN("a", 1, null)"#,
    r#"A | has("a")"#,
    "A | length > 0",
    "A | . > 1",
];

fn fill(form: &str, [a, b, c]: &[String; 3], test: &str) -> String {
    let mut is_in_text = false;
    let piece = |hole| {
        is_in_text ^= hole == '"' && !form.contains('\\');
        match hole {
            'A' if !is_in_text => a.clone(),
            'B' if !is_in_text => b.clone(),
            'C' if !is_in_text => c.clone(),
            'T' if !is_in_text => test.into(),
            other => other.into(),
        }
    };
    form.chars().map(piece).collect()
}

fn leaf() -> BoxedStrategy<String> {
    select(LEAVES).prop_map(String::from).boxed()
}

fn test_of(term: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let single =
        (select(TESTS), [term, leaf(), leaf()]).prop_map(|(form, terms)| fill(form, &terms, ""));
    let joined = single.prop_recursive(2, 4, 2, |inner| {
        let forms = select(&["(A) and (B)", "(A) or (B)", "A and B", "(A) | not"][..]);
        (forms, [inner.clone(), inner, leaf()]).prop_map(|(form, terms)| fill(form, &terms, ""))
    });
    joined.boxed()
}

fn term() -> BoxedStrategy<String> {
    let builtins = crate::eval("builtins").unwrap();
    let calls = builtins.elements().iter().filter_map(|builtin| {
        let (name, arity) = builtin.as_str()?.split_once('/')?;
        let arguments = ["", "(B)", "(B; C)", "(B; C; B)"].get(arity.parse::<usize>().ok()?)?;
        Some((name.to_owned(), *arguments))
    });
    let calls = select(Vec::from_iter(calls)).boxed();
    let tree = leaf().prop_recursive(3, 8, 2, move |inner| {
        let terms = || [inner.clone(), inner.clone(), leaf()];
        let call = (calls.clone(), terms()).prop_map(|((name, arguments), terms)| {
            format!("({}) | {name}{}", terms[0], fill(arguments, &terms, ""))
        });
        let form = (select(FORMS), terms(), test_of(leaf()))
            .prop_map(|(form, terms, test)| fill(form, &terms, &test));
        prop_oneof![call, form]
    });
    tree.boxed()
}

/// An object with the members `a` and `b`: its shape, and each value of it that can be made.
fn objects() -> impl Strategy<Value = (Shape, Vec<Value>)> {
    [(select(MEMBERS), any::<bool>()), (select(MEMBERS), any::<bool>())].prop_map(|members| {
        let (mut properties, mut required) = (Object::new(), Vec::new());
        let mut all = vec![Object::new()];
        for (key, ((schema, values), is_required)) in ["a", "b"].into_iter().zip(members) {
            properties.insert(key, schema.parse::<Value>().unwrap());
            required.extend(is_required.then_some(key));
            let values: Value = values.parse().unwrap();
            let with_each = |it: &Object| Vec::from_iter(values.elements().iter().map(|v| it.clone().with(key, v)));
            let present: Vec<_> = all.iter().flat_map(with_each).collect();
            all.retain(|_| !is_required);
            all.extend(present);
        }
        let schema = value!({"type": "object", "additionalProperties": false, "required": required, "properties": properties});
        (Shape::of_schema(&schema), all.into_iter().map(Value::from).collect())
    })
}

/// How often each claim was put to the test.
#[derive(Debug, Default)]
struct Claims {
    always_fails: usize,
    cannot_vary: usize,
    narrows: usize,
}

fn check(source: &str, purpose: Purpose, shape: &Shape, items: &[Value], claims: &mut Claims) {
    let Ok(program) = Program::compile(source) else { return };
    let Inference { shape: gives, remarks, outcomes, .. } =
        program.infer(Setting { names: &|_| shape.clone(), source, offset: 0, purpose });
    assert!(
        remarks.iter().filter_map(|it| it.span.clone()).all(|span| source.get(span).is_some()),
        "{source}"
    );
    let always_fails = remarks.iter().any(|remark| remark.certainty == Certainty::Always);
    claims.always_fails += usize::from(always_fails);
    if let Some(sides) = outcomes.as_deref() {
        claims.cannot_vary += usize::from(sides[0].is_empty() != sides[1].is_empty());
        claims.narrows += usize::from(sides.iter().all(|side| !side.is_empty() && side != shape));
    }
    let null_order = if let Purpose::Test(order) = purpose { order } else { NullOrder::False };
    let bounds = Bounds::default().with_expression_steps(2_000);
    for (item, inputs) in items.iter().zip(items.iter().rev()) {
        assert!(shape.admits(item), "{item}");
        let lookup = |_: &Name| Some(inputs.clone());
        let result = program.eval_in(None, null_order, item, &lookup, &bounds);
        let Ok(result) = result else { continue };
        let case =
            || format!("{source} gives {result} for {item} and {inputs}, of {}", shape.to_schema());
        assert!(!always_fails, "{}", case());
        // A NaN becomes null on its way out.
        let has_nan = || gives_nan(source, item, &lookup, &bounds);
        assert!(gives.admits(&result) || has_nan(), "{}, not {}", case(), gives.to_schema());
        if let Some(sides) = outcomes.as_deref() {
            let holds = !matches!(result, Value::Null | Value::Bool(false));
            assert!(sides[usize::from(holds)].admits(item) || has_nan(), "{}", case());
        }
    }
}

fn gives_nan(source: &str, item: &Value, lookup: flowgraph_jq::Lookup, bounds: &Bounds) -> bool {
    let program = Program::compile(&format!("[({source}) | .. | isnan] | any")).unwrap();
    program.eval(item, lookup, bounds) == Ok(true.into())
}

fn run(programs: BoxedStrategy<String>, purposes: &[Purpose], cases: usize) -> Claims {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[23; 32]);
    let mut runner = TestRunner::new_with_rng(Config::default(), random);
    let (strategy, mut claims) = ((programs, objects()), Claims::default());
    for purpose in purposes.iter().cycle().take(cases) {
        let (source, (shape, items)) = strategy.new_tree(&mut runner).unwrap().current();
        check(&source, *purpose, &shape, &items, &mut claims);
    }
    claims
}

fn cases() -> usize {
    std::env::var("PROPTEST_CASES").map_or(3_000, |count| count.parse().unwrap())
}

#[test]
fn a_program_gives_its_shape_and_a_certain_failure_fails() {
    let claims = run(term(), &[Purpose::Value], cases());
    assert!(claims.always_fails > 200, "{claims:?}");
}

#[test]
fn an_item_is_among_those_of_the_outcome_that_it_gets() {
    let tests = test_of(prop_oneof![3 => leaf(), 1 => term()].boxed());
    let claims = run(tests, &[NullOrder::False, NullOrder::Fails].map(Purpose::Test), cases());
    assert!(claims.cannot_vary > 200 && claims.narrows > 20, "{claims:?}");
}
