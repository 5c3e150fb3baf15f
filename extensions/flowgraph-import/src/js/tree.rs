//! The part of JavaScript that can be translated.

use flowgraph::Value;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Js {
    Literal(Value),
    Name(String),
    Regex {
        pattern: String,
        flags: String,
    },
    /// The parts of a template literal.
    Template(Vec<Js>),
    Array(Vec<Js>),
    /// A [`Js::Spread`] has no key.
    Object(Vec<(Option<Js>, Js)>),
    Spread(Box<Js>),
    Member(Box<Js>, Box<Js>),
    Call(Box<Js>, Vec<Js>),
    New(String, Vec<Js>),
    /// `base?.rest`, where the rest of the chain starts at [`Js::Base`].
    Optional(Box<Js>, Box<Js>),
    Base,
    Unary(&'static str, Box<Js>),
    Binary(&'static str, Box<Js>, Box<Js>),
    If(Box<Js>, Box<Js>, Box<Js>),
    Function(Vec<String>, Box<Js>),
    Let(String, Box<Js>, Box<Js>),
}

impl Js {
    pub(super) fn undefined() -> Self {
        Self::Name("undefined".into())
    }

    pub(super) fn literal(&self) -> Option<&Value> {
        if let Self::Literal(value) = self { Some(value) } else { None }
    }

    pub(super) fn text(&self) -> Option<&str> {
        self.literal()?.as_str()
    }

    /// Whether it only reads members, and so is undefined wherever it would throw.
    pub(super) fn only_reads(&self) -> bool {
        match self {
            Self::Base => true,
            Self::Member(base, _) => base.only_reads(),
            Self::Optional(base, rest) => base.only_reads() && rest.only_reads(),
            _ => false,
        }
    }
}
