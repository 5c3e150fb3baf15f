use flowgraph_jq::shape::Shape;
use flowgraph_value::{Object, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn members() -> impl Strategy<Value = Object> {
    let value = prop_oneof![Just(Value::from(1)), Just("a".into())];
    prop::collection::vec((prop::sample::select(&["a", "b", "c"][..]), value), 0..4)
        .prop_map(Object::from_iter)
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// An edit that unsets a key always makes a new record.
    #[test]
    fn an_edit_that_shares_its_record_gives_the_same_shape(before in members(), set in members()) {
        let (shape, set) = (Shape::of_value(&before.into()), set.iter().map(|(key, v)| (key.clone(), Shape::of_value(v))));
        let set: Vec<_> = set.collect();
        prop_assert_eq!(shape.edited(&[], set.clone()), shape.edited(&["absent".into()], set));
    }
}
