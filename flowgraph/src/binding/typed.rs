//! Bindings whose field needs one type.

use super::{Binding, Form};
use crate::config::{Count, Field, Problem, Reader};
use crate::node::Work;
use crate::time::parse_duration;
use crate::wording::with_article;
use crate::{Array, Failure, Object, Text, Timestamp, Value, object};
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

/// What a field needs from its binding.
#[derive(Debug)]
pub struct Expect {
    /// The JSON types that can do.
    pub types: &'static [&'static str],
    /// The need in words.
    pub what: &'static str,
    /// The code of the failure when a run gives something else.
    pub code: &'static str,
    /// Whether template parts are percent-encoded.
    pub url: bool,
    /// Whether it is the test of a [`Decision`].
    pub picks_branch: bool,
    /// Whether it is an [`ArgumentTest`], the only binding that has `args`.
    pub has_args: bool,
    /// A text or number that will do, as JSON.
    pub sample: &'static str,
}

impl Expect {
    /// A need for one of the JSON `types`, with the code `type_mismatch`.
    pub const fn new(types: &'static [&'static str], what: &'static str) -> Self {
        Self {
            types,
            what,
            code: "type_mismatch",
            url: false,
            picks_branch: false,
            has_args: false,
            sample: "\"sample\"",
        }
    }

    /// Sets [`Self::sample`].
    pub const fn such_as(self, sample: &'static str) -> Self {
        Self { sample, ..self }
    }

    /// The failure of a field that has given a value that does not meet the need.
    #[cold]
    pub(super) fn refusal(
        &self,
        field: &str,
        value: &Value,
        explain_null: impl FnOnce() -> String,
    ) -> Failure {
        if value.is_null() {
            return Failure::new("null_binding", format!("`{field}` is null: {}", explain_null()));
        }
        let (what, found) = (self.what, with_article(value.type_name()));
        Failure::new(self.code, format!("`{field}` must be {what}, but gave {found}"))
    }
}

/// A type that a binding can be required to give.
pub trait Expected: Sized {
    /// What a field of this type needs.
    const EXPECT: &'static Expect;

    /// The value as this type, if it meets the need.
    fn convert(value: &Value) -> Option<Self>;
}

/// A binding that must give a `T`. A literal is checked when the config is read.
#[derive(Clone, Debug)]
pub struct Bound<T> {
    /// The binding, without the check of its type.
    pub binding: Binding,
    field: Text,
    gives: PhantomData<fn() -> T>,
}

impl<T: Expected> Bound<T> {
    /// Where it is in its node.
    pub(crate) fn field(&self) -> &str {
        &self.field
    }

    /// Evaluates the binding for one item.
    pub fn get(&self, work: &mut dyn Work, item: usize) -> Result<T, Failure> {
        let value = work.eval(item, &self.binding)?;
        let explain_null = || work.explain_null(item, &self.binding);
        T::convert(&value).ok_or_else(|| T::EXPECT.refusal(&self.field, &value, explain_null))
    }

    pub(crate) fn read_as(
        expect: &'static Expect,
        value: &Value,
        reader: &mut Reader,
    ) -> Option<Self> {
        let binding = Binding::parse(value, reader, Some(expect))?;
        reader.amend_field(|it| it.need = Some((expect, |value| T::convert(value).is_some())));
        let Expect { types, what, .. } = expect;
        let certain = match &binding {
            Binding::Expression(expression) if matches!(expression.form, Form::Program(_)) => None,
            _ => Some(value.type_name()),
        };
        if let Some(found) = certain.filter(|found| !types.contains(found)) {
            let message = format!("must be {what}, but is always {}", with_article(found));
            return reader.fault(Problem::Mismatch(message));
        }
        if binding.as_literal().is_some_and(|literal| T::convert(literal).is_none()) {
            return reader.invalid(format!("must be {what}"));
        }
        Some(Self { binding, field: reader.path().to_string().into(), gives: PhantomData })
    }
}

impl<T: Expected> Field for Bound<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        Self::read_as(T::EXPECT, value, reader)
    }

    fn schema() -> Object {
        let others = T::EXPECT.types.iter().filter(|name| !matches!(**name, "string" | "null"));
        let types: Value = others.chain(&["string"]).copied().collect();
        object! {"type" => types, "title" => T::EXPECT.what, "x-binding" => true}
    }
}

