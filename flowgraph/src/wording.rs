//! Pieces of messages.

pub use flowgraph_capability::names::{is_clear_typo, nearest, plain_name};
pub use flowgraph_value::with_article;
use std::fmt::Display;

/// The most names that a message lists.
const LISTED: usize = 24;

/// The names in backticks, with a mark where a long list is cut.
pub fn listing(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(LISTED).map(|name| format!("`{name}`")).collect();
    match names.size_hint() {
        (least, Some(most)) if least == most => cut(shown, least),
        _ => cut(shown, names.count()),
    }
}

fn cut(shown: Vec<String>, more: usize) -> String {
    match more {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
