//! The jq functions that give imported flows the results of JavaScript and of n8n's nodes.
//!
//! A flow gets those that it uses, in `settings.functions`, so it needs nothing of this crate to run.

use crate::jq::quote;
use flowgraph::{Jq, Limits, Value};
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
    let inner = value.elements().iter().chain(value.members().map(|(_, member)| member));
    inner.for_each(|inner| in_bindings(inner, words));
    let source = value.as_str().unwrap_or_default();
    if source.starts_with('=') {
        in_program(source, words);
    } else {
        let mut rest = source;
        while let Some((_, part)) = rest.split_once("{{ ") {
            rest = part.get(in_program(part, words)..).unwrap_or_default();
        }
    }
}

/// Adds the words that may be calls: no keys, variables or text of strings. Gives where the program
/// ends, which in a template is at its ` }}`.
fn in_program<'a>(source: &'a str, words: &mut HashSet<&'a str>) -> usize {
    let word = |bytes: &[u8]| {
        bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
    };
    // Open parentheses, with `"` for a string.
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(rest @ [first, ..]) = source.as_bytes().get(at..) {
        let mut length = 1;
        match (open.last(), first) {
            (Some(b'"'), b'\\') => {
                open.extend(rest.get(1).filter(|escaped| **escaped == b'('));
                length = 2;
            }
            (Some(b'"'), b'"') | (Some(b'('), b')') => _ = open.pop(),
            (Some(b'"'), _) => {}
            (None, b' ') if rest.starts_with(b" }}") => break,
            (_, b'"' | b'(') => open.push(*first),
            (_, b'.' | b'$' | b'@') => length += word(&rest[1..]),
            _ => {
                length = word(rest).max(1);
                let is_key = rest.get(length) == Some(&b':') && rest.get(length + 1) == Some(&b' ');
                words.extend(source.get(at..at + length).filter(|_| !is_key));
            }
        }
        at += length;
    }
    at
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
