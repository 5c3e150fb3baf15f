//! The jq functions that give imported flows the results of JavaScript and of n8n's nodes.
//!
//! A flow gets those that it uses, in `settings.functions`, so it needs nothing of this crate to run.

use crate::jq::quote;
use flowgraph::internal::{Library, Name, Piece, Program, Scope, Syntax, split};
use flowgraph::{Failure, Limits, Value};
use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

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

static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
    let mut library = Library::default();
    DEFINITIONS.iter().for_each(|definition| _ = library.define(definition));
    Arc::new(library)
});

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
    match split(source) {
        Ok(Syntax::Program) => in_program(source, words),
        Ok(Syntax::Template(pieces)) => pieces.into_iter().for_each(|piece| {
            if let Piece::Program(range) = piece {
                in_program(&source[range], words);
            }
        }),
        _ => {}
    }
}

/// The words that may be calls: no keys, variables or text of strings.
fn in_program<'a>(source: &'a str, words: &mut HashSet<&'a str>) {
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
}

pub(crate) fn compiles(program: &str) -> bool {
    Program::compile_with(program, Some(&LIBRARY)).is_ok()
}

/// The value of a program that reads nothing of a run; `None` if it does, or fails.
pub(crate) fn constant(program: &str) -> Option<Value> {
    struct Nothing(Value);
    impl Scope for Nothing {
        fn item(&self) -> &Value {
            &self.0
        }

        fn lookup(&self, _: &Name) -> Result<Value, Failure> {
            Ok(Value::Null)
        }
    }
    let program = Program::compile_with(program, Some(&LIBRARY)).ok()?;
    let limits = Limits::default().with_expression_steps(100_000);
    program.references().is_empty().then(|| program.eval(&Nothing(Value::Null), &limits).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_compiles_with_only_those_that_are_found_for_it() {
        for definition in DEFINITIONS.iter() {
            let name = definition[4..].split(['(', ':']).next().unwrap();
            let mut library = Library::default();
            for needed in needed([&Value::from(format!("={name}"))].into_iter(), "UTC") {
                assert_eq!(library.define(&needed), Ok(()), "{needed}");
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
            assert!(Program::compile(&call).is_err(), "{call}");
        }
    }
}
