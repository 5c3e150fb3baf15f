//! What inference finds in a program. The validator puts it into words.

use crate::Name;
use crate::shape::{Shape, Unit};
use flowgraph_value::Text;
use std::ops::Range;

/// A read of a key that its target is not known to have.
#[derive(Clone, Debug)]
pub struct Miss {
    /// The key that is read.
    pub key: Text,
    /// The key's bytes in the program.
    pub span: Range<usize>,
    /// What it is read from.
    pub target: Shape,
    /// The name that the key follows at once. A path from the program's own `.` counts as `item`.
    pub follows: Option<Name>,
    /// Whether it is read from the program's own `.`.
    pub from_dot: bool,
    /// The key that is read from it next.
    pub next: Option<Text>,
    /// The key before it with its bytes, if the object that has that key has this one too.
    pub beside: Option<(Text, Range<usize>)>,
    /// Whether it is read from `item` where `.` is another value, and that has it.
    pub is_in_dot: bool,
    /// Whether it is read from a `.` that is not `item`, and `item` has it.
    pub is_in_item: bool,
    /// The bytes of what it is read from, if they are known.
    pub target_span: Option<Range<usize>>,
    /// Under `?` or `try`, left of `//`, tested for null, in a pattern, or behind a test of keys or types.
    pub guarded: bool,
}

/// Something that is wrong with a part of a program, or may be.
#[derive(Clone, Debug)]
pub struct Remark {
    /// What is wrong.
    pub concern: Concern,
    /// The bytes of the part, if they are known.
    pub span: Option<Range<usize>>,
    /// For a concern that is a failure: on which items the program fails.
    pub certainty: Certainty,
}

/// On which items a program fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// On all.
    Always,
    /// On all but those where a list is empty, or a value is null that has no [`Gap`](crate::shape::Gap).
    UnlessEmpty,
    /// On those that take one way through it.
    Maybe,
}

/// A part of a program, and what it gives.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its bytes, if they are known.
    pub span: Option<Range<usize>>,
    /// What it gives.
    pub shape: Shape,
    /// How it is written.
    pub spelling: Spelling,
}

/// How an [`Operand`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// As a name or `.`, and then keys.
    Path,
    /// As a literal.
    Literal,
    /// As a text that is put together, partly from literals.
    Wording,
    /// In any other way.
    Other,
}

/// What a value is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// As an operand of this operator, or as the input of this builtin.
    Input(&'static str),
    /// As an argument of this builtin.
    Argument(&'static str),
    /// As an element of the input of this builtin.
    Element(&'static str),
    /// As the key of an object that is built.
    Key,
    /// As a part of a template.
    Part,
    /// In a string's `\\(…)`, or by `tostring`.
    Printed,
    /// In an order comparison that is false for null.
    Ordered,
    /// In a comparison with `""`.
    Blank,
}

/// What is wrong with a part of a program.
#[derive(Clone, Debug)]
pub enum Concern {
    /// A failure: this operator or builtin does not take these two types together.
    Operands(&'static str, Operand, Operand),
    /// A failure: the value is used for something that needs the types of this shape.
    WrongType(Operand, Use, Shape),
    /// A failure with this message: a builtin refuses its literal arguments.
    Refused(String),
    /// A failure: `select` reads a key of a list, and not of its elements.
    SelectsList,
    /// A failure: `map` reads a key of this item from each of its members.
    MapsItem(Operand),
    /// A failure: the program has several outputs of this shape.
    SeveralOutputs(Shape),
    /// The value has a gap, and null will not do for this use.
    MayBeNull(Operand, Use),
    /// `==`, `!=` or `IN` compares values that are never equal.
    NeverEqual(Operand, Operand),
    /// An order comparison of this value with a literal is never true.
    OutOfRange(Operand),
    /// The value counts as a test, but is never false or null.
    AlwaysTrue(Operand),
    /// The same for the right of an `or`, with the bytes of what its left compares with `==`, if any.
    OrValue(Operand, Option<Range<usize>>),
    /// `x == "a" and x == "b"` if true, or else `x != "a" or x != "b"`, with the bytes of each side.
    WrongConnective(bool, [Option<Range<usize>>; 2]),
    /// `//` puts this default in the place of a false too.
    ReplacesFalse(Operand, Operand),
    /// `has` asks for this key, which is always there but may be null.
    HasNull(Text),
    /// The whole test has this one outcome. If it compares a value with null, that is given.
    Constant(bool, Option<Operand>),
    /// Texts that stand for numbers or ranks are ordered by their letters.
    TextOrder(Vec<Operand>),
    /// `*` repeats this text.
    Repeats(Operand),
    /// The value counts the first unit where the second is needed.
    WrongUnit(Operand, Unit, Unit),
    /// An operator takes in more than it seems to. The remark's bytes are what seems to be a group.
    Precedence(&'static str),
    /// `| not` negates all of this `and` or `or`, which has no parentheses.
    NegatesAll(&'static str),
    /// `if` without `else` gives the item, where `then` gives another type.
    NoElse,
    /// `contains` finds these texts inside those of a list too.
    Substrings(Operand),
    /// `length` counts the keys of this object, which are fixed.
    CountsKeys(Operand),
    /// A part of a template gives this list, which is printed as JSON.
    PrintsList(Operand),
    /// `length` counts the results of a `map` that gives booleans, the false ones too.
    CountsAll,
    /// This literal format of a date is hardly what was meant.
    Pattern(Slip, Operand),
}

/// What is wrong with the format of a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    /// It has no `%`.
    NoDirective,
    /// It has `%M` for `%m`, or the reverse.
    MonthOrMinute,
}
