use flowgraph::{Object, Schema, Value, value};

fn said(schema: Value, sent: Value) -> String {
    Schema::new(schema).unwrap().check(&sent).unwrap_err().to_string()
}

#[test]
fn each_bad_parameter_has_one_sentence_with_its_path_and_no_value() {
    let schema = value!({"required": ["to", "cc"], "additionalProperties": false, "properties": {
        "to": {"type": "string"}, "cc": {"type": "string"},
        "tags": {"items": {"properties": {"name": {"minLength": 9, "pattern": "^x"}}}},
    }});
    let message = said(schema, value!({"cc": null, "tags": [{"name": "s3cret"}], "too": "s3cret"}));
    for sentence in
        ["`to` is required.", "`cc` must be a string.", "`too` is not a known parameter."]
    {
        assert!(message.contains(sentence), "{message}");
    }
    assert_eq!(message.matches("`tags[0].name` must").count(), 1, "{message}");
    assert!(
        message.ends_with(" You sent: `cc`, `tags`, `too`.") && !message.contains("s3cret"),
        "{message}"
    );
}

#[test]
fn a_rule_over_several_fields_is_pinned_on_none() {
    let schema =
        Schema::new(value!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]})).unwrap();
    for sent in [value!({}), value!({"a": 1, "b": 2})] {
        let error = schema.check(&sent).unwrap_err();
        assert!(
            error.to_string().starts_with("The value ") && error.parameters().next().is_none(),
            "{error}"
        );
    }
}

#[test]
fn the_keys_are_the_senders_own_and_a_long_list_is_cut() {
    let schema = Schema::new(value!({"required": ["to"]})).unwrap();
    let error = schema.check_sent(&value!({"a": 1, "injected": 2}), &value!({"a": 1})).unwrap_err();
    assert_eq!(error.to_string(), "`to` is required. You sent: `a`.");
    let many: Object = (0..30).map(|n| (format!("k{n}"), n)).collect();
    assert!(schema.check(&many.into()).unwrap_err().to_string().ends_with("`k23` and 6 more."));
}

#[test]
fn a_schema_fetches_nothing() {
    assert!(Schema::new(value!({"$ref": "https://schemas.example/a.json"})).is_err());
}

#[test]
fn a_schema_that_doubles_at_each_level_of_a_value_is_refused() {
    let doubling = |levels: usize| {
        let level = |at: usize| {
            let half =
                flowgraph::value!({"properties": {"a": {"$ref": format!("#/$defs/{}", at + 1)}}});
            (at.to_string(), flowgraph::value!({"allOf": [half, half]}))
        };
        let last = (levels.to_string(), flowgraph::value!({"type": "string"}));
        let all: flowgraph::Object = (0..levels).map(level).chain([last]).collect();
        flowgraph::Schema::new(flowgraph::value!({"$ref": "#/$defs/0", "$defs": all}))
    };
    assert!(doubling(5).is_ok());
    assert!(doubling(21).unwrap_err().to_string().contains("expand to more than"));
}
