//! jq programs: compiled once, evaluated under limits.

use crate::{Failure, Limits, Text, Value};
use std::ops::Range;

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
    Item,
    Items,
    Index,
    Inputs,
    Trigger,
    Pass,
    Run,
    Now,
    /// `nodes.x.item`
    NodeItem(Text),
    /// `nodes.x.items`
    NodeItems(Text),
}

/// One use of a name in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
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
    pub fault: SyntaxFault,
    pub message: String,
    /// Bytes of the source.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyntaxFault {
    Malformed,
    /// A function or variable that does not exist, and the nearest that does.
    Undefined {
        name: Text,
        nearest: Option<Text>,
    },
    /// `nodes` without a literal id.
    DynamicReference,
    /// `nodes.x.key`, where `key` is neither `item` nor `items`. The span is that of the key.
    NodeMember {
        node: Text,
        key: Text,
    },
    /// Too long or too deeply nested.
    TooLarge,
}

/// A compiled jq program.
#[derive(Debug)]
pub struct Program {}

impl Program {
    pub fn compile(_source: &str) -> Result<Self, SyntaxError> {
        Ok(Self {})
    }

    /// Every use of a name, in source order.
    pub fn references(&self) -> &[Reference] {
        &[]
    }

    /// The program's one output, or null if it has none.
    pub fn eval(&self, _scope: &dyn Scope, _limits: &Limits) -> Result<Value, Failure> {
        Ok(Value::Null)
    }
}
