//! The trigger of an imported webhook, which is as open as its source and no more.

use crate::draft::node;
use flowgraph::{Node, Value};

/// Settings of a trigger that keep no caller out.
const HARMLESS: [&str; 6] = ["type", "trigger_kind", "name", "description", "method", "schema"];

/// A webhook that anyone may call.
pub(crate) fn open() -> Node {
    node("trigger").with_config("on", "webhook").with_config("auth", "none")
}

/// A webhook that requires the secret of a connection, and the `needs_setup` message for it.
/// `guard` says what kept callers out before.
pub(crate) fn guarded(connection: &str, guard: &str) -> (Node, String) {
    let trigger = open().with_config("auth", "bearer").with_config("connection", connection);
    let message = format!(
        "{guard}, so this webhook requires a token: give `[connections.webhook.{connection}]` a \
         `secret`, and have callers send it as `Authorization: Bearer SECRET`"
    );
    (trigger, message)
}

/// The first setting of a trigger that may have kept callers out, in a format that names no guards.
pub(crate) fn possible_guard(settings: &Value) -> Option<&str> {
    let guards = |key: &str, value: &Value| match (key, value.as_str()) {
        ("path", Some(path)) => is_secret_path(path),
        (_, Some("" | "none")) => false,
        _ => !HARMLESS.contains(&key) && !value.is_null(),
    };
    settings.members().find(|(key, value)| guards(key, value)).map(|(key, _)| key.as_str())
}

/// Whether a path may be meant to be known only to its callers. In doubt it is.
pub(crate) fn is_secret_path(path: &str) -> bool {
    let is_computed = path.contains("{{") || path.contains("${");
    let lower = path.to_ascii_lowercase();
    is_computed
        || lower.contains("secret")
        || lower.split('/').any(holds_uuid)
        || path.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || path.split('/').any(is_random_in_groups)
}

fn holds_uuid(segment: &str) -> bool {
    let is_hex = |group: &str| group.len() == 4 && group.chars().all(|c| c.is_ascii_hexdigit());
    let groups: Vec<_> = segment.split('-').collect();
    groups.windows(3).any(|three| three.iter().all(|group| is_hex(group)))
}

/// How often a text changes between digits and letters, or from a small letter to a capital.
fn changes(text: &str) -> (usize, usize) {
    let pairs = || text.as_bytes().windows(2);
    let of_digits = pairs().filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    let of_case =
        pairs().filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    (of_digits.count(), of_case.count())
}

fn is_random(word: &str) -> bool {
    let digits = word.chars().filter(char::is_ascii_digit).count();
    let vowels = word.chars().filter(|c| "aeiouAEIOU".contains(*c)).count();
    let (of_digits, of_case) = changes(word);
    digits >= 6
        || word.len() >= 6 && of_digits >= 3
        || word.len() >= 8 && (of_digits + of_case) * 4 > word.len()
        || word.len() >= 12 && vowels * 4 < word.len()
        || word.len() >= 8 && is_unpronounceable(word)
}

/// Whether a word has five consonants in a row, or more of the rarest letters than words have.
fn is_unpronounceable(word: &str) -> bool {
    let is_consonant = |c: char| c.is_ascii_lowercase() && !"aeiouy".contains(c);
    let mut runs = word.split(|c| !is_consonant(c));
    runs.any(|run| run.len() >= 5) || word.matches(['j', 'q', 'x', 'z']).count() >= 3
}

/// As `k3f9-x7q2`, where each group alone is short.
fn is_random_in_groups(segment: &str) -> bool {
    let groups = segment.split(|c: char| !c.is_ascii_alphanumeric());
    groups.map(|group| changes(group).0).sum::<usize>() >= 4
}
