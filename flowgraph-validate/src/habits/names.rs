//! Words, and the members that are read from a value.

use super::scope::{has_key, is_only};
use super::tree::{Kind, Node};
use super::writer::{Term, Writer};
use super::{leading_word, lists};

/// The keys that surely hold a text or a list.
const MEASURED: &str = "text name title subject message description content comment summary email list \
    items tags labels results rows lines records entries messages users orders errors files ids attachments";
/// The plurals that hold an object, which may well have a `length`.
const SETS_OF_FACTS: &str = "dimensions dims measurements specs details attributes properties props \
    params parameters options settings stats metrics inputs args fields headers sizes";

impl<'a> Writer<'a> {
    pub(super) fn name(&mut self, node: &Node<'a>, name: &'a str) -> Option<Term> {
        if let Some((_, jq)) = self.parameters.iter().rfind(|(own, _)| *own == name) {
            self.changes += 1;
            return Some(Term::atom(jq));
        }
        let bare = name.trim_start_matches('$');
        let is_bound = || self.source.contains(&format!("as {name}"));
        if self.is_jq || is_bound() || self.scope.defines(name, 0) {
            let is_test = lists("true false not any all", name);
            return Some(Term { gives: is_test.then_some("boolean"), ..Term::atom(name) });
        }
        let jq = match name {
            "undefined" | "None" | "none" | "nil" | "NULL" | "Null" => "null",
            "True" | "TRUE" => "true",
            "False" | "FALSE" => "false",
            "$json" => "item",
            "$itemIndex" => "index",
            _ if super::scope::is_run_name(bare) => bare,
            _ => return self.undefined(node, bare),
        };
        self.note(node.span.clone(), name, jq);
        Some(Term::atom(jq))
    }

    /// A key without its dot, or a filter of another language. Any other word stays as it is.
    fn undefined(&mut self, node: &Node<'a>, word: &'a str) -> Option<Term> {
        let dot = Term::atom(".");
        if !self.input.is_empty() && self.parameters.is_empty() && has_key(&self.shape(&dot), word)
        {
            self.note(node.span.clone(), word, &format!(".{word}"));
            return Some(Term::atom(format!(".{word}")));
        }
        if self.follows_pipe(node)
            && let Some(term) = self.simple_method(&dot, word, &[])
        {
            self.note(node.span.clone(), word, &term.jq);
            return Some(term);
        }
        let next = self.source[node.span.end..].strip_prefix('.').map(leading_word);
        let qualified = self.scope.qualified(word, next);
        self.changes += usize::from(qualified.is_some());
        Some(Term::atom(qualified.unwrap_or_else(|| self.written(node).into())))
    }

    pub(super) fn follows_pipe(&self, node: &Node<'_>) -> bool {
        let before = self.source[..node.span.start].trim_end();
        before.ends_with('|') && !before.ends_with("||")
    }

    pub(super) fn member(&mut self, node: &Node<'a>, target: &Node<'a>, key: &str) -> Option<Term> {
        let span = node.span.end - key.len()..node.span.end;
        let whole = match self.written(node) {
            "$input.item" => Some("item"),
            "$execution.id" => Some("run.id"),
            "Math.PI" | "math.pi" => Some("3.141592653589793"),
            _ => None,
        };
        if let Some(jq) = whole {
            self.note(node.span.clone(), self.written(node), jq);
            return Some(Term::atom(jq));
        }
        let before = self.changes;
        let owner = self.value(target)?;
        let base = owner.at(super::Level::Atom);
        let plain = Term::atom(format!("{}.{key}", if base == "." { "" } else { &base }));
        if !lists("json length size count first last", key) && !key.contains('-') {
            return Some(plain);
        }
        let shape = self.shape(&owner);
        let owners_key = if let Kind::Member { key, .. } = target.kind { key } else { "" };
        if key.contains('-') {
            let is_one_key = has_key(&shape, key) || owners_key == "headers";
            self.note(span, ".a-b", "[\"a-b\"]");
            return is_one_key.then(|| Term::atom(format!("{base}[\"{key}\"]")));
        }
        let is_of_n8n = ["$input", "$(", "$node"].iter().any(|it| self.source.contains(it));
        let filter = match key {
            _ if has_key(&shape, key) => return Some(plain),
            "json" if matches!(target.kind, Kind::NodeNamed(_)) => {
                return Some(Term::atom(base + ".item"));
            }
            "json" if is_of_n8n && self.changes > before => return Some(owner),
            "first" | "last" if is_only(&shape, "array") => key,
            "length" | "size" | "count"
                if is_only(&shape, "array") || is_only(&shape, "string") =>
            {
                "length"
            }
            "length" if shape.may_be("array") || shape.may_be("string") => {
                let word = owners_key.rsplit('_').next().unwrap_or(owners_key);
                if !lists(MEASURED, word) {
                    // An object may have a `length` of its own. This form is right for both.
                    if is_plural(word) {
                        self.note(span, "x.length", "x | length");
                    }
                    self.changes += 1;
                    return Some(owner.piped("if type == \"object\" then .length else length end"));
                }
                "length"
            }
            _ => return Some(plain),
        };
        self.note(span, &format!("x.{key}"), &format!("x | {filter}"));
        Some(Term { gives: (filter == "length").then_some("number"), ..owner.piped(filter) })
    }
}

fn is_plural(word: &str) -> bool {
    let is_singular = ["ss", "us", "as", "is"].iter().any(|ending| word.ends_with(ending));
    word.ends_with('s') && !is_singular && !lists(SETS_OF_FACTS, word)
}
