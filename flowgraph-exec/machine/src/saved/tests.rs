use super::{Archive, LazyList, LazyMap, Saved, Writer};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The state as it is loaded from what the writer has made of it.
fn reloaded<T: Saved>(state: &T, mut writer: Writer, is_lazy: bool) -> (T, Arc<Archive>) {
    state.save(&mut writer);
    let archive = Archive::open(writer.finish_archive().into(), is_lazy).unwrap();
    (archive.read(T::load).unwrap(), archive)
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn lazy_collections_behave_as_plain_ones(steps in prop::collection::vec((0..8_u8, 0..1500_usize), 0..200)) {
        let mut map: BTreeMap<_, _> = (0..600).map(|key| (2 * key, key)).collect();
        let mut list: Vec<_> = (0..600).collect();
        let mut state = (LazyMap::default(), LazyList::<usize>::from(list.clone()));
        map.iter().for_each(|(key, value)| state.0.insert(*key, *value));
        let (mut state, mut archive) = reloaded(&state, Writer::default(), true);
        for (step, number) in steps {
            match step {
                0 => (state, archive) = reloaded(&state, archive.writer(), number % 8 != 0),
                1 | 2 => prop_assert_eq!(state.0.remove(&number), map.remove(&number)),
                3 => {
                    state.0.insert(number, 7);
                    map.insert(number, 7);
                }
                4 => prop_assert_eq!(state.0.starting_at(&number).next(), map.range(number..).next()),
                5 => {
                    state.1.end().push(number);
                    list.push(number);
                }
                6 => (state.1[number % 600], list[number % 600]) = (number, number),
                _ => prop_assert_eq!((state.0.get(&number), state.1.get(number)), (map.get(&number), list.get(number))),
            }
            prop_assert_eq!((state.0.len(), state.1.len()), (map.len(), list.len()));
        }
        prop_assert!(state.0.keys().zip(state.0.values()).eq(&map) && state.1.iter().eq(&list));
        prop_assert_eq!(state.1.all(), &list);
    }
}

/// A lineage tells ancestors apart by their allocations.
#[test]
fn what_is_shared_stays_one_allocation() {
    let common = Arc::new(Arc::new(1_u64));
    let element = |at| if at % 100 == 0 { common.clone() } else { Arc::new(Arc::new(2)) };
    let list = LazyList::<Arc<Arc<u64>>>::from(Vec::from_iter((0..2000).map(element)));
    let (mut list, archive) = reloaded(&list, Writer::default(), true);
    // A part may be read while the state is being written.
    let writers = [(archive.writer(), true), (archive.writer(), false)];
    // The inner one was saved as unshared, and only now comes to be shared.
    list[1001] = Arc::new(Arc::clone(&*list[500]));
    list[1002] = list[1501].clone();
    for (writer, is_lazy) in writers {
        let (list, longer) = reloaded(&list, writer, is_lazy);
        assert!(longer.size() > archive.size());
        assert!(Arc::ptr_eq(&list[1900], &list[0]) && Arc::ptr_eq(&list[1900], &list[500]));
        assert!(Arc::ptr_eq(&*list[1001], &*list[100]) && Arc::ptr_eq(&list[1002], &list[1501]));
        assert!(!Arc::ptr_eq(&list[1], &list[2]));
    }
}
