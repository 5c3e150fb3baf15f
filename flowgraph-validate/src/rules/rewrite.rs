//! Guessing what a string that is no valid binding was meant to be.

use crate::findings::spliced;
use crate::habits::{
    Habit, Scope, has_key, json_with_parts, leading_word, lists, parts, placeholders,
    translate_binding,
};
use crate::model::Model;
use flowgraph::Value;
use flowgraph::node::{Name, SyntaxError, SyntaxFault, is_clear_typo, nearest, syntax_errors};

/// A program reports only its first undefined name, and may have several.
const NAMES: usize = 8;

/// What a program may start with, followed by a space.
const JQ_WORDS: &str = "if try reduce foreach label def item items index pass now trigger inputs";

/// The fields that hold text for a person or a model.
const PROSE_FIELDS: &str = "prompt system message";

pub(super) struct Mended {
    /// `None` if the mend is not clear enough to be a fix.
    pub(super) text: Option<String>,
    pub(super) help: String,
    /// Those of other languages in the source.
    pub(super) habits: Vec<Habit>,
}

impl Mended {
    fn new(text: Option<String>, help: impl Into<String>) -> Self {
        Self { text, help: help.into(), habits: Vec::new() }
    }
}

/// The help for a faulty program that starts as a sentence does, or is of another language.
pub(super) fn help_without_mend(source: &str) -> Option<&'static str> {
    let has = |signs: &[&str]| signs.iter().any(|sign| source.contains(sign));
    if has(&["{{#", "{{/", "{{ #"]) {
        return Some(
            "a template has no blocks; a part is jq, as in `{{ if a then b else c end }}`",
        );
    } else if has(&["===", "!==", "&&", "||", "=>", "()", "Math.", "JSON."]) {
        return Some("a binding is jq; JavaScript goes in a `code` node");
    }
    let mut words = source.strip_prefix('=')?.split_whitespace();
    let first = words.next()?.trim_end_matches([',', ':', '!', '?', '.']);
    let goes_on = words.next().is_some_and(|word| {
        word.starts_with(char::is_alphabetic) && !matches!(word, "and" | "or" | "as")
    });
    let prose =
        first.chars().all(char::is_alphabetic) && !lists(JQ_WORDS, first) && !first.is_empty();
    (prose && (goes_on || first.starts_with(char::is_uppercase)))
        .then_some("`=` starts a jq program; text goes without it, with values in `{{ }}`")
}

/// The program of a template that is one part and nothing else.
fn sole_part(template: &str) -> Option<&str> {
    let [part] = &parts(template)[..] else { return None };
    (template.starts_with("{{") && *part == (2..template.len() - 2))
        .then(|| template[part.clone()].trim())
}

/// What a string was meant to be where another type is needed: JSON, or a program.
pub(super) fn retyped(text: &str, model: &Model) -> Option<Value> {
    retyped_in(text, &Scope::of_flow(model))
}

pub(super) fn retyped_in(text: &str, scope: &Scope<'_>) -> Option<Value> {
    // A second `=` would make the program a literal.
    if text.starts_with('=') {
        return None;
    }
    let text = text.trim();
    if let Some(json) = json_with_parts(text).filter(|it| !it.is_null() && it.as_str().is_none()) {
        return Some(json);
    }
    let program = match &placeholders::find(text, scope)[..] {
        [only] if only.span == (0..text.len()) => format!("={}", only.jq.as_ref()?),
        _ => format!("={}", sole_part(text).unwrap_or(text)),
    };
    let program = translate_binding(&program, scope).map_or(program, |it| it.text);
    let program = match syntax_errors(&program, scope.model.library.as_ref())[..] {
        [] => program,
        _ => mended(&program, scope)?.text?,
    };
    let found = placeholders::find(&program, scope);
    let program =
        if found.is_empty() { program } else { placeholders::replaced(&program, &found)? };
    // Plain words such as `all` and `#general` compile too, and so does an empty text.
    let jq = program.strip_prefix('=')?;
    let is_meant = !scope.compile(jq)?.references().is_empty()
        || jq.starts_with(['.', '[', '{'])
        || text.starts_with("{{")
        || lists("true false", jq);
    is_meant.then(|| program.into())
}

/// The binding without its syntax errors, and a word on why.
pub(super) fn mended(source: &str, scope: &Scope<'_>) -> Option<Mended> {
    let first_error =
        |text: &str| syntax_errors(text, scope.model.library.as_ref()).into_iter().next();
    let step = |text: &str, error: &SyntaxError| {
        unmixed(text, scope)
            .or_else(|| translated(text, scope))
            .or_else(|| requalified(text, error, scope))
    };
    let mut mended = step(source, &first_error(source)?)?;
    for _ in 0..NAMES {
        let Some(text) = mended.text.take() else { break };
        let Some(error) = first_error(&text) else {
            return Some(Mended { text: Some(text), ..mended });
        };
        match step(&text, &error) {
            Some(next) => mended.text = next.text,
            // A sentence can be read as a program of undefined names.
            None if help_without_mend(source).is_some() && mended.habits.len() < 2 => return None,
            None => break,
        }
    }
    Some(Mended { text: None, ..mended })
}

