//! A piece of jq, with what is known of the JavaScript value that it stands for.

use super::Outcome;
use crate::jq::quote;
use flowgraph::Value;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Any,
    Boolean,
    Number,
    String,
    Array,
    Object,
    /// Luxon's `DateTime`, as `{ms, zone}`.
    Time,
    /// JavaScript's `Date`, likewise.
    Date,
    /// An n8n item. The code gives its `json`.
    Item,
    /// An array of those.
    Items,
    /// A part of a node's parameters.
    Parameters(Value),
    /// What has members but no value, such as `Math` or `$('X')`.
    Global(&'static str, String),
}

/// How tightly the code holds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Pipe,
    Operation,
    Atom,
    /// A name and keys.
    Path,
}

/// What the reader of a value can tell apart. The less, the plainer the jq.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Want {
    /// Null, undefined and an exception are all the same.
    Lax,
    /// The same, but undefined elements and members must stay so.
    Receiver,
    /// Undefined may become null.
    Loose,
    Exact,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub(super) code: String,
    pub(super) of: Type,
    pub(super) level: Level,
    /// Whether it may be or hold what JSON lacks: `undefined` or infinity.
    pub(super) impure: bool,
    /// For a path with steps, the code with a `?` on each that may meet a string or a number.
    pub(super) optional: Option<String>,
}

impl Term {
    pub(super) fn new(code: impl Into<String>, of: Type, level: Level) -> Self {
        Self { code: code.into(), of, level, impure: false, optional: None }
    }

    pub(super) fn atom(code: impl Into<String>, of: Type) -> Self {
        Self::new(code, of, Level::Atom)
    }

    pub(super) fn path(code: impl Into<String>, of: Type) -> Self {
        Self::new(code, of, Level::Path)
    }

    pub(super) fn global(name: &'static str, node: &str) -> Self {
        Self::atom("null", Type::Global(name, node.into()))
    }

    pub(super) fn literal(value: &Value) -> Self {
        let of = match value {
            Value::Null => Type::Any,
            Value::Bool(_) => Type::Boolean,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::Array(_) => Type::Array,
            Value::Object(_) => Type::Object,
        };
        let code = value.to_string();
        let level = if code.starts_with('-') { Level::Operation } else { Level::Atom };
        Self::new(code, of, level)
    }

    pub(super) fn impure_if(mut self, impure: bool) -> Self {
        self.impure |= impure;
        self
    }

    /// The code, in parentheses unless it holds together at this level.
    pub(super) fn at(&self, level: Level) -> String {
        if self.level >= level { self.code.clone() } else { format!("({})", self.code) }
    }

    pub(super) fn operand(&self) -> String {
        self.at(Level::Atom)
    }

    /// Pipes it into a filter. A scalar result is pure, but for a number.
    pub(super) fn pipe(self, filter: impl AsRef<str>, of: Type) -> Self {
        let impure =
            self.impure && !matches!(of, Type::Boolean | Type::String | Type::Time | Type::Date);
        let code = match self.code.as_str() {
            "." => filter.as_ref().to_owned(),
            code => format!("{code} | {}", filter.as_ref()),
        };
        Self { code, of, level: Level::Pipe, impure, optional: None }
    }

    /// The code of a path, so that it has no output where it would throw.
    pub(super) fn optional_path(&self) -> String {
        self.optional.as_ref().unwrap_or(&self.code).clone()
    }

    /// Appends `.key` or `[key]`.
    pub(super) fn step(self, step: &str, of: Type) -> Self {
        match self.code.as_str() {
            "." if step.starts_with('.') => Self::atom(step, of),
            _ if self.level == Level::Path => {
                let mark = if matches!(self.of, Type::Object | Type::Items) { "" } else { "?" };
                let optional = Some(self.optional_path() + step + mark);
                Self { optional, ..Self::path(self.code + step, of) }
            }
            _ if self.code.starts_with('.') && self.level == Level::Atom => {
                Self::new(self.code + step, of, self.level)
            }
            _ => self.pipe(format!(".{}", step.trim_start_matches('.')), of),
        }
    }

    /// As the JSON value that it is once it leaves the expression.
    pub(super) fn value(self) -> Outcome<Self> {
        Ok(match &self.of {
            Type::Time => self.pipe("iso", Type::String),
            Type::Date => self.pipe("utc_iso", Type::String),
            Type::Item => self.pipe("if_present({json: .})", Type::Any),
            Type::Items => self.pipe("map({json: .})", Type::Array),
            Type::Parameters(value) if value.to_string().contains("\"=") => {
                return Err("it reads a parameter that is an expression itself".into());
            }
            Type::Parameters(value) => Self::literal(value),
            Type::Global(name, _) => return Err(format!("`{name}` cannot be used as a value")),
            _ => self,
        })
    }

    /// `String(it)`. It must be exact.
    pub(super) fn string(self) -> Outcome<Self> {
        if self.of == Type::Date {
            return Err("the text of a `Date` depends on the machine; use `toISOString()`".into());
        }
        let value = self.value()?;
        Ok(match (&value.of, value.code.parse::<i32>()) {
            (Type::String, _) => value,
            (_, Ok(number)) => Self::atom(quote(&number.to_string()), Type::String),
            _ => value.pipe("string", Type::String),
        })
    }

    /// `Number(it)`. It must be exact.
    pub(super) fn number(self) -> Outcome<Self> {
        Ok(match self.of {
            Type::Number => self,
            Type::Time | Type::Date => self.step(".ms", Type::Number),
            _ => Self { impure: false, ..self.value()?.pipe("number", Type::Number) },
        })
    }
}
