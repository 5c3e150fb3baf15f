use crate::{eval, eval_with, gives, on_small_stack};
use flowgraph_jq::{Bounds, EvalError};
use flowgraph_value::{Value, value};

#[track_caller]
fn stops(source: &str, bounds: &Bounds, cause: &str) {
    let guarded = format!("(try ({source}) catch 0)? // 0");
    let failure = eval_with(&guarded, Value::Null, bounds).expect_err(source);
    assert!(matches!(failure, EvalError::Limit(_)), "{source}: {failure}");
    assert!(failure.to_string().contains(cause), "{source}: {failure}");
}

#[test]
fn an_endless_loop_stops_at_the_default_limit() {
    assert!(matches!(eval("try last(repeat(1)) catch 0"), Err(EvalError::Limit(_))));
}

#[test]
fn all_work_takes_steps() {
    let programs = [
        "repeat(empty)",
        "def f: f; f",
        "def f(g): f(g + 1); f(0)",
        "[range(1e12)]",
        "until(false; .)",
        "last(recurse(., .))",
        "[range(30) | [0, 1]] | last(combinations)",
        "reduce range(20) as $_ (1; [., .]) | . == .",
        "reduce range(20) as $_ (1; [., .]) | tojson",
        "reduce range(20) as $_ ([]; [., .]) | flatten",
        "reduce range(18) as $_ (1; {a: ., b: .}) | [., .] | sort",
        "reduce range(18) as $_ ({}; {a: ., b: .}) | . * .",
        "[range(2000)] | contains(reverse)",
        "[range(2000)] as $a | $a[] | $a | .[0] = 1 | empty",
        "[range(9000)] | reduce range(500) as $_ (.; .[0] = [1] | .[0] = 1)",
        r#""a" * 1e5 | range(1000) as $_ | length | empty"#,
        r#""a" * 1e5 | indices("a" * 5e4)"#,
        r#""a" * 50 | test("(a*)*\\1b")"#,
        r#""a" * 1e4 | test("(?=a*b)")"#,
        r#"range(1000) as $n | "a" | test("\\w\($n)") | empty"#,
        "jn(1e9; 1)",
    ];
    on_small_stack(move || {
        let bounds = Bounds::default().with_expression_steps(100_000);
        programs.iter().for_each(|program| stops(program, &bounds, "expression_steps"));
    });
}

