//! The bindings of a request or of an answer, whose templates are escaped.

use super::{Binding, Bound, Escaping, Expected, Expression, Form};
use crate::config::{Field, Reader};
use crate::expr::Change;
use crate::node::Work;
use crate::wire::escape::Target;
use crate::wire::{BodyError, BodyType, MediaType, content_type};
use crate::{Failure, Object, Text, Value};
use std::sync::Arc;

/// A body. The parts of a template are escaped for the type that the `headers` beside it name.
#[derive(Clone, Debug)]
pub(crate) struct Body(Binding);

/// A URL, a query or headers.
#[derive(Clone, Debug)]
pub(crate) struct Sent<T>(pub(crate) Bound<T>);

impl Body {
    /// Evaluates it for the first item.
    pub(crate) fn get(
        &self,
        work: &mut dyn Work,
        headers: Option<&Object>,
    ) -> Result<Value, Failure> {
        if !work.has(Change::EscapedBodies) {
            return work.eval(0, &self.0);
        }
        checked_body(work.eval(0, &self.0.as_body(headers))?, headers)
    }
}

/// Broken JSON would go out as one JSON string.
pub(super) fn checked_body(body: Value, headers: Option<&Object>) -> Result<Value, Failure> {
    if let Some(text) = body.as_str()
        && text.trim_start().starts_with(['{', '['])
        && type_in(headers).is_some_and(|it| MediaType::new(it).body_type() == BodyType::Json)
    {
        text.parse::<Value>().map_err(|error| BodyError::NotJson(error.to_string()))?;
    }
    Ok(body)
}

fn type_in(headers: Option<&Object>) -> Option<&str> {
    content_type(headers?.iter())
}

impl Field for Body {
    const TAKES_NULL: bool = Binding::TAKES_NULL;

    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let binding = Binding::read(value, reader)?;
        reader.amend_field(|field| field.escaping = Escaping::Body);
        Some(Self(binding))
    }

    fn schema() -> Object {
        Binding::schema()
    }
}

impl<T: Expected + Clone> Sent<T> {
    const TARGET: Target = if T::EXPECT.url { Target::RequestUrl } else { Target::Field };

    /// Evaluates it for the first item.
    pub(crate) fn get(&self, work: &mut dyn Work) -> Result<T, Failure> {
        if !work.has(Change::EscapedBodies) || self.0.binding.as_literal().is_some() {
            return self.0.get(work, 0);
        }
        let mut escaped = self.0.clone();
        escaped.binding = self.0.binding.escaped_for(&Self::TARGET);
        escaped.get(work, 0)
    }
}

impl<T: Expected + Clone> Field for Sent<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let bound = Bound::read(value, reader)?;
        reader.amend_field(|field| field.escaping = Escaping::For(Self::TARGET));
        Some(Self(bound))
    }

    fn schema() -> Object {
        Bound::<T>::schema()
    }
}

impl Binding {
    /// The same binding, as a body that has these headers.
    pub(super) fn as_body(&self, headers: Option<&Object>) -> Self {
        self.escaped_for(&match self {
            Self::Expression(_) => Target::Body(type_in(headers).map(Text::from)),
            _ => Target::Field,
        })
    }

    /// The same binding, with this target for each template in it.
    pub(super) fn escaped_for(&self, target: &Target) -> Self {
        match self {
            Self::Literal(_) => self.clone(),
            Self::Array(all) => Self::Array(all.iter().map(|it| it.escaped_for(target)).collect()),
            Self::Object(all) => Self::Object(
                all.iter().map(|(key, it)| (key.clone(), it.escaped_for(target))).collect(),
            ),
            Self::Expression(expression) => {
                let Form::Template(parts) = &expression.form else { return self.clone() };
                Self::Expression(Arc::new(Expression {
                    path: expression.path.clone(),
                    source: expression.source.clone(),
                    expect: expression.expect,
                    form: Form::Template(parts.clone()),
                    target: target.clone(),
                }))
            }
        }
    }
}
