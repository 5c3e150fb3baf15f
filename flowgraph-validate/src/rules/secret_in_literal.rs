//! A flow is stored, shown and sent to models, so a secret in it is no longer one.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::internal::{Path, Segment};
use flowgraph::{Diagnostic, Value};

pub(super) const CODES: Codes =
    &[("secret_in_literal", "warning", "A text looks like a password, a token or a key")];

/// How the tokens of well-known services start.
const PREFIXES: [&str; 14] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "eyJ",
];
const KEY_ENDINGS: [&str; 8] = [
    "password",
    "passwd",
    "secret",
    "apikey",
    "authorization",
    "accesstoken",
    "authtoken",
    "apitoken",
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let finding = || {
        Diagnostic::warning("secret_in_literal", "this looks like a secret")
            .with_help("keep it in a connection of the host, and name that in `connection`")
    };
    for (name, input) in context.model.document["inputs"].members() {
        let mut found = |path: &Path| _ = findings.graph(path.clone(), finding());
        search(
            &input["default"],
            name,
            &mut Path::of("inputs").join(name).join("default"),
            &mut found,
        );
    }
    let mut config = Path::of("config");
    for node in &context.model.nodes {
        search(&node.value["config"], "", &mut config, &mut |path| {
            _ = findings.node(node, path, finding())
        });
    }
}

fn search(value: &Value, key: &str, path: &mut Path, found: &mut dyn FnMut(&Path)) {
    if value.as_str().is_some_and(|text| looks_like_secret(key, text)) {
        return found(path);
    }
    // An inline sub-flow is checked as a flow of its own.
    let top = path.0.len() == 1;
    let members = value
        .members()
        .filter(|(key, _)| !top || **key != "graph")
        .map(|(k, v)| (Segment::from(k), k.as_str(), v));
    for (step, key, inner) in
        members.chain(value.elements().iter().enumerate().map(|(at, v)| (at.into(), key, v)))
    {
        path.0.push(step);
        search(inner, key, path, found);
        path.0.pop();
    }
}

/// Whether `secret_in_literal` would report this text under this key, which may be empty.
pub fn looks_like_secret(key: &str, text: &str) -> bool {
    is_named_secret(key, text) || holds_secret(text)
}

/// A short text has room for one only in a URL.
fn holds_secret(text: &str) -> bool {
    (text.len() >= 16 || text.contains(['?', '&', '@']))
        && (holds_token(text) || holds_credential(text))
}

fn is_named_secret(key: &str, text: &str) -> bool {
    if text.len() < 6
        || text.starts_with('=')
        || text.contains("{{")
        || text.matches(' ').count() > 1
    {
        return false;
    }
    let key = key.to_lowercase().replace(['_', '-'], "");
    key == "token" || KEY_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

fn is_mixed(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// The characters at the start of a text that a token can have.
fn leading_token(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.~+/%".contains(c))
        .next()
        .unwrap_or_default()
}

/// A secret parameter of a URL, or a token after `Bearer`, also inside a program or a template.
fn holds_credential(text: &str) -> bool {
    let mut parameters = text.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
    let mut bearers = text.split("Bearer ").skip(1).map(leading_token);
    parameters
        .any(|(key, value)| leading_token(key) == key && is_named_secret(key, leading_token(value)))
        || bearers.any(|token| token.len() >= 16 && is_mixed(token))
}

fn holds_token(text: &str) -> bool {
    // A slug is short words with dashes between them.
    let random = |word: &str| {
        word.len() >= 20 && word.split(['-', '_']).any(|run| run.len() >= 12 && is_mixed(run))
    };
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let userinfo =
        text.split_once("://").and_then(|(_, rest)| rest.split(['/', ' ']).next()?.split_once('@'));
    words.any(|word| random(word) && PREFIXES.iter().any(|prefix| word.starts_with(prefix)))
        || text.contains("PRIVATE KEY-----")
        || userinfo.is_some_and(|(user, _)| user.contains(':') && !user.contains("{{"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every text of up to five pieces, among which are the shortest that each form needs.
    #[test]
    fn the_shortcut_for_short_texts_hides_no_secret() {
        let pieces = ["", "?", "&", "@", "://", "a:", "token=", "A1b2c3", "Bearer ", "sk-"];
        let mut secrets = 0;
        for number in 0..100_000 {
            let text: String = (0..5).map(|at| pieces[number / 10_usize.pow(at) % 10]).collect();
            let general = holds_token(&text) || holds_credential(&text);
            assert_eq!(holds_secret(&text), general, "{text}");
            secrets += usize::from(general && text.len() < 16);
        }
        assert!(secrets > 0);
    }
}
