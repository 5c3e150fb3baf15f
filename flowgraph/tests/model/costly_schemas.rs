//! Without their bounds, these checks would take hours or gigabytes.

use flowgraph::{Object, Schema, Value, value};

const TOO_COSTLY: &str = "The value takes too many steps to check";

fn said(schema: Value, sent: impl Into<Value>) -> String {
    Schema::new(schema).unwrap().check(&sent.into()).unwrap_err().to_string()
}

fn rules(union: &str) -> Value {
    let form = |op: &str| {
        value!({"type": "object", "required": ["op", "args"], "properties": {
            "op": {"const": op}, "args": {"type": "array", "items": {"$ref": "#/$defs/rule"}},
        }})
    };
    let forms = value!([form("and"), form("or"), form("not"), {"type": "string"}]);
    value!({"$defs": {"rule": Object::new().with(union, forms)}, "$ref": "#/$defs/rule"})
}

fn negated(times: usize, innermost: Value) -> Value {
    (0..times).fold(innermost, |inner, _| value!({"op": "not", "args": [inner]}))
}

#[test]
fn a_deep_value_fits_a_recursive_union_or_gets_a_short_error() {
    for union in ["anyOf", "oneOf"] {
        let schema = Schema::new(rules(union)).unwrap();
        assert_eq!(schema.check(&negated(49, value!("a"))), Ok(()));
        let said = |depth| schema.check(&negated(depth, value!(1))).unwrap_err().to_string();
        assert!(said(1).contains("`args[0]` must fit one of several forms"), "{}", said(1));
        assert!(said(6).len() < 2100, "{}", said(6));
        assert_eq!(
            said(49),
            "The value does not fit the schema. There are too many faults to list. \
             You sent: `op`, `args`."
        );
    }
}

#[test]
fn a_fault_that_each_level_doubles_is_named_once() {
    let half = value!({"properties": {"a": {"$ref": "#"}}});
    let schema = value!({"type": "object", "allOf": [half, half]});
    let message = said(schema, (0..60).fold(value!(1), |inner, _| value!({"a": inner})));
    assert!(message.contains("a.a` must be an object. There are too many faults"), "{message}");
}

fn anchored(count: usize, schema_at: impl Fn(usize) -> Value) -> Value {
    let named = |at: usize| {
        let schema = schema_at(at).as_object().unwrap().clone();
        (format!("a{at}"), schema.with("$anchor", format!("a{at}")))
    };
    value!({"$ref": "#a0", "$defs": (0..count).map(named).collect::<Object>()})
}

fn to(at: usize) -> Value {
    value!({"$ref": format!("#a{at}")})
}

#[test]
fn references_by_anchor_are_bounded_too() {
    let doubling = anchored(51, |at| match at {
        50 => value!({"type": "string"}),
        _ => value!({"allOf": [to(at + 1), to(at + 1)]}),
    });
    assert!(said(doubling, 1).starts_with("The value must be a string."));

    let each_to_all = anchored(16, |_| value!({"allOf": (0..16).map(to).collect::<Value>()}));
    assert!(said(each_to_all, 1).starts_with(TOO_COSTLY));
}

#[test]
fn references_that_nest_at_each_level_of_a_value_do_not_overflow_the_stack() {
    let chain = anchored(2001, |at| match at {
        2000 => value!({"type": "array", "items": to(0)}),
        _ => value!({"minItems": 1, "allOf": [to(at + 1)]}),
    });
    let message = said(chain, (0..99).fold(value!(1), |inner, _| value!([inner])));
    assert!(message.starts_with(TOO_COSTLY), "{message}");
}

