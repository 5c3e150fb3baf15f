//! Text as it comes from web pages, chats and other programs.

use flowgraph::node::Program;
use flowgraph::{Limits, Schema, read_document, value};

#[test]
fn a_refused_document_names_the_cause() {
    for (text, cause) in [
        ("```json\n{}\n```", "Markdown code block"),
        ("```yaml\na: 1\n```", "Markdown code block"),
        ("// note\n{}", "no comments"),
        ("{\"é\": 1 /* note */}", "no comments"),
        ("[1, NaN]", "no NaN"),
        ("[-Infinity]", "no NaN or Infinity"),
        ("{\"a\": “b”}", "straight double quotes"),
        ("{\"a\":\u{a0}1}", "no-break space"),
        ("{\"a\": 1}\n{\"a\": 2}\n", "one array"),
        ("a:\u{a0}1\nb: 2", "line 1 has a no-break space"),
        ("a:\n\u{a0}\u{a0}b: 2", "line 2 has a no-break space"),
    ] {
        let message = read_document(text.as_bytes(), &Limits::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn no_break_spaces_stay_in_texts() {
    let document = read_document("a: |\n  \u{a0}b:\u{a0}c".as_bytes(), &Limits::default()).unwrap();
    assert_eq!(document["a"].as_str().unwrap().trim_end(), "\u{a0}b:\u{a0}c");
}

#[test]
fn a_program_names_a_character_that_looks_right() {
    for (source, cause) in [("1\u{a0}+ 1", "type a plain one"), ("“a”", "straight double quotes")]
    {
        assert!(Program::compile(source).unwrap_err().message.contains(cause));
    }
}

#[test]
fn a_misspelt_type_is_answered_with_the_types() {
    let error = Schema::new(value!({"properties": {"a": {"type": "String"}}})).unwrap_err();
    assert!(error.to_string().contains("the types are `string`,"), "{error}");
}
