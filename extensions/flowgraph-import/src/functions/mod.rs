//! The jq functions that give imported flows the results of JavaScript and of n8n's nodes.
//!
//! A flow gets those that it uses, in `settings.functions`, so it needs nothing of this crate to run.

use crate::jq::quote;
use flowgraph::node::{Piece, Syntax, split};
use flowgraph::{Jq, Limits, Value};
use flowgraph_jq::bare_words;
use std::collections::HashSet;
use std::sync::LazyLock;

/// Each function may call those before it.
const FILES: [&str; 8] = [
    include_str!("values.jq"),
    include_str!("text.jq"),
    include_str!("lists.jq"),
    include_str!("dates.jq"),
    include_str!("fields.jq"),
    include_str!("conditions.jq"),
    include_str!("items.jq"),
    include_str!("merges.jq"),
];

static DEFINITIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut all = Vec::<String>::new();
    for line in FILES.iter().flat_map(|file| file.lines()) {
        match all.last_mut() {
            _ if line.starts_with("def ") => all.push(line.into()),
            Some(last) if line.starts_with(' ') => last.extend([" ", line.trim_start()]),
            _ => {}
        }
    }
    all
});

static JQ: LazyLock<Jq> = LazyLock::new(|| Jq::with_functions(&*DEFINITIONS).unwrap_or_default());

/// The definitions that the bindings of these configs need.
pub(crate) fn needed<'a>(configs: impl Iterator<Item = &'a Value>, zone: &str) -> Vec<String> {
    let mut wanted = HashSet::new();
    configs.for_each(|config| in_bindings(config, &mut wanted));
    let mut needed = Vec::new();
    for definition in DEFINITIONS.iter().rev() {
        let name = definition["def ".len()..].split(['(', ':']).next().unwrap_or_default();
        if wanted.contains(name) {
            in_program(&definition["def ".len() + name.len()..], &mut wanted);
            let own_zone = (name == "zone").then(|| format!("def zone: {};", quote(zone)));
            needed.push(own_zone.unwrap_or_else(|| definition.clone()));
        }
    }
    needed.reverse();
    needed
}

fn in_bindings<'a>(value: &'a Value, words: &mut HashSet<&'a str>) {
    for inner in value.elements().iter().chain(value.members().map(|(_, member)| member)) {
        in_bindings(inner, words);
    }
    let Some(source) = value.as_str() else { return };
    match split(source) {
        Ok(Syntax::Program) => in_program(source, words),
        Ok(Syntax::Template(pieces)) => {
            for piece in pieces {
                if let Piece::Program(span) = piece {
                    in_program(&source[span], words);
                }
            }
        }
        Ok(Syntax::Plain) | Err(_) => {}
    }
}

/// Adds the words that may be calls: no keys, variables or text of strings.
fn in_program<'a>(source: &'a str, words: &mut HashSet<&'a str>) {
    for span in bare_words(source) {
        let is_key = source[span.end..].starts_with(": ");
        if !is_key {
            words.insert(&source[span]);
        }
    }
}

pub(crate) fn compiles(program: &str) -> bool {
    JQ.check(program).is_ok()
}

/// The value of a program that reads nothing of a run, unless it fails.
pub(crate) fn constant(program: &str) -> Option<Value> {
    JQ.evaluate(program, &Value::Null, &Limits::default().with_expression_steps(100_000)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_compiles_with_only_those_that_are_found_for_it() {
        for definition in DEFINITIONS.iter() {
            let name = definition[4..].split(['(', ':']).next().unwrap();
            let needed = needed([&Value::from(format!("={name}"))].into_iter(), "UTC");
            assert_eq!(Jq::with_functions(needed).err(), None, "{name}");
        }
    }

    /// In jq, the parameter `$type` is also the function `type`.
    #[test]
    fn no_parameter_hides_a_function_that_is_called() {
        for (head, body) in DEFINITIONS.iter().filter_map(|definition| definition.split_once(':')) {
            let mut called = HashSet::new();
            in_program(body, &mut called);
            for parameter in head.split('$').skip(1).filter_map(|it| it.split([';', ')']).next()) {
                assert!(!called.contains(parameter), "{parameter} in {head}");
            }
        }
    }

    #[test]
    fn no_function_hides_a_builtin_or_a_name_of_the_run() {
        for definition in DEFINITIONS.iter() {
            let head = definition[4..].split(':').next().unwrap();
            let name = head.split('(').next().unwrap();
            let arguments = vec!["."; head.matches([';', '(']).count()].join("; ");
            let call = format!("{name}({arguments})").replace("()", "");
            assert!(Jq::default().check(&call).is_err(), "{call}");
        }
    }
}