#[test]
fn of_very_many_faults_the_first_is_named() {
    let numbers: Value = (0..200_000).collect();
    assert_eq!(
        said(value!({"items": {"type": "string"}}), &numbers),
        "`[0]` must be a string. There are too many faults to list."
    );
    assert_eq!(Schema::new(value!({"items": {"minimum": 0}})).unwrap().check(&numbers), Ok(()));

    // Each error would hold the long key in its path, or the long list.
    let few: Value = (0..5000).collect();
    let under_long_key = Object::new().with("k".repeat(1 << 20), &few);
    let message = said(value!({"additionalProperties": {"items": false}}), under_long_key);
    assert!(message.contains("too many faults") && message.len() < 3 << 20);
    let choices: Value = (0..50_000).map(|number| format!("choice {number}")).collect();
    assert!(said(value!({"items": {"enum": choices}}), few).contains("too many faults"));
}

#[test]
fn unique_items_are_told_apart_whatever_their_shape() {
    let shape = |number: u32| -> Value {
        (0..16).map(|bit| if number >> bit & 1 == 1 { value!([[]]) } else { value!([]) }).collect()
    };
    let schema = Schema::new(value!({"uniqueItems": true})).unwrap();
    assert_eq!(schema.check(&(0..30_000).map(shape).collect()), Ok(()));
    for repeated in [value!([1, 2, 1.0]), value!([{"a": 1, "b": 2}, 0, {"b": 2, "a": 1}])] {
        let error = schema.check(&repeated).unwrap_err();
        assert_eq!(error.to_string(), "The value must not repeat an element.");
    }
}

#[test]
fn a_pattern_that_backtracks_is_matched_as_before_and_counted() {
    let password = value!({"pattern": r"^(?=.*\d)(?!.*\s)\w{4,}$"});
    let schema = Schema::new(value!({"properties": {"a": password, "b": {"pattern": "^b"}}}));
    let schema = schema.unwrap();
    assert_eq!(schema.check(&value!({"a": "abc1", "b": "bc"})), Ok(()));
    for wrong in ["abcd", "abc1\n", "abc٣", "éab1"] {
        let message = schema.check(&value!({"a": wrong})).unwrap_err().to_string();
        assert!(message.starts_with(r"`a` must match `^(?=.*\d)"), "{message}");
    }
    assert!(schema.check(&value!({"b": "cb"})).is_err());
    assert!(Schema::new(value!({"pattern": "(?=a"})).is_err());
    assert!(said(value!({"pattern": "^(?!b)a$"}), "a\n").contains("must match"));

    assert!(
        said(value!({"pattern": "^((?=.*$).)*$"}), "a".repeat(100_000)).starts_with(TOO_COSTLY)
    );
    let texts: Value = (0..10_000).map(|_| "a".repeat(40)).collect();
    let message = said(value!({"items": {"not": {"pattern": r"^(a*)*\1b"}}}), texts);
    assert!(message.starts_with(TOO_COSTLY), "{message}");
}

#[test]
fn a_costly_pattern_for_keys_is_paid_for_by_each_key() {
    let schema = value!({"patternProperties": {"^((?=.*$).)*$": {"type": "string"}}});
    assert!(said(schema.clone(), value!({"a": 1})).starts_with("`a` must be a string."));
    assert!(said(schema, Object::new().with("k".repeat(1 << 20), "")).starts_with(TOO_COSTLY));
}

#[test]
fn the_items_of_a_list_share_the_steps_of_one_check() {
    let schema = Schema::new(value!({"pattern": "^((?=.*$).)*$"})).unwrap();
    let texts = |count| (0..count).map(|_| "a".repeat(1000)).collect();
    assert_eq!(schema.check_each(&texts(3)), Ok(()));
    let (index, error) = schema.check_each(&texts(1000)).unwrap_err();
    assert!(index < 200 && error.to_string().starts_with(TOO_COSTLY), "{index}: {error}");
}

#[test]
fn a_long_list_fits_a_long_list_of_choices() {
    let choices: Value = (0..1000).map(|n| value!({"const": n, "title": "A code"})).collect();
    let schema = Schema::new(value!({"items": {"oneOf": choices}})).unwrap();
    assert_eq!(schema.check(&(0..13_000).map(|n| n % 1000).collect()), Ok(()));
}
