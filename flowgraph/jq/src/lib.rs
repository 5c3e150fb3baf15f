//! jq programs: compiled once, and evaluated within bounds on steps, depth and size.
//!
//! ```
//! use flowgraph_jq::{Bounds, Name, Program};
//! use flowgraph_value::value;
//!
//! let program = Program::compile("item.price * inputs.count")?;
//! let lookup = |name: &Name| (*name == Name::Inputs).then(|| value!({"count": 3}));
//! let total = program.eval(&value!({"price": 5}), &lookup, &Bounds::default())?;
//! assert_eq!(total, 15);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The language is jq 1.8 with the [`Name`]s of a run. [`Program::infer`] tells the
//! [`Shape`](shape::Shape) of a result before any run.

mod bounds;
mod builtins;
mod error;
mod eval;
mod function;
pub mod infer;
mod input_use;
mod ir;
mod library;
mod meter;
mod ops;
mod regex;
mod semantics;
pub mod shape;
mod stop;
mod syntax;
mod words;
mod zones;

pub use bounds::Bounds;
pub use error::{EvalError, SyntaxError, SyntaxFault};
pub use function::{FunctionError, JqFunction};
pub use library::Library;
pub use meter::Tally;
pub use regex::Pattern;
pub use semantics::{Change, Semantics, rough_json};
pub use words::{bare_words, word_length};
pub use zones::{ZoneRules, Zones};

use flowgraph_value::{Text, Value};
use std::ops::Range;
use std::sync::Arc;

/// Gives the value of a name other than `item`. It is asked once for each name that is read.
/// `None` ends the program with [`EvalError::Unresolved`].
pub type Lookup<'a> = &'a dyn Fn(&Name) -> Option<Value>;

/// What the programs of one run depend on besides their data.
#[derive(Debug, Default)]
pub struct Environment {
    /// An earlier one only while the run's journal is replayed.
    pub semantics: Semantics,
    /// The time zones that they have read.
    pub zones: Zones,
    /// The work that they have done.
    pub tally: Tally,
}

/// What `<`, `<=`, `>` and `>=` give where one side is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NullOrder {
    /// False, as in SQL.
    #[default]
    False,
    /// An error, for a test whose false is a decision too.
    Fails,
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
    /// `args`
    Args,
    /// `result`
    Result,
    /// `nodes.x.item`
    NodeItem(Text),
    /// `nodes.x.items`
    NodeItems(Text),
}

impl Name {
    /// The id of the node that the name reads, if it reads one.
    #[inline]
    pub fn node(&self) -> Option<&Text> {
        match self {
            Self::NodeItem(id) | Self::NodeItems(id) => Some(id),
            _ => None,
        }
    }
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

/// A compiled jq program.
#[derive(Debug)]
pub struct Program {
    root: ir::Term,
    definitions: Vec<ir::Definition>,
    references: Vec<Reference>,
    library: Option<Arc<Library>>,
    /// The same source as it was read before [`Change::Jq18`], if that is another program.
    earlier: Option<Box<Program>>,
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
    #[inline]
    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    /// The program's one output, or null if it has none. `item` is also its input `.`.
    #[inline]
    pub fn eval(
        &self,
        item: &Value,
        lookup: Lookup<'_>,
        bounds: &Bounds,
    ) -> Result<Value, EvalError> {
        self.eval_in(None, NullOrder::False, item, lookup, bounds)
    }

    /// The same in a run, or with `None` outside one.
    #[inline]
    pub fn eval_in(
        &self,
        environment: Option<&Environment>,
        null_order: NullOrder,
        item: &Value,
        lookup: Lookup<'_>,
        bounds: &Bounds,
    ) -> Result<Value, EvalError> {
        let meter = meter::Meter::new(bounds, environment, null_order);
        let program = self.earlier.as_deref().filter(|_| !meter.has(Change::Jq18)).unwrap_or(self);
        eval::evaluate(program, meter, item, lookup).map_err(stop::Stop::into_error)
    }
}
