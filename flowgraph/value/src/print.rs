//! JSON text, with numbers and escapes as jq writes them. The indented form, which is for files,
//! always reads back as the same value.

use super::{Array, Object, Value};
use std::fmt::{self, Formatter, Write};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(self, f.alternate().then_some(0), f)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Value::from(self.clone()), f)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Value::from(self.clone()), f)
    }
}

fn print(value: &Value, indent: Option<usize>, f: &mut Formatter<'_>) -> fmt::Result {
    match value {
        Value::Null => f.write_str("null"),
        Value::Bool(value) => write!(f, "{value}"),
        Value::Number(number) if indent.is_some() && number.prints_as_integer() => {
            write!(f, "{:e}", number.as_f64())
        }
        Value::Number(number) => write!(f, "{number}"),
        Value::String(text) => quote(text, f),
        Value::Array(array) => list(['[', ']'], array.iter().map(|v| (None, v)), indent, f),
        Value::Object(object) => {
            list(['{', '}'], object.iter().map(|(k, v)| (Some(k.as_str()), v)), indent, f)
        }
    }
}

fn list<'a>(
    [open, close]: [char; 2],
    entries: impl ExactSizeIterator<Item = (Option<&'a str>, &'a Value)>,
    indent: Option<usize>,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    let (inner, empty) = (indent.map(|width| width + 2), entries.len() == 0);
    f.write_char(open)?;
    for (index, (key, value)) in entries.enumerate() {
        if index > 0 {
            f.write_char(',')?;
        }
        new_line(inner, f)?;
        if let Some(key) = key {
            quote(key, f)?;
            f.write_str(if indent.is_some() { ": " } else { ":" })?;
        }
        print(value, inner, f)?;
    }
    new_line(indent.filter(|_| !empty), f)?;
    f.write_char(close)
}

fn new_line(indent: Option<usize>, f: &mut Formatter<'_>) -> fmt::Result {
    indent.map_or(Ok(()), |width| write!(f, "\n{:width$}", ""))
}

fn quote(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    let mut written = 0;
    for (at, byte) in text.bytes().enumerate() {
        if byte >= b' ' && !matches!(byte, b'"' | b'\\' | 0x7f) {
            continue;
        }
        f.write_str(&text[written..at])?;
        written = at + 1;
        match byte {
            b'"' => f.write_str("\\\"")?,
            b'\\' => f.write_str("\\\\")?,
            b'\n' => f.write_str("\\n")?,
            b'\r' => f.write_str("\\r")?,
            b'\t' => f.write_str("\\t")?,
            0x08 => f.write_str("\\b")?,
            0x0c => f.write_str("\\f")?,
            _ => write!(f, "\\u{byte:04x}")?,
        }
    }
    f.write_str(&text[written..])?;
    f.write_char('"')
}
