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

fn is_named_secret(key: &str, word: &str, is_data: bool) -> bool {
    let is_random = word.len() >= 12 && word.contains(|c: char| c.is_ascii_digit());
    let key = key.to_ascii_lowercase();
    // These name a secret only beside a value that looks like one.
    let may_be = is_random
        && (key == "key" && word.len() >= 20 || key.ends_with("token") || key.ends_with("-key"));
    (is_random || !is_data)
        && !word.contains("${")
        && looks_like_secret(if may_be && !is_data { "token" } else { &key }, word)
}

fn redact_text(key: &str, text: &str, is_data: bool) -> Option<String> {
    let in_token = |c: char| c.is_ascii_alphanumeric() || "-_.~+/%".contains(c);
    let (mut clean, mut rest, mut before) = (String::new(), text, "");
    while let Some(start) = rest.find(in_token) {
        let (gap, from) = rest.split_at(start);
        let (word, after) = from.split_at(from.find(|c| !in_token(c)).unwrap_or(from.len()));
        let sign = gap.trim_matches([' ', '"', '\'', '\\']);
        let is_quoted = matches!(sign, ":" | "=") && gap.ends_with(['"', '\'']);
        let in_query =
            gap == "=" && clean.strip_suffix(before).is_some_and(|it| it.ends_with(['?', '&']));
        let follows_scheme = gap == " " && matches!(before, "Bearer" | "Basic") && word.len() >= 16;
        let is_secret = looks_like_secret("", word)
            || follows_scheme
                && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
            || (is_quoted || in_query) && is_named_secret(before, word, is_data || is_quoted);
        clean.extend([gap, if is_secret { MARK } else { word }]);
        (rest, before) = (after, word);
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
