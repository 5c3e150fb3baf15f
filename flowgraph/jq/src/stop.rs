//! The ways in which an evaluation ends early.

use crate::{EvalError, Name};
use flowgraph_value::{Object, Value};

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

pub(crate) enum Stop {
    /// What `try` catches.
    Error(Box<Error>),
    /// What nothing catches: a limit, or a name with no value.
    Fatal(Box<EvalError>),
    /// On its way to the `label` with this number.
    Break(u64),
    /// A consumer has seen enough. It knows by a flag of its own that it was the one.
    Enough,
}

pub(crate) enum Error {
    Thrown(Value),
    Fault(&'static str, Vec<Value>),
}

/// An error whose message is written only if someone reads it. Each mark takes the next value:
///
/// | mark | for `catch` | for an [`EvalError`], which must not quote data |
/// |---|---|---|
/// | `%d` | type and short JSON | type |
/// | `%t` | type | type |
/// | `%j` | short JSON | type |
/// | `%s` | the string | `...` |
/// | `%k` | the string | its start |
pub(crate) fn fault(template: &'static str, values: &[&Value]) -> Stop {
    Stop::Error(Box::new(Error::Fault(template, values.iter().copied().cloned().collect())))
}

pub(crate) fn throw(value: Value) -> Stop {
    Stop::Error(Box::new(Error::Thrown(value)))
}

#[cold]
pub(crate) fn limit(message: String) -> Stop {
    Stop::Fatal(Box::new(EvalError::Limit(message)))
}

#[cold]
pub(crate) fn unresolved(name: &Name) -> Stop {
    Stop::Fatal(Box::new(EvalError::Unresolved(name.clone())))
}

impl Error {
    /// What `catch` receives.
    pub(crate) fn into_value(self) -> Value {
        match self {
            Self::Thrown(value) => value,
            Self::Fault(template, values) => render(template, &values, true).into(),
        }
    }
}

impl Stop {
    pub(crate) fn into_error(self) -> EvalError {
        let raised =
            |message: &str, details| EvalError::Raised { message: message.into(), details };
        match self {
            Self::Fatal(error) => *error,
            Self::Break(_) | Self::Enough => raised("`break` is outside its label", Value::Null),
            Self::Error(error) => match *error {
                Error::Fault(template, values) => {
                    raised(&render(template, &values, false), Value::Null)
                }
                Error::Thrown(Value::String(text)) => raised(&text, Value::Null),
                Error::Thrown(value) => {
                    let unnamed = format!("the program raised an error ({})", value.type_name());
                    raised(value["message"].as_str().unwrap_or(&unnamed), value.clone())
                }
            },
        }
    }
}

fn render(template: &str, values: &[Value], quote_data: bool) -> String {
    let mut pieces = template.split('%');
    let mut message = String::from(pieces.next().unwrap_or_default());
    for (piece, value) in pieces.zip(values) {
        let (mark, rest) = piece.split_at_checked(1).unwrap_or_default();
        let text = value.as_str().unwrap_or_default();
        match (mark, quote_data) {
            ("d", true) => message += &format!("{} ({})", value.type_name(), preview(value, 14)),
            ("j", true) => message += &preview(value, 29),
            ("s" | "k", true) => message += text,
            ("s", false) => message += "...",
            ("k", false) => message += start(text, 80),
            _ => message += value.type_name(),
        }
        message += rest;
    }
    message
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn preview(value: &Value, width: usize) -> String {
    let json = clip(value, &mut { width }).to_string();
    if json.len() <= width { json } else { format!("{}...", start(&json, width - 3)) }
}

/// A small value whose JSON begins as that of `value` does. Printing all of it would be unmetered.
fn clip(value: &Value, room: &mut usize) -> Value {
    const TEXT: usize = 40;
    *room = room.saturating_sub(1);
    match value {
        Value::String(text) => start(text, TEXT).into(),
        Value::Array(array) => {
            array.iter().map_while(|element| (*room > 0).then(|| clip(element, room))).collect()
        }
        Value::Object(object) => {
            let members = object.iter().map_while(|(key, member)| {
                (*room > 0).then(|| (start(key, TEXT), clip(member, room)))
            });
            members.collect::<Object>().into()
        }
        scalar => scalar.clone(),
    }
}
