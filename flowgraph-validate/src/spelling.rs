//! When a word is a slip for a name, surely enough for a fix.

use flowgraph::node::{nearest, plain_name};

/// The name that `word` misspells. There is none if two are as near, or if it says something else.
pub(crate) fn misspelt<'a>(
    word: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let names: Vec<_> = names.into_iter().collect();
    let near = nearest(word, names.iter().copied())?;
    let is_alone = nearest(word, names.iter().rev().copied()) == Some(near);
    (is_alone && !contradicts(&plain_name(word), &plain_name(near))).then_some(near)
}

/// As `matched` does `unmatched`, `min_tokens` does `max_tokens`, and `tier3` does `tier2`.
fn contradicts(word: &str, name: &str) -> bool {
    let negates = |one: &str, other: &str| {
        one.strip_suffix(other)
            .is_some_and(|it| matches!(it, "un" | "non" | "not" | "no" | "in" | "dis"))
    };
    let digits = |text: &str| text.matches(char::is_numeric).collect::<String>();
    negates(word, name)
        || negates(name, word)
        || word.starts_with("min") && name.starts_with("max")
        || digits(word) != digits(name)
}
