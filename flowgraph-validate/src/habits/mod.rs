//! What people bring from JavaScript, Python, Jinja and n8n, and how jq says the same.
//!
//! `parser` reads a program that mixes those languages with jq, and `writer` gives it back as jq.
//! What was jq already keeps its text. `placeholders` finds other languages' holes in a text.

mod calls;
pub(crate) mod concatenation;
mod dates;
mod grouping;
mod json_text;
mod lambdas;
mod literals;
mod methods;
mod names;
mod operators;
mod parser;
mod patterns;
pub(crate) mod placeholders;
mod scope;
pub(crate) mod script;
mod tree;
mod writer;

pub(crate) use json_text::json_with_parts;
pub(crate) use scope::{Scope, has_key, is_only};

use flowgraph::node::{Piece, Syntax, split};
use std::ops::Range;
use tree::Level;

/// A longer program is not translated. The shape of each operand is inferred from its text.
const LONGEST_PROGRAM: usize = 8 << 10;
/// The most habits that a help names.
const ADVISED: usize = 4;
/// How often a program is read again with signs that it lacks.
const REREADS: usize = 6;

/// One piece of a program that jq says in another way.
#[derive(Clone, Debug)]
pub(crate) struct Habit {
    pub(crate) span: Range<usize>,
    /// Its general form, which quotes no value.
    pub(crate) foreign: String,
    /// The same in jq.
    pub(crate) jq: String,
}

/// A text with its habits replaced. It may still have other faults.
pub(crate) struct Translation {
    pub(crate) text: String,
    /// In the order of the source, and never empty.
    pub(crate) habits: Vec<Habit>,
}

impl Translation {
    pub(crate) fn help(&self) -> String {
        let mut pairs = Vec::new();
        for Habit { foreign, jq, .. } in &self.habits {
            let pair = format!("`{jq}` for `{foreign}`");
            if pairs.len() < ADVISED && !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
        format!("in jq, write {}", pairs.join(", "))
    }
}

/// What a value is needed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Value,
    /// Only whether it holds.
    Test,
}

/// `None` if the program has no habit, or one whose meaning is not clear.
pub(crate) fn translate(program: &str, scope: &Scope<'_>, need: Need) -> Option<Translation> {
    translate_as(program, scope, need, scope.is_jq || scope.compile(program).is_some(), REREADS)
}

fn translate_as(
    program: &str,
    scope: &Scope<'_>,
    need: Need,
    is_jq: bool,
    rereads: usize,
) -> Option<Translation> {
    let tree = parser::parse(program)?;
    let mut writer = writer::Writer::new(program, scope, is_jq);
    let term = writer.write_as(&tree, need);
    if let Some(missing) = writer.missing {
        let rereads = rereads.checked_sub(1)?;
        return Some(missing.add_to(program, |it| translate_as(it, scope, need, is_jq, rereads)));
    }
    let term = term?;
    // A binding can have only one output.
    if writer.habits.is_empty() || term.level == Level::Comma {
        return None;
    }
    writer.habits.sort_by_key(|habit| habit.span.start);
    let text = [&program[..tree.span.start], &term.jq, &program[tree.span.end..]].concat();
    Some(Translation { text, habits: writer.habits })
}

/// The same for the string of a binding, with all its programs.
pub(crate) fn translate_binding(source: &str, scope: &Scope<'_>) -> Option<Translation> {
    let need = if source.starts_with('=') { scope.need } else { Need::Value };
    let (mut text, mut habits, mut copied) = (String::new(), Vec::new(), 0);
    for range in programs(source) {
        let Some(part) = translate(&source[range.clone()], scope, need) else { continue };
        text.extend([&source[copied..range.start], &part.text]);
        copied = range.end;
        habits.extend(part.habits.into_iter().map(|habit| Habit {
            span: range.start + habit.span.start..range.start + habit.span.end,
            ..habit
        }));
    }
    text.push_str(&source[copied..]);
    (!habits.is_empty()).then_some(Translation { text, habits })
}

/// The bytes of each program in the string of a binding.
pub(crate) fn programs(source: &str) -> Vec<Range<usize>> {
    match split(source) {
        Ok(Syntax::Program) => std::iter::once(1..source.len()).collect(),
        _ => parts(source),
    }
}

/// The bytes between each `{{` and its `}}`, if the string is a template.
pub(crate) fn parts(source: &str) -> Vec<Range<usize>> {
    let Ok(Syntax::Template(pieces)) = split(source) else { return Vec::new() };
    let program = |piece| if let Piece::Program(range) = piece { Some(range) } else { None };
    pieces.into_iter().filter_map(program).collect()
}

pub(crate) fn is_word_part(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The letters, digits and `_` that a text starts with.
pub(crate) fn leading_word(text: &str) -> &str {
    &text[..text.find(|letter| !is_word_part(letter)).unwrap_or(text.len())]
}

/// Whether one of the words of `list` is `word`.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
