//! Taking secrets out of a source before anything is made of it.

use flowgraph::{Object, Value};
use flowgraph_validate::looks_like_secret;

const MARK: &str = "<secret>";
pub(crate) const WHY: &str =
    "this held what looks like a secret, which was not copied; keep it in a connection";

/// Replaces each secret, and lists its path. In `data`, a name alone does not make a word a secret.
pub(crate) fn redact(value: &Value, path: &str, is_data: bool, found: &mut Vec<String>) -> Value {
    within(value, "", path, is_data, found)
}

fn within(value: &Value, key: &str, path: &str, is_data: bool, found: &mut Vec<String>) -> Value {
    match value {
        Value::String(text) => {
            let clean = redact_text(key, text, is_data);
            found.extend(clean.is_some().then(|| path.to_owned()));
            clean.map_or_else(|| value.clone(), Value::from)
        }
        Value::Array(all) => {
            let each = all.iter().enumerate();
            each.map(|(at, inner)| within(inner, key, &format!("{path}.{at}"), is_data, found))
                .collect()
        }
        Value::Object(all) => {
            let each = all.iter().map(|(key, inner)| {
                // n8n keeps headers and fields as `{name, value}`.
                let name =
                    all["name"].as_str().filter(|_| matches!(&**key, "value" | "stringValue"));
                (key, within(inner, name.unwrap_or(key), &format!("{path}.{key}"), is_data, found))
            });
            each.collect::<Object>().into()
        }
        other => other.clone(),
    }
}

/// Whether a word looks random, and is no placeholder such as `YourApiKeyHere`.
fn is_random(word: &str) -> bool {
    let changes = word
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() != pair[1].is_ascii_lowercase());
    let is_mixed = word.contains(|c: char| c.is_ascii_digit()) || changes.count() > word.len() / 3;
    word.len() >= 12
        && is_mixed
        && word.contains(char::is_alphabetic)
        && !word.contains(['.', ' '])
        && !is_placeholder(word)
}

/// The validator takes any other long word for a secret when it is the value of a password.
fn is_placeholder(word: &str) -> bool {
    !word.starts_with('=') && !looks_like_secret("password", word)
}

/// Whether a value of this name is a secret if it looks random.
fn is_suspect(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let words = [
        "password",
        "passwd",
        "secret",
        "token",
        "apikey",
        "cookie",
        "credential",
        "authorization",
    ];
    let labels = ["type", "name", "help", "hint", "error", "label", "description"];
    let is_label = labels.iter().any(|end| name.ends_with(end));
    words.iter().any(|word| name.contains(word)) && !is_label
        || ["_key", "auth", "appid"].iter().any(|end| name.ends_with(end))
}

fn is_named_secret(name: &str, value: &str, is_data: bool) -> bool {
    let is_password = name.to_ascii_lowercase().ends_with("password");
    let is_literal = !value.contains("${") && !value.contains("{{");
    is_literal
        && (is_suspect(name) && is_random(value)
            || (is_password || !is_data) && looks_like_secret(name, value))
}

/// Some services put the secret in the path of a URL.
fn in_path(before: &str, word: &str) -> Option<std::ops::Range<usize>> {
    let is_hook = ["hooks.slack.com/", "/api/webhooks/"].iter().any(|mark| word.contains(mark));
    let range = match word.rfind('/') {
        _ if before.contains("api.telegram.org/bot") => 0..word.find('/').unwrap_or(word.len()),
        Some(slash) if is_hook => slash + 1..word.len(),
        _ => return None,
    };
    is_random(&word[range.clone()]).then_some(range)
}

fn redact_text(key: &str, text: &str, is_data: bool) -> Option<String> {
    const LONGEST: usize = 200;
    let in_token = |c: char| c.is_ascii_alphanumeric() || "-_.~+/%".contains(c);
    let (mut clean, mut rest, mut before) = (String::new(), text, "");
    while let Some(start) = rest.find(in_token) {
        let (gap, from) = rest.split_at(start);
        let word = &from[..from.find(|c| !in_token(c)).unwrap_or(from.len())];
        let assigns = matches!(gap.trim_matches([' ', '"', '\'', '`', '\\']), ":" | "=");
        let quote = gap.chars().next_back().filter(|last| assigns && "\"'`".contains(*last));
        let quoted =
            quote.and_then(|quote| from[..from.floor_char_boundary(LONGEST)].split_once(quote));
        let in_query =
            gap == "=" && clean.strip_suffix(before).is_some_and(|it| it.ends_with(['?', '&']));
        let follows_scheme = gap == " " && matches!(before, "Bearer" | "Basic");
        let has_cause = is_suspect(key) || follows_scheme || in_query && before == "key";
        let secret = match quoted.map(|(inside, _)| inside.trim_end_matches('\\')) {
            Some(inside) if is_named_secret(before, inside, true) => Some(0..inside.len()),
            _ if looks_like_secret("", word) || has_cause && is_random(word) => Some(0..word.len()),
            _ if in_query && is_named_secret(before, word, is_data) => Some(0..word.len()),
            _ => in_path(before, word),
        };
        let kept = secret.as_ref().map_or([word, ""], |range| [&from[..range.start], MARK]);
        clean.push_str(gap);
        clean.extend(kept);
        (rest, before) = (&from[secret.map_or(word.len(), |range| range.end)..], word);
    }
    clean.push_str(rest);
    let plain = text.strip_prefix('=').filter(|_| !text.contains(['{', '.'])).unwrap_or(text);
    if clean == text && is_named_secret(key, plain, is_data)
        || looks_like_secret("", &clean.replace("${", "{{"))
    {
        return Some(MARK.into());
    }
    (clean != text).then_some(clean)
}
