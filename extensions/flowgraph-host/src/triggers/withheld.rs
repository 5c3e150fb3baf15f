//! Keeps the credentials of a request out of its run.

use crate::flows::Bundle;
use flowgraph::trigger::{is_credential_name, may_be_credential_name};
use flowgraph::wire::{each_of, lossless_text};
use flowgraph::{Object, Value};
use percent_encoding::percent_decode_str;
use std::cell::OnceCell;
use std::collections::HashSet;

const REDACTED: &str = "REDACTED";
/// How often a URL in the parameter of another is decoded in the search for a credential.
const NESTED_URLS: usize = 3;
/// In a URL, these are what a login hands back. As a request's own parameters they are often data.
const LOGIN_PARAMETERS: [&str; 5] = ["code", "code_verifier", "otp", "samlresponse", "ticket"];

/// What one flow does not get of a request.
pub(super) struct Withheld<'a> {
    bundle: &'a Bundle,
    /// That of the trigger's `auth`.
    secret: Option<&'a str>,
    /// Those that carry the proof for the trigger's verifier.
    proofs: &'a [&'a str],
    /// The words of the flow's configs, in lower case.
    words: OnceCell<HashSet<String>>,
}

impl<'a> Withheld<'a> {
    pub(super) fn new(bundle: &'a Bundle, secret: Option<&'a str>, proofs: &'a [&'a str]) -> Self {
        let secret = secret.map(str::trim).filter(|secret| !secret.is_empty());
        Self { bundle, secret, proofs, words: OnceCell::new() }
    }

    pub(super) fn remove_from_headers(&self, mut headers: Object) -> Object {
        headers.retain(|name, _| !self.proofs.iter().any(|it| it.eq_ignore_ascii_case(name)));
        self.remove_from(&headers)
    }

    /// A body with a mark in place of the secret.
    pub(super) fn without_secret(&self, body: &Value) -> Value {
        let Some(secret) = self.secret else { return body.clone() };
        match body {
            Value::String(text) if text.contains(secret) => text.replace(secret, REDACTED).into(),
            Value::Number(_) if secret.parse::<Value>().is_ok_and(|it| it == *body) => {
                REDACTED.into()
            }
            Value::Array(all) => all.iter().map(|one| self.without_secret(one)).collect(),
            Value::Object(all) => {
                let all = all.iter().map(|(key, member)| {
                    (key.replace(secret, REDACTED), self.without_secret(member))
                });
                all.collect::<Object>().into()
            }
            other => other.clone(),
        }
    }

    /// Headers or query parameters, without credentials.
    pub(super) fn remove_from(&self, fields: &Object) -> Object {
        let kept =
            fields.iter().filter(|(name, value)| !self.covers(name) && !self.is_secret_in(value));
        kept.map(|(name, value)| (name, self.redacted(value))).collect()
    }

    fn covers(&self, name: &str) -> bool {
        is_credential_name(name) || may_be_credential_name(name) && !self.is_named(name)
    }

    /// This goes by words, since a flow may copy the headers and read one later, or in a script.
    fn is_named(&self, name: &str) -> bool {
        let known = self.words.get_or_init(|| words_of(self.bundle));
        words(name).all(|word| known.contains(&word))
    }

    fn is_secret_in(&self, value: &Value) -> bool {
        let Some(secret) = self.secret else { return false };
        each_of(value).filter_map(Value::as_str).any(|text| {
            [text, &unescaped(text), &unescaped(&text.replace('+', " "))]
                .iter()
                .any(|it| it.contains(secret))
        })
    }

    fn redacted(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.redacted_urls(text, NESTED_URLS).into(),
            Value::Array(all) => all.iter().map(|one| self.redacted(one)).collect(),
            other => other.clone(),
        }
    }

    /// A header may hold several URLs, or only a path and a query, so no parser of URLs will do.
    fn redacted_urls(&self, text: &str, depth: usize) -> String {
        let mut redacted = String::with_capacity(text.len());
        for word in text.split_inclusive([' ', '\t', '<', '>', '"']) {
            let url = word.trim_end_matches([' ', '\t', '<', '>', '"']);
            let bare = without_users(url);
            let (start, parameters) =
                bare.split_at(bare.find(['?', '#', ';']).unwrap_or(bare.len()));
            redacted.push_str(start);
            for parameter in parameters.split_inclusive(['?', '#', '&', ';']) {
                let pair = parameter.trim_end_matches(['?', '#', '&', ';']);
                match pair.split_once('=').filter(|(name, value)| self.hides(name, value, depth)) {
                    Some((name, _)) => {
                        redacted.extend([name, "=", REDACTED, &parameter[pair.len()..]]);
                    }
                    None => redacted.push_str(parameter),
                }
            }
            redacted.push_str(&word[url.len()..]);
        }
        redacted
    }

    fn hides(&self, name: &str, value: &str, depth: usize) -> bool {
        let holds_one = || {
            let inner = unescaped(value);
            self.redacted_urls(&inner, depth - 1) != inner
        };
        let name = unescaped(name);
        let is_of_login = LOGIN_PARAMETERS.iter().any(|it| name.eq_ignore_ascii_case(it));
        self.covers(&name)
            || is_of_login && !self.is_named(&name)
            || depth > 0 && value.contains('%') && holds_one()
    }
}

/// The text without the `user:password@` of any URL in it.
fn without_users(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut bare = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = piece.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rfind('@').map_or(0, |at| at + 1);
        bare.extend(["://", &piece[host..]]);
    }
    bare
}

fn unescaped(text: &str) -> String {
    lossless_text(&percent_decode_str(text).collect::<Vec<_>>()).into_owned()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    all.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn words_of(bundle: &Bundle) -> HashSet<String> {
    let mut found = HashSet::new();
    for graph in bundle.graphs() {
        let graph = Value::from(graph.clone());
        let mut values = vec![&graph["settings"]];
        for node in graph["nodes"].elements() {
            if node["kind"] == "trigger" {
                // Its `key` is worked out before the run, but its schema names what the run needs.
                let properties = node["config"]["schema"]["properties"].members();
                found.extend(properties.flat_map(|(name, _)| words(name)));
            } else {
                values.push(&node["config"]);
            }
        }
        while let Some(value) = values.pop() {
            found.extend(words(value.as_str().unwrap_or_default()));
            values.extend(value.elements());
            values.extend(value.members().map(|(_, member)| member));
        }
    }
    found
}
