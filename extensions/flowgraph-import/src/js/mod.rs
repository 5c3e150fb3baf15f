//! n8n's expressions, which are JavaScript, as jq with the same results.

mod callbacks;
mod dates;
pub(crate) mod differences;
mod globals;
mod members;
mod methods;
mod operators;
mod parse;
pub(crate) mod regex;
mod term;
mod translator;
mod tree;

pub(crate) use term::Want;

use flowgraph::Value;
use std::collections::BTreeSet;
use term::{Level, Type};
use translator::Translator;

/// The error says why something cannot be translated.
pub(crate) type Outcome<T> = Result<T, String>;

/// What an expression can read besides itself, each as a jq path.
pub(crate) trait Place {
    fn item(&mut self) -> String;
    fn items(&mut self) -> String;
    /// The item of that node which the current one descends from.
    fn node_item(&mut self, node: &str) -> Outcome<String>;
    /// The items of one output; by default of that which leads here.
    fn node_items(&mut self, node: &str, output: Option<usize>) -> Outcome<String>;
    /// Whether every way here leads through that node, so that its items are there to be read.
    fn always_follows(&self, node: &str) -> bool;
    /// A test of whether that node has run, if it may not have and that can be told.
    fn has_run(&mut self, node: &str) -> Option<String>;
    /// Of the current node if none is named.
    fn parameters(&self, node: Option<&str>) -> Outcome<Value>;
    /// A member of the `context` of a Split In Batches node.
    fn batch_state(&mut self, node: &str, key: &str) -> Outcome<String>;
    fn run_index(&mut self) -> String;
    fn flow_name(&self) -> Value;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Translation {
    pub(crate) code: String,
    /// Whether it can raise an error where n8n gives undefined.
    pub(crate) throws: bool,
    /// Whether its value can be or hold `undefined`, which only [`Want::Exact`] keeps.
    pub(crate) impure: bool,
    /// If it is only a path, that path with a `?` on each step that can throw.
    pub(crate) optional_path: Option<String>,
    /// Whether it gives a date, as a text in ISO 8601.
    pub(crate) is_date: bool,
    /// Whether that is JavaScript's own `Date`, which n8n prints otherwise.
    pub(crate) is_native_date: bool,
    /// How its result can differ from n8n's.
    pub(crate) differences: BTreeSet<&'static str>,
}

pub(crate) fn translate(source: &str, want: Want, place: &mut dyn Place) -> Outcome<Translation> {
    let mut translator = Translator::new(place);
    let term = translator.term(&parse::parse(source)?, want)?;
    let is_native_date = term.of == Type::Date;
    let is_date = is_native_date || term.of == Type::Time;
    let term = term.value()?;
    if !crate::functions::compiles(&term.code) {
        return Err("it is too large for one jq program".into());
    }
    Ok(Translation {
        throws: translator.throws,
        impure: term.impure,
        optional_path: (term.level == Level::Path).then(|| term.optional_path()),
        code: term.code,
        is_date,
        is_native_date,
        differences: translator.differences,
    })
}

#[derive(Debug, PartialEq)]
pub(crate) enum Chunk<'a> {
    Text(String),
    Code(&'a str),
}

/// Splits what follows the `=` of a parameter. As in n8n, a part ends at the first `}}`.
pub(crate) fn chunks(mut source: &str) -> Vec<Chunk<'_>> {
    let (mut chunks, mut text) = (Vec::new(), String::new());
    while let Some((before, after)) = source.split_once("{{") {
        let slashes = before.len() - before.trim_end_matches('\\').len();
        text.push_str(before);
        if slashes % 2 == 1 {
            text.push_str("{{");
            source = after;
            continue;
        }
        let (code, rest) = after.split_once("}}").unwrap_or((after, ""));
        chunks.extend((!text.is_empty()).then(|| Chunk::Text(std::mem::take(&mut text))));
        chunks.push(Chunk::Code(code));
        source = rest;
    }
    text.push_str(source);
    chunks.extend((!text.is_empty()).then_some(Chunk::Text(text)));
    chunks
}
