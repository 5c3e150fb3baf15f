//! Whether an expression would do with real values what it has done with made-up ones.

use super::tokens::{Token, programs, tokens, words};
use flowgraph::Value;
use flowgraph::node::{Expression, Name, Reference, Scope};

/// Names, and the functions that fail or succeed, and give a type, by the types that they are given.
const BY_TYPES: &str = "item items nodes trigger inputs index pass now result true false null \
    and or not any all IN length map add join split tostring tojson ascii_downcase ascii_upcase \
    ltrimstr rtrimstr trim startswith endswith contains has in keys sort sort_by group_by unique \
    unique_by reverse min max first last floor ceil round abs tofixed todate";

/// Functions that fail on a text which is not of their form.
const PARSERS: &str = "tonumber fromjson fromdate fromdateiso8601 strptime strftime strflocaltime \
    capture match base64d base32d error";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Whether a made-up text can make it fail where a real one would not.
pub(super) fn parses_text(expression: &Expression) -> bool {
    words(expression).any(|word| is_among(word, PARSERS))
}

/// Whether its outcome, and the types of its result, follow from the types of what it reads.
pub(super) fn goes_by_types(expression: &Expression, scope: &dyn Scope) -> bool {
    if expression.references().any(|(_, reference)| is_null(reference, scope)) {
        return false;
    }
    programs(expression).into_iter().all(|program| {
        tokens(program).is_some_and(|all| {
            (0..all.len()).all(|at| match all[at] {
                Token::Field(key) => has_field(expression, key, scope),
                _ => is_plain(&all, at),
            })
        })
    })
}

fn is_plain(all: &[Token<'_>], at: usize) -> bool {
    use Token::{Constant, Field, Symbol, Word};
    let follows_term = matches!(all[..at], [.., Field(_) | Word(_) | Symbol(")" | "]")]);
    match all[at..] {
        [Word(_), Symbol(":"), ..] => true,
        // The function, and not the name.
        [Word("index"), Symbol("("), ..] => false,
        [Word(word), ..] => is_among(word, BY_TYPES),
        [Symbol("["), Symbol("]"), ..] | [Symbol("["), Constant("0"), Symbol("]"), ..] => true,
        [Symbol("["), ..] => !follows_term,
        // A made-up divisor may be zero.
        [Symbol("/" | "%"), Constant(_), ..] => true,
        [Symbol("."), Constant(_), ..] => false,
        [Symbol(symbol), ..] => is_among(symbol, "( ) ] { } | , : ; . + - * //"),
        _ => true,
    }
}

fn value_of(name: &Name, scope: &dyn Scope) -> Value {
    match name {
        Name::Item => scope.item().clone(),
        name => scope.lookup(name).unwrap_or_default(),
    }
}

/// Whether the keys that follow a name lead to nothing. A key of a text or a list is a failure.
pub(super) fn is_null(reference: &Reference, scope: &dyn Scope) -> bool {
    let root = value_of(&reference.name, scope);
    let mut keys = reference.keys.iter();
    let found = keys.try_fold(&root, |value, (key, _)| match value {
        Value::Object(_) | Value::Null => Some(&value[key.as_str()]),
        _ => None,
    });
    found.is_some_and(Value::is_null)
}

/// Real data may have a key that the schema does not name.
fn has_field(expression: &Expression, key: &str, scope: &dyn Scope) -> bool {
    let references = || expression.references().map(|(_, reference)| reference);
    let spells = |reference: &Reference| {
        let of_node = |id: &flowgraph::Text| *id == key || matches!(key, "item" | "items");
        reference.keys.iter().any(|(own, _)| *own == key)
            || reference.name.node().is_some_and(of_node)
    };
    let mut names = references().map(|reference| &reference.name).chain([&Name::Item]);
    references().any(spells) || names.any(|name| has_key(&value_of(name, scope), key))
}

fn has_key(value: &Value, key: &str) -> bool {
    value.elements().first().is_some_and(|first| has_key(first, key))
        || value.members().any(|(own, it)| *own == key && !it.is_null() || has_key(it, key))
}
