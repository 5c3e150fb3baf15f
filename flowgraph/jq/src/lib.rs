//! jq programs: compiled once, evaluated under limits.

mod builtins;
mod eval;
mod infer;
mod ir;
mod library;
mod meter;
mod ops;
mod regex;
mod stop;
mod syntax;

pub use infer::Miss;
pub use library::{Functions, Library};

use crate::{Failure, Limits, Text, Value};
use std::ops::Range;
use std::sync::Arc;

/// What the names of a program stand for. A program asks only for what it reads.
pub trait Scope {
    /// `item`, and the program's input `.`.
    fn item(&self) -> &Value;
    /// The value of one of the other names. A failure ends the program; `try` does not catch it.
    fn lookup(&self, name: &Name) -> Result<Value, Failure>;
}

/// A name that the run gives a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// `item`
    Item,
    /// `items`
    Items,
    /// `index`
    Index,
    /// `inputs`
    Inputs,
    /// `trigger`
    Trigger,
    /// `pass`
    Pass,
    /// `run`
    Run,
    /// `now`
    Now,
    /// `nodes.x.item`
    NodeItem(Text),
    /// `nodes.x.items`
    NodeItems(Text),
}

/// One use of a name in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// What is read.
    pub name: Name,
    /// Bytes of the source: the name itself, or for a node its id, without dot or quotes.
    pub span: Range<usize>,
    /// The literal keys that follow at once, with their bytes: `a` and `b` in `inputs.a["b"][0].c`.
    pub keys: Vec<(Text, Range<usize>)>,
    /// Under `?` or `try`, or left of `//`.
    pub guarded: bool,
}

/// Why a program does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The kind of mistake.
    pub fault: SyntaxFault,
    /// The mistake in words.
    pub message: String,
    /// Bytes of the source.
    pub span: Range<usize>,
}

/// The kinds of [`SyntaxError`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyntaxFault {
    /// Not jq.
    Malformed,
    /// A function or variable that does not exist, and the nearest that does.
    Undefined {
        /// As written.
        name: Text,
        /// A known name that is spelled almost the same.
        nearest: Option<Text>,
    },
    /// `nodes` without a literal id.
    DynamicReference,
    /// `nodes.x.key`, where `key` is neither `item` nor `items`. The span is that of the key.
    NodeMember {
        /// The node's id.
        node: Text,
        /// The key that follows it.
        key: Text,
    },
    /// Too long or too deeply nested.
    TooLarge,
}

/// A compiled jq program.
#[derive(Debug)]
pub struct Program {
    root: ir::Term,
    definitions: Vec<ir::Definition>,
    references: Vec<Reference>,
    library: Option<Arc<Library>>,
}

impl Program {
    /// Parses a program and resolves its names.
    pub fn compile(source: &str) -> Result<Self, SyntaxError> {
        Self::compile_with(source, None)
    }

    /// The same for a program that may call the functions of a flow.
    pub fn compile_with(source: &str, library: Option<&Arc<Library>>) -> Result<Self, SyntaxError> {
        syntax::compile(source, library)
    }

    /// Every use of a name, in source order.
    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    /// The program's one output, or null if it has none.
    pub fn eval(&self, scope: &dyn Scope, limits: &Limits) -> Result<Value, Failure> {
        eval::evaluate(self, scope, limits).map_err(stop::Stop::into_failure)
    }
}