fn translated(source: &str, scope: &Scope<'_>) -> Option<Mended> {
    let translation = translate_binding(source, scope)?;
    Some(Mended {
        help: translation.help(),
        text: Some(translation.text),
        habits: translation.habits,
    })
}

/// `=` in front of a template or of prose, and the three braces of Handlebars.
fn unmixed(source: &str, scope: &Scope<'_>) -> Option<Mended> {
    let Some(rest) = source.strip_prefix('=').map(str::trim_start) else {
        let text = source.replace("{{{", "{{").replace("}}}", "}}");
        let are_paired = source.matches("{{{").count() == source.matches("}}}").count();
        return (text != source && are_paired)
            .then(|| Mended::new(Some(text), "a part has two braces"));
    };
    if let Some(program) = sole_part(rest.trim_end()) {
        return Some(Mended::new(
            Some(format!("={program}")),
            "write either `=` or `{{ }}`, not both",
        ));
    }
    let (mut outside, mut copied) = (String::new(), 0);
    let parts = parts(rest);
    for part in &parts {
        outside.extend([&rest[copied..part.start - 2], "_"]);
        copied = part.end + 2;
    }
    outside.push_str(&rest[copied..]);
    let has = |signs: &[&str]| signs.iter().any(|sign| outside.contains(sign));
    let reads = has(&["item.", "nodes.", "inputs.", "trigger.", " ."]);
    let is_text = if parts.is_empty() {
        let is_word = |word: &str| {
            let letters = word.trim_end_matches([',', ':', '!', '?', '.']);
            letters.chars().all(|letter| letter.is_alphabetic() || letter == '\'')
        };
        let words: Vec<_> = rest.split_whitespace().collect();
        let is_prose = words.len() > 1 && words.iter().take(3).all(|word| is_word(word));
        let is_meant = rest.starts_with(char::is_uppercase) || lists(PROSE_FIELDS, scope.key);
        is_prose && is_meant && !lists(JQ_WORDS, words[0])
    } else {
        let computes =
            has(&["_ > ", "_ < ", "_ >=", "_ <=", "_ ==", "_ !=", "_ * ", "_ + ", "&&", "||"]);
        let is_sentence = rest.starts_with(char::is_uppercase);
        is_sentence || !computes && !rest.starts_with(['"', '\''])
    };
    (is_text && !reads)
        .then(|| Mended::new(Some(rest.into()), "`=` starts a jq program; text goes without it"))
}

/// A name that lacks `nodes.`, `inputs.` or `item.`, or is misspelt.
fn requalified(source: &str, error: &SyntaxError, scope: &Scope<'_>) -> Option<Mended> {
    let (before, rest) = (source.get(..error.span.start)?, source.get(error.span.end..)?);
    let next = rest.strip_prefix('.').map(leading_word);
    let (name, is_clear) = match &error.fault {
        SyntaxFault::NodeMember { node, key } => {
            let item = scope.named(&Name::NodeItem(node.clone()));
            let is_wrapper = lists("json output outputs result data", key);
            let has_only_text =
                item.record().is_some_and(|it| it.fields.len() == 1 && has_key(&item, "text"));
            match nearest(key, ["item", "items"]) {
                _ if has_key(&item, key) => (format!("item.{key}"), true),
                Some(member) => (member.into(), true),
                None if is_wrapper && has_only_text && next.is_none() => ("item.text".into(), true),
                None if is_wrapper => {
                    ("item".into(), lists("json output", key) || item.record().is_some())
                }
                None => (format!("item.{key}"), key.as_str() != "length"),
            }
        }
        SyntaxFault::Undefined { name, nearest: near } => match name.trim_start_matches('$') {
            "json" if name.starts_with('$') => ("item".into(), true),
            "node" | "steps" if next.is_some_and(|id| scope.has_node(id)) => {
                ("nodes".into(), !before.trim_end().ends_with("${{"))
            }
            word if scope.item_has(word) || scope.has_input(word) || !scope.has_node(word) => {
                let is_call = rest.starts_with('(');
                match scope.qualified(word, next).filter(|_| !is_call) {
                    Some(qualified) => (qualified, true),
                    None if scope.item_has(word) && !is_call => (format!("item.{word}"), false),
                    None => {
                        let near = near.as_ref()?;
                        // `cost` is no slip for `cos`, unless it stands where a filter does.
                        let is_filter = is_call || before.trim_end().ends_with('|');
                        let is_name = lists(JQ_WORDS, near) || lists("nodes true false null", near);
                        let is_slip =
                            is_clear_typo(word, near.trim_start_matches('$')) || word.len() > 6;
                        let is_placed = is_filter || is_name || near.starts_with('$');
                        (near.to_string(), is_slip && is_placed || word == "node")
                    }
                }
            }
            id => (format!("nodes.{id}{}", if next.is_some() { "" } else { ".item" }), true),
        },
        _ => return None,
    };
    let lacks_member =
        name.starts_with("nodes.") && next.is_some_and(|key| !key.starts_with("item"));
    let help = format!("did you mean `{name}{}`?", if lacks_member { ".item" } else { "" });
    Some(Mended::new(spliced(source, error.span.clone(), &name).filter(|_| is_clear), help))
}
