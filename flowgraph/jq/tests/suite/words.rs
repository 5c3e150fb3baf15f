use flowgraph_jq::bare_words;

#[track_caller]
fn has_words(source: &str, expected: &[&str]) {
    let found: Vec<_> = bare_words(source).map(|span| &source[span]).collect();
    assert_eq!(found, expected, "{source}");
}

#[test]
fn keys_variables_formats_and_comments_are_left_out() {
    has_words("a_1.b | $c | @d # e \"\nf", &["a_1", "f"]);
}

#[test]
fn only_the_interpolations_of_a_string_count() {
    has_words(r#""a \" # \\(b) \(c("d \(e)") + f) g" h"#, &["c", "e", "f", "h"]);
}

#[test]
fn a_broken_program_has_words_too() {
    has_words(")) a (é b", &["a", "b"]);
    has_words(r#"a "b \"#, &["a"]);
    has_words(r#""\é \(a"#, &["a"]);
}
