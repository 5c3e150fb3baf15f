//! A compiled program: a tree of terms with every name resolved.
//!
//! Variables, filter parameters and labels live on one stack of bindings. A term names one by its
//! distance from the top.

use super::Name;
use super::builtins::Builtin;
use super::function::Native;
use super::regex::Regex;
use flowgraph_value::{Text, Value};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// No tree is taller, so a walk may recurse.
pub(crate) const MAX_HEIGHT: u16 = 256;

#[derive(Debug)]
pub(crate) struct Term {
    pub(crate) kind: Kind,
    pub(crate) outputs: Outputs,
    pub(crate) height: u16,
    /// The bytes of a literal, a name or a variable, or of the name of a builtin. Empty for others.
    pub(crate) bytes: Range<u32>,
}

/// How many outputs a term has if it does not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outputs {
    One,
    AtMostOne,
    Many,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Identity,
    Literal(Value),
    Name(Name),
    Variable(usize),
    Parameter(usize),
    /// `target.key`. `span` is the key's bytes, and `optional` forgives only this step.
    Field {
        target: Box<Term>,
        key: Text,
        span: Range<usize>,
        optional: bool,
    },
    Index {
        target: Box<Term>,
        index: Box<Term>,
        optional: bool,
    },
    /// An absent bound is a literal null.
    Slice {
        target: Box<Term>,
        from: Box<Term>,
        to: Box<Term>,
        optional: bool,
    },
    Iterate {
        target: Box<Term>,
        optional: bool,
    },
    Array(Box<Term>),
    Object(Vec<Entry>),
    /// A string with interpolation. Each part goes in as `tostring` gives it.
    Concat(Vec<Term>),
    Negate(Box<Term>),
    Binary(Operator, Box<Term>, Box<Term>),
    And(Box<Term>, Box<Term>),
    Or(Box<Term>, Box<Term>),
    Alternative(Box<Term>, Box<Term>),
    Pipe(Box<Term>, Box<Term>),
    Comma(Vec<Term>),
    If {
        condition: Box<Term>,
        then: Box<Term>,
        otherwise: Box<Term>,
    },
    Try {
        body: Box<Term>,
        handler: Option<Box<Term>>,
    },
    /// `as`: each binding adds one variable, which the later ones see. The first is the source,
    /// and the others take it apart.
    Bind {
        bindings: Vec<Term>,
        body: Box<Term>,
    },
    /// `?//`: each pattern turns an output of `source` into the array that `body` has as its
    /// newest variable. An error moves on to the next pattern.
    Retry {
        source: Box<Term>,
        patterns: Vec<Term>,
        body: Box<Term>,
    },
    Fold(Box<Fold>),
    Label(Box<Term>),
    Break(usize),
    Assign(Assignment, Box<Term>, Box<Term>),
    /// A call of the program's own `def`, which sees all but the newest `hidden` bindings.
    Call {
        definition: usize,
        hidden: usize,
        arguments: Vec<Term>,
    },
    Builtin(Box<Call>),
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) key: Term,
    /// Absent in `{"\(key)"}`, which reads the input at that key.
    pub(crate) value: Option<Term>,
}

/// `foreach` if it has `extract`, or else `reduce`.
#[derive(Debug)]
pub(crate) struct Fold {
    /// As in [`Kind::Bind`]. `init` does not see them.
    pub(crate) bindings: Vec<Term>,
    pub(crate) init: Term,
    pub(crate) update: Term,
    pub(crate) extract: Option<Term>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) builtin: &'static Builtin,
    pub(crate) arguments: Vec<Term>,
    /// The pattern, once compiled, if the builtin takes one and it is a literal.
    pub(crate) regex: OnceLock<Arc<Regex>>,
    /// The host's function, if the builtin stands for one.
    pub(crate) native: Option<Box<Native>>,
}

#[derive(Debug)]
pub(crate) struct Definition {
    /// Each adds one binding for `body`.
    pub(crate) parameters: Vec<Passing>,
    pub(crate) body: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assignment {
    /// `=`
    Set,
    /// `|=`
    Update,
    /// `+=` and its like.
    Apply(Operator),
    /// `//=`
    Default,
}

impl Term {
    /// A call of a `def` comes out as `Many`, which the caller may know to narrow.
    pub(crate) fn new(kind: Kind) -> Self {
        let (mut height, mut widest) = (0, Outputs::One);
        kind.for_each_child(|child| {
            height = height.max(child.height);
            widest = widest.max(child.outputs);
        });
        Self { outputs: kind.outputs(widest), height: height.saturating_add(1), bytes: 0..0, kind }
    }

