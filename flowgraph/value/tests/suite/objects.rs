//! An object is a list while it is small, and gains an index as it grows. Neither may show.

use flowgraph_value::{Object, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_object_behaves_as_a_plain_list(steps in prop::collection::vec((0..12_usize, 0..24_usize), 0..150)) {
        let name = |key: usize| format!("{}{key}", "long ".repeat(key % 7));
        let (mut object, mut list) = (Object::new(), Vec::<(String, Value)>::new());
        for (value, (action, key)) in steps.into_iter().enumerate() {
            let (before, earlier, key) = (object.clone(), list.clone(), name(key));
            let place = list.iter().position(|(own, _)| *own == key);
            match (action, place) {
                (0, _) => {
                    object.retain(|own, _| own.len() != key.len());
                    list.retain(|(own, _)| own.len() != key.len());
                }
                (1..4, _) => prop_assert_eq!(object.remove(&key), place.map(|place| list.remove(place).1)),
                (_, Some(place)) => {
                    prop_assert_eq!(object.insert(&key, value), Some(std::mem::replace(&mut list[place].1, value.into())));
                }
                (_, None) => {
                    prop_assert_eq!(object.insert(&key, value), None);
                    list.push((key, value.into()));
                }
            }
            for (object, list) in [(&before, &earlier), (&object, &list)] {
                prop_assert!(object.iter().map(|(k, v)| (k.as_str(), v)).eq(list.iter().map(|(k, v)| (k.as_str(), v))));
                for key in (0..24).map(name) {
                    prop_assert_eq!(object.get(&key), list.iter().find(|(own, _)| *own == key).map(|(_, v)| v));
                }
                let anew = Value::from(list.iter().cloned().collect::<Object>());
                prop_assert_eq!(Value::from(object.clone()).size(), anew.size());
            }
        }
    }
}
