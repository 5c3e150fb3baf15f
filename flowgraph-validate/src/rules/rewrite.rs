//! Guessing what a string that is no valid binding was meant to be.

use crate::findings::spliced;
use crate::model::{Model, NodeModel};
use flowgraph::Value;
use flowgraph::node::{
    Piece, Shape, Syntax, SyntaxError, SyntaxFault, nearest, split, syntax_errors,
};

/// A program reports only its first undefined name, and may have several.
const NAMES: usize = 8;

/// What a program may start with, followed by a space.
const JQ_WORDS: [&str; 13] = [
    "if", "try", "reduce", "foreach", "label", "def", "item", "items", "index", "pass", "now",
    "trigger", "inputs",
];

/// The help for a faulty program that starts as a sentence does.
pub(super) fn prose_help(source: &str) -> Option<&'static str> {
    let mut words = source.strip_prefix('=')?.split_whitespace();
    let first = words.next()?.trim_end_matches([',', ':', '!', '?', '.']);
    let goes_on = words.next().is_some_and(|word| {
        word.starts_with(char::is_alphabetic) && !matches!(word, "and" | "or" | "as")
    });
    let prose =
        first.chars().all(char::is_alphabetic) && !JQ_WORDS.contains(&first) && !first.is_empty();
    (prose && (goes_on || first.starts_with(char::is_uppercase)))
        .then_some("`=` starts a jq program; text goes without it, with values in `{{ }}`")
}

/// The program of a template that is one part and nothing else.
fn sole_part(template: &str) -> Option<&str> {
    let Ok(Syntax::Template(pieces)) = split(template) else { return None };
    if let [Piece::Program(part)] = &pieces[..] {
        Some(template[part.clone()].trim())
    } else {
        None
    }
}

/// What a string was meant to be where another type is needed: a program, or a number or boolean.
pub(super) fn retyped(text: &str, model: &Model) -> Option<Value> {
    if let Some(scalar) =
        text.parse::<Value>().ok().filter(|v| v.as_bool().is_some() || v.as_number().is_some())
    {
        return Some(scalar);
    }
    // A second `=` would make the program a literal.
    if text.starts_with('=') {
        return None;
    }
    let program = format!("={}", sole_part(text.trim()).unwrap_or(text));
    syntax_errors(&program, model.library.as_ref()).is_empty().then(|| program.into())
}

/// The binding without its syntax errors and a word on why, if the mend is clear.
pub(super) fn mended(
    source: &str,
    model: &Model,
    node: &NodeModel,
    item: &Shape,
) -> Option<(String, String)> {
    let (mut text, mut help) = (source.to_owned(), None);
    for _ in 0..NAMES {
        let Some(error) = syntax_errors(&text, model.library.as_ref()).into_iter().next() else {
            return help.map(|help| (text, help));
        };
        let (better, why) =
            unmixed(&text).or_else(|| requalified(&text, &error, model, node, item))?;
        text = better;
        help.get_or_insert(why);
    }
    None
}

/// `=` in front of a template or of prose.
fn unmixed(source: &str) -> Option<(String, String)> {
    let rest = source.strip_prefix('=')?.trim_start();
    if let Some(program) = sole_part(rest.trim_end()) {
        return Some((format!("={program}"), "write either `=` or `{{ }}`, not both".into()));
    }
    let is_word = |word: &&str| {
        word.trim_end_matches([',', ':', '!', '?', '.'])
            .chars()
            .all(|c| c.is_alphabetic() || c == '\'')
    };
    let words: Vec<_> = rest.split_whitespace().collect();
    let prose =
        words.len() > 1 && words.iter().take(3).all(is_word) && !JQ_WORDS.contains(&words[0]);
    let reads =
        ["item.", "nodes.", "inputs.", "trigger.", " ."].iter().any(|name| rest.contains(name));
    (rest.contains("{{") || prose && !reads)
        .then(|| (rest.into(), "`=` starts a jq program; text goes without it".into()))
}

/// A name that lacks `nodes.`, `inputs.` or `item.`, has a `$` too many, or is misspelt.
fn requalified(
    source: &str,
    error: &SyntaxError,
    model: &Model,
    node: &NodeModel,
    item: &Shape,
) -> Option<(String, String)> {
    let rest = source.get(error.span.end..)?;
    let name = match &error.fault {
        SyntaxFault::NodeMember { key, .. } => match nearest(key, ["item", "items"]) {
            Some(member) => member.into(),
            None if matches!(key.as_str(), "json" | "output") => "item".into(),
            None => format!("item.{key}"),
        },
        SyntaxFault::Undefined { name, nearest: near } => match name.trim_start_matches('$') {
            "json" => "item".into(),
            "node" => "nodes".into(),
            bare @ ("item" | "items" | "index" | "inputs" | "nodes" | "trigger")
                if **name != *bare =>
            {
                bare.into()
            }
            id if model.find(id).is_some_and(|found| found != node.index) => {
                format!("nodes.{id}{}", if rest.starts_with('.') { "" } else { ".item" })
            }
            input if model.document["inputs"].get(input).is_some() => format!("inputs.{input}"),
            key if item.record().is_some_and(|record| record.fields.contains_key(key)) => {
                format!("item.{key}")
            }
            _ => near.as_ref()?.to_string(),
        },
        _ => return None,
    };
    let help =
        match name.starts_with("nodes.") && rest.starts_with('.') && !rest.starts_with(".item") {
            true => format!("did you mean `{name}.item`?"),
            false => format!("did you mean `{name}`?"),
        };
    Some((spliced(source, error.span.clone(), &name)?, help))
}