/// A test: true, or false or null.
impl Expected for bool {
    const EXPECT: &'static Expect =
        &Expect { code: "not_boolean", ..Expect::new(&["boolean", "null"], "true or false") };

    fn convert(value: &Value) -> Option<Self> {
        value.as_bool().or(value.is_null().then_some(false))
    }
}

/// A test that picks a branch. Its false has consequences too, so `<`, `<=`, `>` and `>=` fail in it
/// where one side is null.
#[derive(Clone, Debug)]
pub struct Decision(Bound<bool>);

impl Deref for Decision {
    type Target = Bound<bool>;

    fn deref(&self) -> &Bound<bool> {
        &self.0
    }
}

impl Field for Decision {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        const EXPECT: &Expect = &Expect { picks_branch: true, ..*<bool as Expected>::EXPECT };
        Bound::read_as(EXPECT, value, reader).map(Self)
    }

    fn schema() -> Object {
        Bound::<bool>::schema()
    }
}

/// A test of the `args` of an agent's call. As in a [`Decision`], an order comparison with null fails.
#[derive(Clone, Debug)]
pub struct ArgumentTest(pub Bound<bool>);

impl Field for ArgumentTest {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        const EXPECT: &Expect =
            &Expect { picks_branch: true, has_args: true, ..*<bool as Expected>::EXPECT };
        Bound::read_as(EXPECT, value, reader).map(Self)
    }

    fn schema() -> Object {
        Bound::<bool>::schema()
    }
}

impl Expected for Text {
    const EXPECT: &'static Expect = &Expect::new(&["string"], "a string");

    fn convert(value: &Value) -> Option<Self> {
        value.as_text().cloned()
    }
}

impl Expected for Array {
    const EXPECT: &'static Expect = &Expect::new(&["array"], "an array");

    fn convert(value: &Value) -> Option<Self> {
        value.as_array().cloned()
    }
}

impl Expected for Object {
    const EXPECT: &'static Expect = &Expect::new(&["object"], "an object");

    fn convert(value: &Value) -> Option<Self> {
        value.as_object().cloned()
    }
}

impl Expected for Count {
    const EXPECT: &'static Expect = &Expect::new(&["number"], "a whole number from 0").such_as("1");

    fn convert(value: &Value) -> Option<Self> {
        value.as_u64().map(|count| Self(count.try_into().unwrap_or(usize::MAX)))
    }
}

impl Expected for Duration {
    const EXPECT: &'static Expect =
        &Expect::new(&["string"], "a duration such as `90s` or `4h`").such_as("\"1s\"");

    fn convert(value: &Value) -> Option<Self> {
        parse_duration(value.as_str()?)
    }
}

impl Expected for Timestamp {
    const EXPECT: &'static Expect =
        &Expect::new(&["string", "number"], "an RFC 3339 time or seconds since 1970").such_as("0");

    fn convert(value: &Value) -> Option<Self> {
        let from_seconds = |seconds: f64| Self::from_micros((seconds * 1e6).round() as i64);
        value.as_f64().map(from_seconds).or_else(|| Self::parse(value.as_str()?))
    }
}

/// Text for a person or a model. Any value but null will do; it goes in as a template part does.
#[derive(Clone, Debug)]
pub struct Prose(pub Text);

impl From<Prose> for Value {
    fn from(prose: Prose) -> Self {
        prose.0.into()
    }
}

impl Expected for Prose {
    const EXPECT: &'static Expect =
        &Expect::new(&["string", "number", "boolean", "array", "object"], "text");

    fn convert(value: &Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::String(text) => Some(Self(text.clone())),
            other => Some(Self(other.to_string().into())),
        }
    }
}

/// A URL. The parts of a template are percent-encoded.
#[derive(Clone, Debug)]
pub struct Url(pub Text);

impl Expected for Url {
    const EXPECT: &'static Expect = &Expect { url: true, ..Expect::new(&["string"], "a URL") };

    fn convert(value: &Value) -> Option<Self> {
        value.as_text().cloned().map(Self)
    }
}