    /// Sets [`Self::bytes`]. A program is too short for them to overflow.
    pub(crate) fn at(self, bytes: Range<usize>) -> Self {
        Self { bytes: bytes.start as u32..bytes.end as u32, ..self }
    }

    pub(crate) fn literal(value: impl Into<Value>) -> Self {
        Self::new(Kind::Literal(value.into()))
    }

    pub(crate) fn as_literal(&self) -> Option<&Value> {
        if let Kind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    pub(crate) fn is_generator(&self) -> bool {
        self.outputs == Outputs::Many
    }
}

impl Entry {
    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> + Clone {
        std::iter::once(&self.key).chain(&self.value)
    }
}

impl Definition {
    /// Those of a call's arguments that are evaluated before the body.
    pub(crate) fn values<'a>(
        &'a self,
        arguments: &'a [Term],
    ) -> impl Iterator<Item = &'a Term> + Clone {
        let pairs = self.parameters.iter().zip(arguments);
        pairs.filter(|(passing, _)| **passing == Passing::Value).map(|(_, argument)| argument)
    }

    pub(crate) fn outputs(&self, arguments: &[Term]) -> Outputs {
        self.values(arguments).map(|term| term.outputs).fold(self.body.outputs, Outputs::max)
    }
}

impl Kind {
    pub(crate) fn for_each_child<'a>(&'a self, mut visit: impl FnMut(&'a Term)) {
        let mut all = |terms: &[&'a Term]| terms.iter().for_each(|term| visit(term));
        match self {
            Self::Identity | Self::Literal(_) | Self::Name(_) => {}
            Self::Variable(_) | Self::Parameter(_) | Self::Break(_) => {}
            Self::Field { target, .. } | Self::Iterate { target, .. } => visit(target),
            Self::Array(term) | Self::Negate(term) | Self::Label(term) => visit(term),
            Self::Index { target, index, .. } => all(&[target, index]),
            Self::Slice { target, from, to, .. } => all(&[target, from, to]),
            Self::Object(entries) => entries.iter().flat_map(Entry::terms).for_each(visit),
            Self::Concat(terms) | Self::Comma(terms) | Self::Call { arguments: terms, .. } => {
                terms.iter().for_each(visit);
            }
            Self::Binary(_, left, right)
            | Self::And(left, right)
            | Self::Or(left, right)
            | Self::Alternative(left, right)
            | Self::Pipe(left, right)
            | Self::Assign(_, left, right) => all(&[left, right]),
            Self::If { condition, then, otherwise } => all(&[condition, then, otherwise]),
            Self::Try { body, handler } => {
                [body].into_iter().chain(handler).for_each(|term| visit(term));
            }
            Self::Bind { bindings, body } => bindings.iter().chain([&**body]).for_each(visit),
            Self::Retry { source, patterns, body } => {
                [&**source].into_iter().chain(patterns).chain([&**body]).for_each(visit);
            }
            Self::Fold(fold) => {
                let Fold { bindings, init, update, extract } = &**fold;
                bindings.iter().chain([init, update]).chain(extract).for_each(visit);
            }
            Self::Builtin(call) => call.arguments.iter().for_each(visit),
        }
    }

    /// `widest` is the most outputs that any child has.
    fn outputs(&self, widest: Outputs) -> Outputs {
        use Outputs::{AtMostOne, Many, One};
        match self {
            Self::Array(_) | Self::Assign(Assignment::Update, ..) => One,
            Self::Assign(_, _, value) => value.outputs,
            Self::Field { optional: true, .. }
            | Self::Index { optional: true, .. }
            | Self::Slice { optional: true, .. }
            | Self::Try { handler: None, .. }
            | Self::Label(_) => widest.max(AtMostOne),
            Self::Alternative(left, right) if !left.is_generator() => right.outputs,
            Self::Fold(fold) if fold.extract.is_none() => fold.init.outputs,
            Self::Iterate { .. } | Self::Comma(_) | Self::Fold(_) | Self::Retry { .. } => Many,
            Self::Parameter(_) | Self::Call { .. } => Many,
            Self::Builtin(call) => call.builtin.outputs(&call.arguments, widest),
            _ => widest,
        }
    }
}
