//! A flow is stored, shown and sent to models, so a secret in it is no longer one.

mod placeholders;

use super::Codes;
use crate::{Context, Findings};
use flowgraph::node::{Path, Segment};
use flowgraph::{Diagnostic, Value};
use placeholders::{is_name_of_token, is_placeholder};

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
    for key in ["config", "undo"] {
        let mut holder = Path::of(key);
        for node in &context.model.nodes {
            search(&node.value[key], "", &mut holder, &mut |path| {
                _ = findings.node(node, path, finding())
            });
        }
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

/// Whether `secret_in_literal` would report this text under this key, which may be empty. A
/// placeholder such as `YOUR_API_KEY` is no secret under any key.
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
    let is_secret_key = key == "token" || KEY_ENDINGS.iter().any(|ending| key.ends_with(ending));
    is_secret_key && !is_placeholder(without_scheme(text))
}

fn without_scheme(text: &str) -> &str {
    text.strip_prefix("Bearer ").filter(|token| !token.starts_with('<')).unwrap_or(text)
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
        || bearers.any(|token| {
            token.len() >= 16
                && is_mixed(token)
                && !is_placeholder(token)
                && !is_name_of_token(token)
        })
}

fn holds_token(text: &str) -> bool {
    // A slug is short words with dashes between them.
    let random = |word: &str| {
        word.len() >= 20 && word.split(['-', '_']).any(|run| run.len() >= 12 && is_mixed(run))
    };
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let is_token = |word: &str| {
        random(word)
            && PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && !is_placeholder(word)
    };
    words.any(is_token) || holds_private_key(text) || holds_login(text)
}

/// A text with no long word names a private key, and holds none.
fn holds_private_key(text: &str) -> bool {
    const SHORTEST_LINE: usize = 16;
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '/'));
    text.contains("PRIVATE KEY-----") && words.any(|word| word.len() >= SHORTEST_LINE)
}

/// A password in any URL of the text.
fn holds_login(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or(rest);
        let Some((login, _)) = authority.split_once('@') else { return false };
        let Some((user, password)) = login.split_once(':') else { return false };
        let is_sample =
            matches!(user, "user" | "username") && matches!(password, "pass" | "password");
        !login.contains("{{") && !is_sample && !is_placeholder(password)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_is_no_secret() {
        let placeholders = [
            ("Authorization", "Bearer YOUR_ACCESS_TOKEN"),
            ("Authorization", "Bearer <token>"),
            ("Authorization", "Bearer PASTE_SHOP_TOKEN"),
            ("api_key", "sk-XXXXXXXXXXXXXXXXXXXXXXXX"),
            ("api_key", "your-maps-api-key"),
            ("password", "is required"),
            ("", "Send Bearer BILLING_SERVICE_TOKEN along"),
            ("", "https://maps.example/?api_key=YOUR_API_KEY"),
            ("", "mysql://user:password@host/db"),
            ("", "It starts with -----BEGIN PRIVATE KEY-----"),
        ];
        for (key, text) in placeholders {
            assert!(!looks_like_secret(key, text), "{text}");
        }
    }

    #[test]
    fn a_secret_made_of_such_words_or_beside_them_is_one() {
        let secrets = [
            ("password", "enter-the-dragon-key"),
            ("password", "myKeyIsHere"),
            ("token", "example-prod-token"),
            ("Authorization", "Bearer YOUR_TOKEN_71c0ffee42"),
            ("", "Not mysql://user:password@host but mysql://ada:tulip@host"),
            ("", "Not Bearer YOUR_ACCESS_TOKEN but Bearer u7Hq20LmZx91Kd4w"),
        ];
        for (key, text) in secrets {
            assert!(looks_like_secret(key, text), "{text}");
        }
    }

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
