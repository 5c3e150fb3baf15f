use flowgraph::{Limits, LoadError, Object, Schema, read_document, value};

fn refusal(text: &str, limits: Limits) -> LoadError {
    read_document(text.as_bytes(), &limits).unwrap_err()
}

#[test]
fn a_document_may_be_as_large_as_its_limit() {
    for text in [r#"{"a": [1, "two", {"b": null}, []]}"#, "a: &a [1, two, {b: ~}]\nc: *a"] {
        let size = read_document(text.as_bytes(), &Limits::default()).unwrap().size();
        let limits = |size| Limits::default().with_document_size(size);
        assert_eq!(read_document(text.as_bytes(), &limits(size)).unwrap().size(), size);
        assert!(matches!(refusal(text, limits(size - 1)), LoadError::TooMuchData { .. }));
    }
}

#[test]
fn a_large_document_is_refused_before_its_end() {
    for text in [format!("[{} !", "{},".repeat(1000)), format!("{}}}", "- {}\n".repeat(1000))] {
        let refusal = refusal(&text, Limits::default().with_document_size(1000));
        assert!(refusal.to_string().contains("`document_size`"), "{refusal}");
    }
}

#[test]
fn a_document_may_nest_as_deep_as_its_limit() {
    for (limit, core, most) in [(3, "1", 3), (3, "yaml", 3), (127, "1", 127), (127, "yaml", 64)] {
        let nested = |depth| format!("{}{core}{}", "[".repeat(depth), "]".repeat(depth));
        let limits = Limits::default().with_document_depth(limit);
        assert!(read_document(nested(most).as_bytes(), &limits).is_ok());
        let message = refusal(&nested(most + 1), limits).to_string();
        assert_eq!(message, format!("the file nests more than {most} levels deep; flatten it"));
    }
}

#[test]
fn aliases_are_bounded_by_their_limit_alone() {
    let merges = format!("- &a {{k: 1}}\n{}", "- <<: *a\n".repeat(60_000));
    let document = read_document(merges.as_bytes(), &Limits::default()).unwrap();
    assert_eq!(document.elements()[60_000]["k"], 1);

    for text in [&merges, "a: &a [1, 2, 3]\nb: &b [*a, *a, *a]\nc: [*b, *b, *b]"] {
        let refusal = refusal(text, Limits::default().with_alias_expansion(40));
        assert!(refusal.to_string().contains("`alias_expansion`"), "{refusal}");
    }
}

#[test]
fn the_references_of_a_schema_expand_within_bounds() {
    let schema = |levels: usize, width: usize| {
        let level = |at: usize| {
            let next = value!({"$ref": format!("#/$defs/a{}", at + 1)});
            (format!("a{at}"), value!({"allOf": vec![next; width]}))
        };
        let levels = (0..levels).map(level).collect::<Object>().with(format!("a{levels}"), true);
        Schema::new(value!({"$ref": "#/$defs/a0", "$defs": levels}))
    };
    assert!(schema(10, 2).is_ok() && schema(60, 1).is_ok());
    assert!(schema(50, 2).unwrap_err().to_string().contains("expand to more than"));
    assert!(schema(5000, 1).unwrap_err().to_string().contains("nest more than"));
}
