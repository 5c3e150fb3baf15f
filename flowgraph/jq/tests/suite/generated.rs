//! Programs that nobody meant: they may fail, but never panic.

use crate::{eval, lookup};
use flowgraph_jq::{Bounds, Program};
use flowgraph_value::value;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const VALUES: &[&str] = &[
    ".",
    "..",
    ".a",
    ".[]",
    ".[0]",
    "null",
    "true",
    "0",
    "-1",
    "2",
    "0.5",
    "1e18",
    "1e300",
    "-1e300",
    "nan",
    "infinite",
    "18446744073709551615",
    "-9223372036854775808",
    r#""""#,
    r#""aé😀""#,
    r#""%é%Y%""#,
    r#""(a|)*\\b""#,
    r#""g""#,
    "[]",
    "[1,[2]]",
    r#"["a",0]"#,
    "[[0],[-1]]",
    "{}",
    "{start:1,end:-1}",
    "[range(8)|1e18]",
    "item",
    "nodes.x.item",
];

const FORMS: &[&str] = &[
    "A | B",
    "A, B",
    "(A) + (B)",
    "(A) - (B)",
    "(A) * (B)",
    "(A) / (B)",
    "(A) % (B)",
    "A // B",
    "(A) < (B)",
    "(A)[B]",
    "(A)[B:C]",
    "[A]",
    "{(A): (B)}",
    r#""\(A)""#,
    "(A) = (B)",
    "(A) |= (B)",
    "try (A) catch (B)",
    "if A then B else C end",
    "(A) as [$x] ?// {$x} | $x, B",
    "reduce (A) as $x (B; $x, C)",
    "foreach (A) as {a: $x} (B; C)",
    "label $l | A, break $l",
    "def f(g; $x): g, $x, f(A; B); f(C; A)",
];

const PIECES: &[&str] = &[
    "(", ")", "[", "]", "{", "}", "\"", "\\", "\\(", "\\u", "d83d", "é", " ", "\n", "#", ".", "1",
    "e", "a", "$", "$x", "@", ":", "::", ";", ",", "|", "-", "?", "?//", "=", " as ", "def ",
    "if ", " end", "try ", "label ", "reduce ", "nodes", "item",
];

const PATTERN_PIECES: &[&str] = &[
    "(", ")", "(?<n>", "(?=", "(?<!", "(?>", "(?i)", "[", "]", "^", "$", "|", "*", "+", "?", "{2}",
    "{2,1}", ".", "a", "é", "\\1", "\\b", "\\K", "\\R", "\\Q", "-", "[:", "\\w", "\\",
];

fn survives(source: &str) {
    match Program::compile(source) {
        Ok(program) => {
            assert!(
                program.references().iter().all(|found| source.get(found.span.clone()).is_some())
            );
            let bounds = Bounds::default().with_expression_steps(5_000);
            drop(program.eval(&value!({"a": [1, "é"]}), &lookup, &bounds));
        }
        Err(error) => assert!(source.get(error.span).is_some()),
    }
}

fn program() -> impl Strategy<Value = String> {
    let builtins = eval("builtins").unwrap();
    let calls = builtins.elements().iter().map(|builtin| {
        let (name, arity) = builtin.as_str().unwrap().split_once('/').unwrap();
        let arguments = ["", "(B)", "(B; C)", "(B; C; B)", "(B; C; B; C)"];
        format!("A | {name}{}", arguments[arity.parse::<usize>().unwrap()])
    });
    let forms =
        prop_oneof![select(Vec::from_iter(calls)), select(FORMS).prop_map(String::from)].boxed();
    select(VALUES).prop_map(String::from).prop_recursive(3, 32, 3, move |inner| {
        (forms.clone(), [inner.clone(), inner.clone(), inner]).prop_map(|(form, [a, b, c])| {
            let piece = |hole| match hole {
                'A' => a.clone(),
                'B' => b.clone(),
                'C' => c.clone(),
                other => other.into(),
            };
            form.chars().map(piece).collect()
        })
    })
}

/// A program of terms with one output each, in which `<` and `>` bracket every term.
fn single_valued() -> impl Strategy<Value = String> {
    let leaves = [
        ".",
        "item",
        ".n",
        "item.n",
        ".big",
        ".least",
        ".half",
        ".text",
        ".none.x",
        ".o.n",
        ".text.x",
        "0",
        "-1",
        "3",
        "9223372036854775807",
        "null",
        "true",
        "inputs",
    ];
    let operators = ["+", "-", "*", "/", "%", "==", "!=", "and", "or", "|", "//", "≤"];
    let forms = operators.map(|operator| format!("A {operator} B"));
    let others = ["if A then B else C end", "{k: A, l: B}", "[A]", "A[B]", "A.n", "A | length"];
    let forms: Vec<_> = forms.into_iter().chain(others.map(String::from)).collect();
    select(leaves.to_vec()).prop_map(|leaf| format!("<{leaf}>")).prop_recursive(
        4,
        24,
        3,
        move |inner| {
            (select(forms.clone()), [inner.clone(), inner.clone(), inner]).prop_map(
                |(form, [a, b, c])| {
                    format!("<{}>", form.replace('A', &a).replace('B', &b).replace('C', &c))
                },
            )
        },
    )
}

fn soup(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..9).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 4_000,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(7),
        ..Config::default()
    })]

    #[test]
    fn well_formed_programs(source in program()) {
        survives(&format!("[{source}]"));
    }

    /// A term that may have several outputs takes none of the shortcuts.
    #[test]
    fn the_direct_route_agrees_with_the_general_one(source in single_valued()) {
        let item = value!({"n": 7, "big": u64::MAX, "least": i64::MIN, "half": 0.5, "text": "é", "o": {"n": -2}});
        let [direct, general] = [("(", ")"), ("((", "), empty)")].map(|(open, close)| {
            let source = source.replace('<', open).replace('>', close).replace('≤', "<=");
            crate::eval_with(&source, item.clone(), &Bounds::default()).map(|value| value.to_string())
        });
        prop_assert_eq!(direct, general);
    }

    #[test]
    fn any_text(source in soup(PIECES)) {
        survives(&source);
    }

    #[test]
    fn any_pattern(pattern in soup(PATTERN_PIECES), flags in select(&["g", "gl", "gnx"][..])) {
        let pattern = flowgraph_value::Value::from(pattern);
        survives(&format!(r#""aéa\r\n" | [match({pattern}; "{flags}"), gsub({pattern}; "x")]"#));
    }
}
