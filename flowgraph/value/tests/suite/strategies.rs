//! Generated values. The tests of the crate `flowgraph` use them too.

use flowgraph_value::{Object, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn values() -> impl Strategy<Value = Value> {
    let tricky = prop::sample::select(vec![
        "true", "no", "1e3", "007", "~", "a: b", "", " x", "a\r\nb\n", "<<", "0x1F",
    ]);
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        (-1e15..1e15).prop_map(|float: f64| Value::from(float)),
        (-2e19..2e19).prop_map(|float: f64| Value::from(float)),
        tricky.prop_map(Value::from),
        ".{0,6}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        let members = prop::collection::vec(("[a-d]|true|1", inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(|members| Object::from_iter(members).into()),
        ]
    })
}

pub(crate) fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
