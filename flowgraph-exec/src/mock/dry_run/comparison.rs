//! A test that only compares values with constants. Its outcome is the same for all values between
//! two of those constants, so a few values show all that it can do.

use super::schemas::{Declared, options};
use super::tokens::{Token, programs, tokens};
use crate::script::types_of;
use flowgraph::node::{Expression, Name};
use flowgraph::{Array, Object, Text, Value};

/// Above this, a float cannot stand for the whole numbers around it.
const LARGEST: f64 = 1e15;
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

/// A value that a test reads, such as `item.order.total`.
pub(super) struct Operand {
    pub(super) name: Name,
    pub(super) keys: Vec<Text>,
    /// What it is compared with.
    pub(super) constants: Vec<Value>,
}

pub(super) struct Comparison {
    /// The test, with `item[n]` in the place of each operand.
    pub(super) program: String,
    pub(super) operands: Vec<Operand>,
}

impl Comparison {
    /// `None` if the test does more than compare, with `and`, `or`, `not` and `IN`.
    pub(super) fn of(expression: &Expression) -> Option<Self> {
        use Token::{Symbol, Word};
        let all = tokens(programs(expression).first()?)?;
        let mut comparison = Self { program: "=".into(), operands: Vec::new() };
        let mut rest = &all[..];
        while !rest.is_empty() {
            let (spelt, after) = match rest {
                [Word(it @ ("and" | "or")) | Symbol(it @ ("(" | ")")), after @ ..] => (*it, after),
                [Symbol("|"), Word("not"), after @ ..] => ("| not", after),
                [Symbol("|"), Word("IN"), Symbol("("), after @ ..] => {
                    ("", comparison.take_options(after)?)
                }
                _ => ("", comparison.take_term(rest, all.contains(&Symbol("|")))?),
            };
            comparison.program += &format!(" {spelt} ");
            rest = after;
        }
        Some(comparison)
    }

    /// Takes one side, or two with a comparison between them.
    fn take_term<'t, 'a>(
        &mut self,
        all: &'t [Token<'a>],
        has_pipe: bool,
    ) -> Option<&'t [Token<'a>]> {
        let known = self.operands.len();
        let (left, rest) = self.take_side(all, has_pipe)?;
        let [Token::Comparison(operator), rest @ ..] = rest else { return Some(rest) };
        self.program += &format!(" {operator} ");
        let (right, rest) = self.take_side(rest, has_pipe)?;
        match &mut self.operands[known..] {
            [] => {}
            [operand] => operand.constants.extend(left.or(right)),
            _ => return None,
        }
        Some(rest)
    }

    /// Takes a constant, which it gives, or an operand.
    fn take_side<'t, 'a>(
        &mut self,
        all: &'t [Token<'a>],
        has_pipe: bool,
    ) -> Option<(Option<Value>, &'t [Token<'a>])> {
        use Token::{Field, Word};
        let (name, mut rest) = match all {
            [Word("item"), rest @ ..] => (Name::Item, rest),
            [Word("trigger"), rest @ ..] => (Name::Trigger, rest),
            [Word("inputs"), rest @ ..] => (Name::Inputs, rest),
            [Word("nodes"), Field(id), Field("item"), rest @ ..] => {
                (Name::NodeItem((*id).into()), rest)
            }
            [Field(_), ..] if !has_pipe => (Name::Item, all),
            _ => return Some((Some(self.take_constant(*all.first()?)?), &all[1..])),
        };
        let mut keys = Vec::new();
        while let [Field(key), after @ ..] = rest {
            keys.push(Text::from(*key));
            rest = after;
        }
        self.program += &format!("item[{}]", self.operands.len());
        self.operands.push(Operand { name, keys, constants: Vec::new() });
        Some((None, rest))
    }

    fn take_constant(&mut self, token: Token<'_>) -> Option<Value> {
        let (Token::Constant(spelt) | Token::Word(spelt)) = token else { return None };
        let value: Value = spelt.parse().ok()?;
        self.program += spelt;
        value.as_f64().is_none_or(|number| number.abs() < LARGEST).then_some(value)
    }

    /// Takes what follows `IN(`.
    fn take_options<'t, 'a>(&mut self, mut rest: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
        self.program += " | IN(";
        loop {
            let [option, Token::Symbol(end @ ("," | ")")), after @ ..] = rest else { return None };
            let option = self.take_constant(*option)?;
            self.operands.last_mut()?.constants.push(option);
            self.program += *end;
            rest = after;
            if *end == ")" {
                return Some(rest);
            }
        }
    }
}

/// Values that stand for all that a place can have, as far as comparisons with `constants` go.
pub(super) fn candidates(constants: &[Value], declared: Option<Declared<'_>>) -> Vec<Value> {
    let anything = Value::Null;
    let schema = declared.map_or(&anything, |declared| declared.schema);
    let mut all = match options(schema) {
        Some(listed) => listed.to_vec(),
        None => {
            let bounds = BOUNDS.iter().filter_map(|bound| schema[*bound].as_f64());
            let numbers = around(constants.iter().filter_map(Value::as_f64).chain(bounds));
            let texts = constants.iter().filter_map(Value::as_str);
            let texts = texts.flat_map(|text| [text.to_owned(), format!("{text}\0")]);
            let others: [Value; 6] = [
                true.into(),
                false.into(),
                "".into(),
                0.into(),
                Array::new().into(),
                Object::new().into(),
            ];
            let numbers = numbers.into_iter().map(Value::from);
            let all = texts.map(Value::from).chain(numbers).chain(others);
            all.filter(|value| allows(schema, value)).collect()
        }
    };
    if declared.is_none_or(|it| it.may_be_null)
        || types_of(schema).next().is_none() && options(schema).is_none()
    {
        all.push(Value::Null);
    }
    all
}

/// The numbers, and a whole one and another in each stretch between and beside them.
fn around(numbers: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut edges: Vec<_> = numbers.collect();
    edges.sort_by(f64::total_cmp);
    let middles = edges.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    let beside = edges.iter().flat_map(|edge| [edge.floor() + 1.0, edge.ceil() - 1.0]);
    let mut all: Vec<_> = edges.iter().copied().chain(middles).chain(beside).collect();
    all.sort_by(f64::total_cmp);
    all.dedup();
    all
}

/// By the schema's types and its bounds on numbers.
fn allows(schema: &Value, value: &Value) -> bool {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let mut types = types_of(schema).peekable();
    let has_type = types.peek().is_none()
        || types.any(|name| name == value.type_name() || name == "integer" && is_whole);
    let Some(number) = value.as_f64() else { return has_type };
    let [least, most, below, above] = BOUNDS.map(|bound| schema[bound].as_f64());
    has_type
        && least.is_none_or(|least| number >= least)
        && most.is_none_or(|most| number <= most)
        && below.is_none_or(|below| number > below)
        && above.is_none_or(|above| number < above)
}
