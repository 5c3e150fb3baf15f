//! `${NAME}` in string values. It is replaced after parsing and only once, so a variable's value
//! can neither change the file's structure nor name another variable.

use super::ConfigError;
use std::collections::{BTreeMap, BTreeSet};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const DEEPEST: usize = 32;
/// For all strings together, once they are expanded.
const LARGEST: usize = 16 << 20;

enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// None if a `${` does not begin a reference.
fn pieces(mut rest: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text("${")]);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').filter(|(name, _)| is_name(name))?;
        pieces.extend([Piece::Text(before), Piece::Variable(name)]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Some(pieces)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
}

/// The values of all variables that a file uses.
pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Also checks the file's nesting and expanded size.
    pub(super) fn collect(
        text: &str,
        root: &DeTable<'_>,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let (mut values, mut missing, mut size) = (BTreeMap::new(), BTreeSet::new(), 0);
        let mut open: Vec<(&Spanned<DeValue<'_>>, usize)> = root.values().map(|v| (v, 1)).collect();
        while let Some((value, depth)) = open.pop() {
            let fault = |fault: String| ConfigError::at(text, value.span().start, fault);
            let written = match value.get_ref() {
                _ if depth > DEEPEST => {
                    return Err(fault(format!("values nest more than {DEEPEST} deep")));
                }
                DeValue::String(written) => written,
                other => {
                    let members = other.as_table().into_iter().flat_map(|table| table.values());
                    let elements = other.as_array().into_iter().flat_map(|array| array.iter());
                    open.extend(members.chain(elements).map(|inner| (inner, depth + 1)));
                    continue;
                }
            };
            let pieces = pieces(written).ok_or_else(|| {
                fault(
                    "`${` must begin a variable such as `${TOKEN}`; write `$${` for the text"
                        .into(),
                )
            })?;
            for piece in pieces {
                let Piece::Variable(name) = piece else { continue };
                let value: &mut String =
                    values.entry(name.into()).or_insert_with(|| lookup(name).unwrap_or_default());
                if value.is_empty() {
                    missing.insert(name);
                }
                size += value.len();
                if size > LARGEST {
                    return Err(fault(format!(
                        "the variables expand to more than {LARGEST} bytes"
                    )));
                }
            }
        }
        if missing.is_empty() {
            return Ok(Self(values));
        }
        Err(ConfigError::MissingVariables { names: missing.into_iter().map(Into::into).collect() })
    }

    pub(super) fn expand(&self, written: &str) -> String {
        let text = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Variable(name) => self.0.get(name).map_or("", String::as_str),
        };
        pieces(written).into_iter().flatten().map(text).collect()
    }

    /// The values of the variables in a string.
    pub(super) fn used_in<'a>(&'a self, written: &'a str) -> impl Iterator<Item = &'a str> {
        pieces(written).into_iter().flatten().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Variable(name) => self.0.get(name).map(String::as_str),
        })
    }
}
