//! `{{ step.field }}`, `{step.field}` and `${VARIABLE}`.

use super::Context;
use crate::draft::{SETUP, UNTRANSLATED, slug};
use crate::jq::{self, Part};
use flowgraph::{Value, value};
use std::collections::{BTreeSet, HashMap};

/// The run's input: the trigger's `input`, or else its whole item.
pub(super) const INPUT: &str = "trigger.input? // trigger";

pub(super) enum Piece<'a> {
    Text(&'a str),
    Path { path: &'a str, written: &'a str },
    Variable(&'a str),
}

fn in_path(c: char) -> bool {
    c.is_alphanumeric() || "_-.[]".contains(c)
}

pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut plain, mut at) = (Vec::new(), 0, 0);
    while let Some(open) = text[at..].find('{').map(|offset| at + offset) {
        let close = if text[open..].starts_with("{{") { "}}" } else { "}" };
        let inside = text[open + close.len()..].trim_start_matches(' ');
        let (path, rest) = inside.split_at(inside.find(|c| !in_path(c)).unwrap_or(inside.len()));
        at = open + 1;
        let Some(rest) =
            rest.trim_start_matches(' ').strip_prefix(close).filter(|_| !path.is_empty())
        else {
            continue;
        };
        let (end, is_variable) =
            (text.len() - rest.len(), close == "}" && text[plain..open].ends_with('$'));
        if is_variable || close == "}}" || path.contains('.') || path == "input" {
            pieces.push(Piece::Text(&text[plain..open - usize::from(is_variable)]));
            pieces.push(if is_variable {
                Piece::Variable(path)
            } else {
                Piece::Path { path, written: &text[open..end] }
            });
            (plain, at) = (end, end);
        }
    }
    pieces.push(Piece::Text(&text[plain..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}

/// By step, the fields that the spec reads of it.
pub(super) fn fields_read(agent: &Value) -> HashMap<String, BTreeSet<String>> {
    let mut read = HashMap::<_, BTreeSet<_>>::new();
    let mut note = |path: &str| {
        let mut keys = path.split(['.', '[']).map(String::from);
        keys.next()
            .zip(keys.next())
            .map(|(step, field)| read.entry(step).or_default().insert(field))
    };
    jq::map_strings(agent, &mut |text| {
        for piece in pieces(text) {
            if let Piece::Path { path, .. } = piece {
                note(path);
            }
        }
        Value::Null
    });
    for test in agent["workflow"].elements().iter().filter_map(|step| step["if"].as_str()) {
        note(test.trim().split(|c| !in_path(c)).next().unwrap_or_default());
    }
    read
}

impl Context<'_> {
    fn path(&self, path: &str) -> Option<String> {
        let path = path.replace('[', ".").replace(']', "");
        let (root, rest) = path.split_once('.').unwrap_or((&path, ""));
        Some(match (self.ids.get(root), root) {
            (Some(id), _) => format!("nodes.{id}.item{}", jq::dotted(rest)),
            (_, "input") if rest.is_empty() => INPUT.into(),
            (_, "input" | "trigger") => format!("trigger{}", jq::dotted(rest)),
            _ => return None,
        })
    }

    pub(super) fn parts(&mut self, text: &str) -> Vec<Part> {
        let part = |piece| match piece {
            Piece::Text(text) if text.contains("{{") => {
                let written = &text[text.find("{{").unwrap_or_default()..];
                self.draft.warn(
                    UNTRANSLATED,
                    &self.id,
                    &self.field,
                    format!("this is no reference: {written}"),
                );
                Part::Program(jq::failing(written))
            }
            Piece::Text(text) => Part::Text(text.into()),
            Piece::Variable(name) => {
                let input = slug(name);
                if self
                    .draft
                    .inputs
                    .insert(&*input, value!({"schema": {"type": "string"}}))
                    .is_none()
                {
                    self.draft.warn(SETUP, &self.id, &self.field, format!("`${{{name}}}` is the input `{input}`, which a run records; keep a secret in a connection"));
                }
                Part::Program(format!("inputs{}", jq::step(&input)))
            }
            Piece::Path { path, written } => match self.path(path) {
                Some(code) => Part::Program(code),
                None if !written.starts_with("{{") => Part::Text(written.into()),
                None => {
                    self.draft.warn(
                        UNTRANSLATED,
                        &self.id,
                        &self.field,
                        format!("no earlier step has this name: {written}"),
                    );
                    Part::Program(jq::failing(written))
                }
            },
        };
        pieces(text).into_iter().map(part).collect()
    }

    pub(super) fn bind(&mut self, value: &Value) -> Value {
        jq::map_strings(value, &mut |text| jq::template(&self.parts(text)))
    }

    /// `step.field OP literal`.
    pub(super) fn test(&self, written: &str) -> Option<String> {
        let (path, rest) = written.trim().split_at(written.trim().find(|c| !in_path(c))?);
        let operators = ["===", "!==", "==", "!=", ">=", "<=", ">", "<"];
        let (operator, literal) = operators
            .iter()
            .find_map(|it| Some((*it, rest.trim_start().strip_prefix(it)?.trim())))?;
        let quoted = literal
            .strip_prefix('\'')
            .and_then(|it| it.strip_suffix('\''))
            .filter(|it| !it.contains('\''));
        let word =
            Some(literal).filter(|it| it.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)));
        let literal: Value = literal.parse().ok().or_else(|| quoted.or(word).map(Value::from))?;
        let compare = [(">", "gt"), (">=", "ge"), ("<", "lt"), ("<=", "le")]
            .into_iter()
            .find(|it| it.0 == operator);
        let path = self.path(path)?;
        Some(compare.map_or_else(
            || format!("({path}) {} {literal}", &operator[..2.min(operator.len())]),
            |it| format!("{path} | . != null and {}({literal})", it.1),
        ))
    }
}