#[test]
fn values_are_bounded_before_they_are_built() {
    let default = Bounds::default();
    for program in [
        r#""x" * 1e12"#,
        r#""x" * infinite"#,
        ".[1e9] = 1",
        ".[1e300] = 1",
        "last(recurse([., .]))",
    ] {
        stops(program, &default, "value_size");
    }
    let small = Bounds::default().with_value_size(10_000);
    for growth in
        [". + .", "[.] | tojson", r#""\(.)\(.)""#, "@base64", r#"gsub(""; "x")"#, "[., .] | add"]
    {
        stops(&format!(r#""x" | last(recurse({growth}))"#), &small, "value_size");
    }
    let deep = [
        "last(recurse([.]))",
        "last(recurse({a: .}))",
        "setpath([range(1e5) | 0]; 1)",
        "path(last(recurse(.a)))",
        r#""[" * 1000 | fromjson"#,
    ];
    for program in deep {
        stops(program, &default, "value_depth");
    }
    stops(r#""" | test("((a{1000}){1000}){1000}")"#, &default, "regular expression");
    let tower = (0..200).fold(Value::Null, |inner, _| vec![inner].into());
    assert!(matches!(eval_with(".", tower, &default), Err(EvalError::Limit(_))));
}

#[test]
fn recursion_stops_within_a_small_stack() {
    let bodies = [
        "1 + f",
        "f + 1",
        "[f]",
        "f | .",
        "{a: f}",
        r#""\(f)""#,
        "try f",
        "f // 1",
        "f, 1",
        ".[f]",
        "f.a",
        "f[]",
        ".[f:]",
        "-f",
        "f and 1",
        "if f then 1 end",
        "f as $x | 1",
        "(1, 2) as $x | f",
        "1 as [$x] ?// $x | f",
        "reduce f as $x (1; 1)",
        "foreach (1, 2) as $x (1; 1; f)",
        "label $l | f",
        "f = 1",
        ".a = f",
        ".a |= f",
        ".a.a.a |= [f]",
        "path(f)",
        "del(f)",
        "[1] | map(f)",
        "[1] | sort_by(f)",
        "limit(1; f)",
        "select(f)",
        "recurse(f)",
        "any(1; f)",
        r#""a" | sub("a"; f)"#,
        r#""a" | match("a") | f"#,
        "range(2) | f",
        "pow(1, 2; 1) | f",
        "[[1]] | walk(f)",
        "[[1]] | tostream | f",
        "{a: (1, 2), b: (1, 2)} | f",
        "has([f])",
    ];
    on_small_stack(move || {
        for body in bodies {
            stops(&format!("def f: {body}; f"), &Bounds::default(), "expression_depth");
            stops(&format!("def f: {body}; path(f)"), &Bounds::default(), "expression_depth");
        }
    });
}

#[test]
fn builtins_that_recurse_fit_on_top_of_the_deepest_evaluation() {
    let leaves = [
        r#""a" | test("(?=" * 62 + ")" * 62)"#,
        r#""a" | test("(" * 62 + "[" * 30 + "a" + "]" * 30 + ")*" * 62)"#,
        r#""{\"a\":" * 130 | fromjson"#,
        "item | [tojson, . < ., . == ., . * ., contains(.)]",
    ];
    on_small_stack(move || {
        let tower =
            (0..128).fold(value!(1), |inner, _| flowgraph_value::object! {"a" => inner}.into());
        for leaf in leaves {
            for depth in (150..260).step_by(6) {
                let program = format!(
                    "def f($n): if $n > 0 then f($n - 1).a else {leaf} end; path(f({depth}))"
                );
                drop(eval_with(&program, tower.clone(), &Bounds::default()));
            }
        }
    });
}

#[test]
fn loops_take_no_depth() {
    gives(
        "def sum($n; $a): if $n == 0 then $a else sum($n - 1; $a + $n) end; sum(1e4; 0)",
        "50005000",
    );
    gives("def up: ., (select(. < 1e4) | . + 1 | up); 1 | last(up)", "10000");
    gives("def f(g): if . < 1e4 then . + 1 | f(g) else g end; 0 | f(.)", "10000");
    gives("0 | [until(. == 1e4; . + 1), last(while(. < 1e4; . + 1))]", "[10000,9999]");
    gives("0 | last(limit(1e4; recurse(. + 1)))", "9999");
}

#[test]
fn steps_do_not_depend_on_earlier_evaluations() {
    let enough = |program: &flowgraph_jq::Program| {
        let fits = |steps| {
            program.eval(
                &"a".into(),
                &crate::lookup,
                &Bounds::default().with_expression_steps(steps),
            )
        };
        (1..).find(|steps| fits(*steps).is_ok())
    };
    let program = flowgraph_jq::Program::compile(r#"test("a+")"#).unwrap();
    assert_eq!(enough(&program), enough(&program));
}

#[test]
fn a_megabyte_of_text_fits_the_default_limits() {
    let cases = [
        (r#"split("") | join("") | length"#, 1_000_000),
        (r#"split(" ") | join("--") | ascii_downcase | length"#, 1_300_000),
        ("explode | implode | length", 1_000_000),
        (r#"gsub("(?<c>.)"; .c) | length"#, 1_000_000),
        (r#"sub("\\s+$"; "") | length"#, 999_999),
        (r#"[scan("\\w+")] | length"#, 300_000),
        (r#"[splits(", *")] | length"#, 100_001),
        (r#"[match("é"; "g").offset] | last"#, 999_998),
        (r#"[select(test("(\\w+\\W*)+@"))] | length"#, 0),
    ];
    let text = Value::from("Abc de, é ".repeat(100_000));
    for (program, expected) in cases {
        assert_eq!(
            eval_with(program, text.clone(), &Bounds::default()),
            Ok(expected.into()),
            "{program}"
        );
    }
}

#[test]
fn work_on_long_arrays_fits_the_default_limits() {
    let cases = [
        ("sort_by(.k, .n) | map(.n) | unique", 100_000),
        ("group_by(.k)", 1_000),
        ("map([.]) | add", 100_000),
        ("map(.k) | add", 389_000),
        (r#"reduce .[] as $x ({}; . + {"\($x.n)": 1}) | to_entries"#, 100_000),
        ("reduce .[] as $x ({}; .[$x.k] += [$x])", 1_000),
        ("reduce .[] as $x ([]; if $x.n % 2 == 0 then . + [$x] end)", 50_000),
        (".[].n |= . + 1 | .[] |= select(.n % 2 == 0) | del(.[] | select(.n % 4 == 0))", 25_000),
        ("map(.n) - map(.n * 2)", 50_000),
    ];
    let rows = eval(r#"[range(1e5) | {n: ., k: "k\(. * 7919 % 1000)"}]"#).unwrap();
    for (program, expected) in cases {
        let length = eval_with(&format!("{program} | length"), rows.clone(), &Bounds::default());
        assert_eq!(length, Ok(expected.into()), "{program}");
    }
}
