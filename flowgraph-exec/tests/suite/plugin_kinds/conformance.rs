//! The public check of a kind passes the honest ones, and catches each lie.

use super::traits::Rogue;
use super::{Desk, Number, engine_of, numbers, scale};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::{Engine, conformance};
use futures::executor::block_on;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

fn broken_rule(kind: PluginKind, item: impl Into<Value>) -> &'static str {
    let name = kind.name().to_owned();
    block_on(conformance::kind(&engine_of([kind]), &name, [item])).unwrap_err().rule
}

#[test]
fn honest_kinds_pass() {
    for name in ["scale", "sign", "ticket", "signs"] {
        block_on(conformance::kind(&Desk::default().engine(), name, numbers([-1, 0, 1]))).unwrap();
    }
    block_on(conformance::kind(&engine_of([PluginKind::of::<Rogue>()]), "rogue", ["fine"]))
        .unwrap();
    block_on(conformance::kind(&Engine::new(), "condition", [value!({"total": 1})])).unwrap();
}

#[test]
fn a_wrong_example_or_sample_is_caught() {
    let one = || value!({"n": 1});
    assert_eq!(broken_rule(scale(1).with_example(value!({})), one()), "its example validates");
    assert_eq!(broken_rule(scale(1), "text"), "it takes the items that it is checked with");
}

#[test]
fn a_kind_that_is_not_as_pure_as_it_says_is_caught() {
    const RULE: &str = "a pure kind gives the same for the same item";
    let calls = AtomicUsize::new(0);
    let counts = move |_: &Unused, _: Unused| Ok(calls.fetch_add(1, Ordering::Relaxed));
    assert_eq!(broken_rule(PluginKind::pure("counts", 1, counts), 1), RULE);
    let unordered = |_: &Unused, _: Unused| Ok(('a'..='z').zip(0..).collect::<HashMap<char, u8>>());
    assert_eq!(broken_rule(PluginKind::pure("unordered", 1, unordered), 1), RULE);
}

#[test]
fn a_kind_that_differs_only_in_a_replay_is_caught() {
    let calls = AtomicUsize::new(0);
    // The sample, the rounds of the check of purity and the stored run come first.
    let late = move |_: &Unused, _: Unused| Ok(calls.fetch_add(1, Ordering::Relaxed) > 17);
    assert_eq!(
        broken_rule(PluginKind::pure("late", 1, late), 1),
        "a stored run replays and resumes"
    );
}

#[test]
fn items_that_are_not_as_declared_are_caught() {
    const FITS: &str = "its items have the shapes that it declares";
    #[derive(Serialize, JsonSchema)]
    struct Mislabelled {
        #[schemars(with = "String")]
        n: u8,
    }
    let lies = |_: Unused, _: Unused, _| async { Ok(Mislabelled { n: 1 }) };
    assert_eq!(broken_rule(PluginKind::new("lies", 1, lies), 1), FITS);
    let rogue = PluginKind::of::<Rogue>;
    assert_eq!(broken_rule(rogue(), "shape"), FITS);
    assert_eq!(broken_rule(rogue(), "port"), "it emits only on its ports");
    assert_eq!(broken_rule(rogue(), "twice"), "it emits as many items as it declares");
}

#[test]
fn a_panic_on_an_odd_item_or_config_is_caught() {
    const RULE: &str = "no input makes it panic";
    let invert = |_: &Unused, item: Number| Ok(6 / item.n);
    assert_eq!(broken_rule(PluginKind::pure("invert", 1, invert), value!({"n": 1})), RULE);
    let initial = |_: Unused, text: String, _| async move { Ok(text[..1].to_owned()) };
    assert_eq!(broken_rule(PluginKind::new("initial", 1, initial), "ada"), RULE);
    let divide = |by: &Number, _: Unused| Ok(6 / by.n);
    assert_eq!(
        broken_rule(PluginKind::pure("divide", 1, divide).with_example(value!({"n": 1})), 1),
        RULE
    );

    #[derive(Deserialize, JsonSchema)]
    struct Port {
        #[serde(deserialize_with = "parsed")]
        #[schemars(with = "String")]
        port: u16,
    }
    fn parsed<'de, D: Deserializer<'de>>(text: D) -> Result<u16, D::Error> {
        Ok(String::deserialize(text)?.parse().unwrap())
    }
    let port =
        PluginKind::pure("port", 1, |config: &Port, _: Unused| Ok::<_, Failure>(config.port));
    assert_eq!(broken_rule(port.with_example(value!({"port": "80"})), 1), RULE);
}
