//! What messages say of names. It is for the engine's own crates, and may change in any release.

use crate::{Failure, ToolContract};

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

/// Why a name cannot be used that several of these tools have.
pub fn ambiguous_tool<'a>(
    name: &str,
    tools: impl IntoIterator<Item = &'a ToolContract>,
) -> Failure {
    let origin = |tool: &ToolContract| match tool.toolkit() {
        Some(toolkit) => format!("one in the toolkit `{toolkit}`"),
        None => "one in no toolkit".into(),
    };
    let origins: Vec<_> =
        tools.into_iter().filter(|tool| tool.name() == name).map(origin).collect();
    let message = format!(
        "the host has {} tools named `{name}`: {}; rename or remove all but one",
        origins.len(),
        origins.join(", ")
    );
    Failure::new("ambiguous_tool", message)
}
