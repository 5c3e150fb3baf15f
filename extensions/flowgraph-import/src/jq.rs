//! Writing jq and bindings.

use flowgraph::{Object, Value};

/// Whether a text can be a bare key, or a node's id.
pub(crate) fn is_id(text: &str) -> bool {
    flowgraph::Node::is_valid_id(text)
}

/// A string literal.
pub(crate) fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// `.key` or `["some key"]`.
pub(crate) fn step(key: &str) -> String {
    if is_id(key) { format!(".{key}") } else { format!("[{}]", quote(key)) }
}

/// The steps of `a.b.0`.
pub(crate) fn dotted(path: &str) -> String {
    let one = |key: &str| key.parse::<u32>().map_or_else(|_| step(key), |at| format!("[{at}]"));
    path.split('.').filter(|key| !key.is_empty()).map(one).collect()
}

/// A key of an object that a program builds.
pub(crate) fn key(name: &str) -> String {
    if is_id(name) { name.into() } else { quote(name) }
}

pub(crate) fn program(code: impl std::fmt::Display) -> Value {
    format!("={code}").into()
}

/// The value with each string at any depth replaced.
pub(crate) fn map_strings(value: &Value, change: &mut dyn FnMut(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(text),
        Value::Array(all) => all.iter().map(|element| map_strings(element, change)).collect(),
        Value::Object(all) => all
            .iter()
            .map(|(key, value)| (key, map_strings(value, change)))
            .collect::<Object>()
            .into(),
        other => other.clone(),
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Text(String),
    Program(String),
}

/// A jq string with these parts.
pub(crate) fn interpolation(parts: &[Part]) -> String {
    let inside = parts.iter().map(|part| match part {
        Part::Text(text) => {
            let quoted = quote(text);
            quoted[1..quoted.len() - 1].to_owned()
        }
        Part::Program(code) => format!("\\({code})"),
    });
    format!("\"{}\"", inside.collect::<String>())
}

pub(crate) fn opens_json(parts: &[Part]) -> bool {
    matches!(parts.first(), Some(Part::Text(text)) if text.trim_start().starts_with(['{', '[']))
}

/// A `{{ }}` template, or a program where the text would be misread in one.
pub(crate) fn template(parts: &[Part]) -> Value {
    // In a request, the parts of a template of JSON would get quotes.
    let has_quote = parts.iter().any(|it| matches!(it, Part::Text(text) if text.contains('"')));
    if has_quote && opens_json(parts) && parts.len() > 1 {
        return program(interpolation(parts));
    }
    let written = parts.iter().enumerate().map(|(at, part)| match part {
        Part::Text(text) => {
            let misread = text.contains("{{") || at == 0 && text.starts_with('=');
            let joins = at + 1 < parts.len() && text.ends_with(['{', '\\']);
            (!misread && !joins).then(|| text.clone())
        }
        Part::Program(code) => Some(format!("{{{{ {code} }}}}")),
    });
    written.collect::<Option<String>>().map_or_else(|| program(interpolation(parts)), Value::from)
}

/// A program that fails, which no `on_error` of an imported node gets past.
pub(crate) fn failing(what: &str) -> String {
    const SHOWN: usize = 2000;
    format!("untranslated({})", quote(&what[..what.floor_char_boundary(SHOWN)]))
}
