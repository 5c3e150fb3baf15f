//! Config values whose strings may hold jq.

mod body;
mod expression;
mod field;
mod template;
mod typed;

pub(crate) use body::{Body, Sent};
pub use expression::{Expression, Form, Part, syntax_errors};
pub use field::BoundFields;
pub(crate) use field::MemberRule;
pub use template::{Piece, Syntax, literal, split};
pub use typed::{ArgumentTest, Bound, Decision, Expect, Expected, Prose, Url};

use crate::config::{Field, Problem, Reader, Segment};
use crate::expr::Scope;
use crate::shape::{Rest, Shape};
use crate::wire::escape::Target;
use crate::{Failure, Limits, Object, Text, Value, object};
use expression::Compiled;
use field::Escaping;
use std::sync::Arc;

/// A config value in which each string, at any depth, is a literal, a program or a template.
#[derive(Clone, Debug)]
pub enum Binding {
    /// A value that holds no jq.
    Literal(Value),
    /// A string that holds jq.
    Expression(Arc<Expression>),
    /// An array with jq somewhere in it.
    Array(Vec<Self>),
    /// An object with jq somewhere in it.
    Object(Vec<(Text, Self)>),
}

/// What a binding is evaluated against.
pub struct Evaluator<'a> {
    /// What its names stand for.
    pub scope: &'a dyn Scope,
    /// What it may cost.
    pub limits: &'a Limits,
    /// Told what each expression gives.
    pub on_value: &'a mut dyn FnMut(&Expression, &Value),
}

impl Binding {
    /// The value, with each expression replaced by its result.
    pub fn eval(&self, evaluator: &mut Evaluator<'_>) -> Result<Value, Failure> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Expression(expression) => expression.eval(evaluator),
            Self::Array(_) | Self::Object(_) => self.build(evaluator, &mut 0),
        }
    }

    /// `size` adds up what the expressions give, which may each be within the limit.
    fn build(&self, evaluator: &mut Evaluator<'_>, size: &mut u64) -> Result<Value, Failure> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Expression(expression) => {
                let (value, most) = (expression.eval(evaluator)?, evaluator.limits.value_size());
                *size = size.saturating_add(value.size());
                if *size > most {
                    let message = format!(
                        "a value is larger than {most} bytes; raise the `value_size` limit"
                    );
                    return Err(Failure::new("value_limit", message));
                }
                Ok(value)
            }
            Self::Array(elements) => elements.iter().map(|e| e.build(evaluator, size)).collect(),
            Self::Object(members) => {
                let member =
                    |(key, value): &(Text, Self)| Ok((key.clone(), value.build(evaluator, size)?));
                members.iter().map(member).collect::<Result<Object, _>>().map(Value::from)
            }
        }
    }

    /// The part of the binding at `path`, or the deepest one on the way there.
    pub fn at(&self, path: &[Segment]) -> &Self {
        self.descend(path).0
    }

    /// That part, and the steps that are left.
    fn descend<'p>(&self, path: &'p [Segment]) -> (&Self, &'p [Segment]) {
        let inner = match (self, path.first()) {
            (Self::Array(elements), Some(Segment::Index(index))) => elements.get(*index),
            (Self::Object(members), Some(Segment::Key(wanted))) => {
                members.iter().find(|(key, _)| key == wanted).map(|(_, member)| member)
            }
            _ => None,
        };
        inner.map_or((self, path), |inner| inner.descend(&path[1..]))
    }

    /// Says which keys were there, where this binding gave null.
    pub fn explain_null(&self, evaluator: &Evaluator<'_>) -> String {
        if let Self::Expression(expression) = self
            && let Form::Program(program) = &expression.form
        {
            return expression::explain_null(program, evaluator);
        }
        expression::describe_item(evaluator)
    }

    /// What it gives, where its expressions give these shapes.
    pub fn shape(&self, of: &dyn Fn(&Expression) -> Shape) -> Shape {
        match self {
            Self::Literal(value) => Shape::constant(value),
            Self::Expression(expression) => of(expression),
            Self::Array(elements) => {
                Shape::array(elements.iter().map(|element| element.shape(of)).collect())
            }
            Self::Object(members) => {
                Shape::object(members.iter().map(|(k, v)| (k, v.shape(of))), Rest::Closed)
            }
        }
    }

    /// Its expressions at any depth, in the order in which they are written.
    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Expression(expression) => vec![expression],
            Self::Array(elements) => elements.iter().flat_map(Self::expressions).collect(),
            Self::Object(members) => members.iter().flat_map(|(_, v)| v.expressions()).collect(),
        }
    }

    /// The value, if it holds no jq.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Self::Literal(value) = self { Some(value) } else { None }
    }

    fn parse(value: &Value, reader: &mut Reader, expect: Option<&'static Expect>) -> Option<Self> {
        let binding = match value {
            Value::String(source) => Self::parse_string(source, reader, expect),
            Value::Array(_) => {
                let elements = Vec::<Self>::read(value, reader)?;
                let literal = elements.iter().map(Self::as_literal).collect::<Option<Value>>();
                Some(literal.map_or(Self::Array(elements), Self::Literal))
            }
            Value::Object(_) => {
                let members = crate::config::Map::<Self>::read(value, reader)?.0;
                let literal = members.iter().map(|(key, member)| Some((key, member.as_literal()?)));
                let literal = literal.collect::<Option<Object>>();
                Some(literal.map_or(Self::Object(members), |object| Self::Literal(object.into())))
            }
            scalar => Some(Self::Literal(scalar.clone())),
        };
        binding.inspect(|binding| reader.note_field(binding))
    }

    fn parse_string(
        source: &Text,
        reader: &mut Reader,
        expect: Option<&'static Expect>,
    ) -> Option<Self> {
        match expression::compile(source, reader.library.as_ref()) {
            Ok(Compiled::Literal(text)) => {
                let starts = ["item.", "items[", "nodes.", "inputs.", "trigger."];
                let is_of_undo = || reader.path().0.first() == Some(&"undo".into());
                if starts.iter().any(|start| source.starts_with(start))
                    || source.starts_with("result.") && is_of_undo()
                {
                    reader.lookalikes.push(reader.path().clone());
                }
                Some(Self::Literal(text.into()))
            }
            Ok(Compiled::Dynamic(form)) => {
                let (path, source) = (reader.path().clone(), source.clone());
                let is_url = expect.is_some_and(|expect| expect.url);
                let target = if is_url { Target::Url } else { Target::Plain };
                let expression = Arc::new(Expression { path, source, expect, form, target });
                if let Some(error) = expression.misplaced_name() {
                    return reader.fault(Problem::Syntax(error));
                }
                reader.expressions.push(expression.clone());
                Some(Self::Expression(expression))
            }
            Err(errors) => {
                for error in errors {
                    reader.fault::<()>(Problem::Syntax(error));
                }
                None
            }
        }
    }
}

impl Field for Binding {
    const TAKES_NULL: bool = true;

    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        Self::parse(value, reader, None)
    }

    fn schema() -> Object {
        object! {"title" => "any value", "x-binding" => true}
    }
}
