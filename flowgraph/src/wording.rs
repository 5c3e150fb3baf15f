//! Pieces of messages.

pub use flowgraph_value::with_article;
use std::fmt::Display;

/// The most names that a message lists.
const LISTED: usize = 24;
/// No name is this long, and comparing longer texts would cost their lengths multiplied.
const LONGEST_NAME: usize = 100;

/// The candidate that `word` most likely misspells, if one is close enough.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_NAME {
        return None;
    }
    let (wanted, allowed) = (plain_name(word), ((word.chars().count() + 1) / 3).clamp(1, 3));
    let close = |candidate: &&str| *candidate != word && candidate.len().abs_diff(word.len()) <= 6;
    let scored = candidates.into_iter().filter(close).filter_map(|candidate| {
        let exact = strsim::osa_distance(word, candidate);
        let loose = exact.min(strsim::osa_distance(&wanted, &plain_name(candidate)));
        let keeps_a_letter = loose < word.len().max(candidate.len());
        (loose <= allowed && keeps_a_letter).then_some(((loose, exact), candidate))
    });
    scored.min_by_key(|(score, _)| *score).map(|(_, candidate)| candidate)
}

/// A name without its case and separators.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// Whether `word` is a slip for `name`, and unlikely to be a name of its own.
pub fn is_clear_typo(word: &str, name: &str) -> bool {
    let (shorter, longer) = if word.len() < name.len() { (word, name) } else { (name, word) };
    let plural = longer.strip_suffix('s') == Some(shorter) && !shorter.ends_with('s');
    let digits = |text: &str| text.matches(char::is_numeric).collect::<String>();
    let one_edit = (4..=LONGEST_NAME).contains(&longer.chars().count())
        && strsim::osa_distance(word, name) == 1;
    plain_name(word) == plain_name(name) || one_edit && !plural && digits(word) == digits(name)
}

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
