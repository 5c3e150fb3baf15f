//! A program that mixes jq with other languages.

use std::ops::Range;

/// How tightly an expression holds together, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Pipe,
    Comma,
    /// `a ? b : c`, and Python's `b if a else c`.
    Choice,
    Alternative,
    Assignment,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

impl Level {
    /// What the right operand of an operator of this level must be.
    pub(super) fn on_the_right(self) -> Self {
        match self {
            Self::Assignment => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Prefix,
            groups_to_the_right => groups_to_the_right,
        }
    }
}

pub(super) struct Node<'s> {
    pub(super) span: Range<usize>,
    pub(super) kind: Kind<'s>,
}

pub(super) enum Kind<'s> {
    /// Syntax of jq that stays as it is, with the expressions inside it.
    Jq(Level, Vec<(Place, Node<'s>)>),
    /// An `if` that lacks its `end`.
    Unclosed(Box<Node<'s>>),
    /// `.`, whose span is empty in `.key`.
    Dot,
    Number,
    /// A word, also with `$` or `@`.
    Name(&'s str),
    /// n8n's `$("name")` or `$node["name"]`.
    NodeNamed(&'s str),
    /// A string, with the general form of its quotes or escapes if jq lacks them.
    Text(Vec<Piece<'s>>, Option<&'static str>),
    Regex {
        pattern: &'s str,
        flags: &'s str,
    },
    /// In parentheses, or in `{{ }}`.
    Group(Box<Node<'s>>),
    Array(Vec<Node<'s>>),
    Object(Vec<Node<'s>>),
    /// Python's `[body for name in source if test]`.
    Comprehension(Box<Comprehension<'s>>),
    Member {
        target: Box<Node<'s>>,
        key: &'s str,
    },
    Call {
        callee: Box<Node<'s>>,
        arguments: Vec<Node<'s>>,
    },
    Lambda {
        parameters: Vec<&'s str>,
        body: Box<Node<'s>>,
    },
    Prefix {
        operator: &'static str,
        operand: Box<Node<'s>>,
    },
    Binary(Box<Binary<'s>>),
    /// The test, the two results, and the bytes of the `?` or `if`.
    Choice(Box<[Node<'s>; 3]>, Range<usize>),
}

/// Where an expression stands in syntax of jq.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Before `[`, `?` or `as`, or after `try`.
    Operand,
    /// Between commas.
    Listed,
    /// Between brackets or keywords.
    Enclosed,
    /// The test of an `if`.
    Test,
    /// Between brackets, where `.` is something else than outside them.
    Elsewhere,
}

pub(super) enum Piece<'s> {
    /// As it stands between the quotes of jq.
    Escaped(String),
    Hole(Node<'s>),
}

pub(super) struct Binary<'s> {
    pub(super) left: Node<'s>,
    pub(super) operator: &'static str,
    pub(super) operator_span: Range<usize>,
    pub(super) level: Level,
    pub(super) right: Node<'s>,
}

pub(super) struct Comprehension<'s> {
    pub(super) body: Node<'s>,
    pub(super) name: &'s str,
    pub(super) source: Node<'s>,
    pub(super) test: Option<Node<'s>>,
}

impl<'s> Node<'s> {
    pub(super) fn as_binary(&self) -> Option<&Binary<'s>> {
        if let Kind::Binary(binary) = &self.kind { Some(binary) } else { None }
    }

    /// The text of a string without holes, escaped as in jq.
    pub(super) fn as_text(&self) -> Option<&str> {
        let Kind::Text(pieces, _) = &self.kind else { return None };
        if let [Piece::Escaped(text)] = &pieces[..] { Some(text) } else { None }
    }
}
