//! How a flow's limits reach jq, and jq's errors become failures.

use flowgraph::{Failure, Jq, Limits, Value, value};

fn failure(program: &str, limits: &Limits) -> Failure {
    Jq::default().evaluate(program, &Value::Null, limits).unwrap_err()
}

#[test]
fn each_limit_bounds_a_program() {
    let default = Limits::default;
    for (program, limits, name) in [
        ("[range(100)]", default().with_expression_steps(10), "expression_steps"),
        (
            "def f: if . < 9 then [. + 1 | f] end; 0 | f",
            default().with_expression_depth(4),
            "expression_depth",
        ),
        (r#""x" * 1000"#, default().with_value_size(100), "value_size"),
        ("[[[.]]]", default().with_value_depth(2), "value_depth"),
    ] {
        assert!(Jq::default().evaluate(program, &Value::Null, &default()).is_ok(), "{program}");
        let failure = failure(program, &limits);
        assert_eq!(failure.code(), "expression_limit");
        assert!(failure.message().contains(name), "{failure}");
    }
}

#[test]
fn a_raised_error_keeps_its_details() {
    let expected =
        Failure::new("expression", "no stock").with_details(value!({"message": "no stock"}));
    assert_eq!(failure(r#"error({message: "no stock"})"#, &Limits::default()), expected);
}

#[test]
fn the_failure_of_a_lookup_is_passed_on() {
    let failure = failure("try inputs catch 0", &Limits::default());
    assert_eq!(failure.message(), "outside a run, a program can read only `item`");
}
