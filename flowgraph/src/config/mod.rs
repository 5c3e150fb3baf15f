//! Typed configs. One declaration gives a config's parser, which reports every fault and not only
//! the first, and its JSON Schema.

mod declare;
mod field;
mod path;

pub(crate) use declare::choice;
pub use declare::config;
pub use field::{Count, Map, Positive};
pub use path::{Path, Segment};

use crate::binding::{BoundFields, Expression};
use crate::expr::{Library, SyntaxError};
use crate::wording::with_article;
use crate::{Object, Text, Value};
use std::sync::Arc;

/// A type that a config field can have.
pub trait Field: Sized {
    /// Whether null is a value of this type. If not, a null field counts as absent.
    const TAKES_NULL: bool = false;

    /// Gives `None` only after telling the reader why.
    fn read(value: &Value, reader: &mut Reader) -> Option<Self>;

    /// The JSON Schema of the field.
    fn schema() -> Object;

    /// What an absent field means; `None` if it is required.
    fn absent() -> Option<Self> {
        None
    }
}

/// Something wrong at one place of a config.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Where it is.
    pub path: Path,
    /// What is wrong.
    pub problem: Problem,
}

/// What can be wrong with a part of a config.
#[derive(Clone, Debug)]
pub enum Problem {
    /// The key is not one of `known`.
    Unknown {
        /// The keys that can be there.
        known: &'static [&'static str],
    },
    /// The key is required.
    Missing,
    /// The object needs one of `keys`.
    MissingOne {
        /// The keys to choose from.
        keys: &'static [&'static str],
    },
    /// The value is not one of `choices`.
    Choice {
        /// The words that can be there.
        choices: &'static [&'static str],
    },
    /// The value is wrong; the text completes "`field` …".
    Invalid(String),
    /// A binding cannot give the type that its field needs; the text completes "`field` …".
    Mismatch(String),
    /// A binding does not compile.
    Syntax(SyntaxError),
}

/// Collects the faults and the expressions of what is being read.
#[derive(Default)]
pub struct Reader {
    path: Path,
    /// All that is wrong, in the order in which it was read.
    pub faults: Vec<Fault>,
    /// Every expression that compiles, also where a field beside it has a fault.
    pub expressions: Vec<Arc<Expression>>,
    /// The literals of bindings that start as a program would.
    pub lookalikes: Vec<Path>,
    /// The functions that bindings may call.
    pub library: Option<Arc<Library>>,
    /// The fields that take a binding. They are collected only if this is set.
    pub bound_fields: Option<BoundFields>,
}

impl Reader {
    /// The place that is being read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads what lies one step further in.
    pub fn within<R>(&mut self, step: impl Into<Segment>, read: impl FnOnce(&mut Self) -> R) -> R {
        self.path.0.push(step.into());
        let result = read(self);
        self.path.0.pop();
        result
    }

    /// Gives `None` if `read` panics, and stands where it stood before.
    pub(crate) fn catching<R>(&mut self, read: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let depth = self.path.0.len();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(self)));
        self.path.0.truncate(depth);
        result.ok()
    }

    /// Reports a problem at the place that is being read, and gives `None`.
    pub fn fault<T>(&mut self, problem: Problem) -> Option<T> {
        self.faults.push(Fault { path: self.path.clone(), problem });
        None
    }

    /// Reports [`Problem::Invalid`], and gives `None`.
    pub fn invalid<T>(&mut self, message: impl Into<String>) -> Option<T> {
        self.fault(Problem::Invalid(message.into()))
    }

    /// Reports that the member `key` of what is being read is wrong.
    pub fn reject(&mut self, key: &str, message: impl Into<String>) {
        self.within(key, |reader| reader.invalid::<()>(message));
    }

    /// Reports the member `key` as missing, unless `object` has it.
    pub fn require(&mut self, object: &Object, key: &str) {
        if object[key].is_null() {
            self.within(key, |reader| reader.fault::<()>(Problem::Missing));
        }
    }

    /// Reports that what is being read has none of `keys`.
    pub fn require_one(&mut self, keys: &'static [&'static str]) {
        self.fault::<()>(Problem::MissingOne { keys });
    }

    /// Rejects a binding in `key`, which chooses a privilege that run data must not choose.
    pub fn literal(&mut self, object: &Object, key: &str) {
        if object[key].as_str().is_some_and(|name| name.starts_with('=') || name.contains("{{")) {
            self.reject(key, "must be a literal name, not a binding; use a `switch` to choose");
        }
    }

    /// Reports a value of the wrong type, and gives `None`.
    pub fn expected<T>(&mut self, wanted: &str, found: &Value) -> Option<T> {
        self.invalid(format!("must be {wanted}, not {}", with_article(found.type_name())))
    }

    /// Reads one member of a declared config.
    pub fn member<T: Field>(
        &mut self,
        object: &Object,
        name: &'static str,
        default: Option<fn(&mut Self) -> Option<T>>,
    ) -> Option<T> {
        let key = || Segment::Key(Text::of_static(name));
        match object.get(name).filter(|value| T::TAKES_NULL || !value.is_null()) {
            Some(value) => self.within(key(), |reader| T::read(value, reader)),
            None => default
                .and_then(|default| self.within(key(), default))
                .or_else(T::absent)
                .or_else(|| self.within(key(), |reader| reader.fault(Problem::Missing))),
        }
    }

    /// Reports each key of `object` that is not in `known`.
    pub fn only(&mut self, object: &Object, known: &'static [&'static str]) {
        let unknown = |key: &&Text| !known.contains(&key.as_str());
        for key in object.keys().filter(unknown) {
            self.within(key, |reader| reader.fault::<()>(Problem::Unknown { known }));
        }
    }
}

/// The key that a Rust field stands for: `r#while` is `while`.
pub const fn key_of(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        _ => field,
    }
}

/// Joins the lines of a doc comment.
pub fn prose(lines: &[&str]) -> String {
    lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ")
}
