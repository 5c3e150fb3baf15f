//! JSON Schemas, compiled once.

mod arguments;
mod bounds;
mod expansion;
mod instance;
mod mending;
mod meter;
mod parameters;
mod patterns;
mod ranks;

pub use arguments::{Misfit, UnfitPart};
pub use flowgraph_value::schema::{admits_null, resolve};
pub use parameters::ParameterError;

use crate::{Array, Value};
use bounds::Bounds;
use instance::InPlace;
use std::borrow::Cow;
use std::sync::Arc;

/// A compiled JSON Schema. A `$ref` may point only inside the schema: nothing is fetched.
/// The time and memory of a check are bounded by the size of the value.
///
/// ```
/// use flowgraph::{Schema, value};
///
/// let schema = Schema::new(value!({"type": "object", "required": ["to"]}))?;
/// let error = schema.check(&value!({"too": "ann@example.com"})).unwrap_err();
/// assert_eq!(error.to_string(), "`to` is required. You sent: `too`.");
/// # Ok::<(), flowgraph::SchemaError>(())
/// ```
#[derive(Clone)]
pub struct Schema {
    source: Value,
    has_long_number: bool,
    bounds: Bounds,
    explains: bool,
    validator: Arc<jsonschema::Validator<InPlace>>,
}

/// A JSON Schema is itself not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid JSON Schema{place}: {fault}")]
pub struct SchemaError {
    place: String,
    fault: String,
}

const TYPES: &str = "`string`, `number`, `integer`, `boolean`, `object`, `array` and `null`";

impl Schema {
    /// Compiles a schema.
    pub fn new(source: impl Into<Value>) -> Result<Self, SchemaError> {
        let source = source.into();
        expansion::check(&source).map_err(|fault| SchemaError { place: String::new(), fault })?;
        let bounds = Bounds::of(&source);
        Self::compile(source, bounds)
    }

    fn compile(source: Value, bounds: Bounds) -> Result<Self, SchemaError> {
        match bounds.options().build(&(&source).into()) {
            Ok(validator) => Ok(Self {
                has_long_number: source.has_long_number(),
                source,
                bounds,
                explains: true,
                validator: Arc::new(validator),
            }),
            Err(error) => Err(SchemaError {
                place: match error.instance_path().as_str() {
                    "" => String::new(),
                    path => format!(" at `{path}`"),
                },
                fault: match error.instance_path().as_str().rsplit('/').next() {
                    Some("type") if error.instance().is_string() => {
                        format!("the types are {TYPES}")
                    }
                    _ => error.masked().to_string(),
                },
            }),
        }
    }

    /// The schema as a run checks with it. Only the replay of a release without bounds says `false`.
    #[doc(hidden)]
    pub fn bounded_if(&self, is_bounded: bool) -> Cow<'_, Self> {
        if is_bounded {
            return Cow::Borrowed(self);
        }
        match self.bounds {
            Bounds::Counted { patterns, .. } if patterns.for_texts || patterns.for_keys => {
                Self::compile(self.source.clone(), Bounds::None)
                    .map_or(Cow::Borrowed(self), Cow::Owned)
            }
            _ => Cow::Owned(Self { bounds: Bounds::None, ..self.clone() }),
        }
    }

    /// The same verdicts, with errors that no one is going to read.
    pub(crate) fn unexplained(&self) -> Self {
        Self { explains: false, ..self.clone() }
    }

    /// The schema as JSON.
    pub fn as_value(&self) -> &Value {
        &self.source
    }

    /// Checks a value. The error tells its sender all that is wrong, and shows no value.
    pub fn check(&self, value: &Value) -> Result<(), ParameterError> {
        self.check_sent(value, value)
    }

    /// Checks a value to which the host has added members. The error lists only the keys of `sent`.
    pub fn check_sent(&self, value: &Value, sent: &Value) -> Result<(), ParameterError> {
        let sent = self.explains.then_some(sent);
        if (self.has_long_number || value.has_long_number())
            && let Some(verdict) = ranks::check(&self.source, self.bounds, value, sent)
        {
            return verdict;
        }
        self.bounds.check(&self.validator, value, sent, None)
    }

    /// Checks each of a list of values, with the steps of one check for them all. The error has the
    /// index of the first that fails.
    #[doc(hidden)]
    pub fn check_each(&self, values: &Array) -> Result<(), (usize, ParameterError)> {
        let most = self.bounds.allowance(&values.clone().into()).steps;
        let before = meter::steps_taken();
        for (index, value) in values.iter().enumerate() {
            if meter::steps_taken().wrapping_sub(before) > most {
                return Err((index, ParameterError::too_costly(value)));
            }
            self.check(value).map_err(|error| (index, error))?;
        }
        Ok(())
    }

    /// The steps of the long checks on this thread since the last call. A run pays for them in fuel.
    #[doc(hidden)]
    #[inline]
    pub fn take_steps() -> u64 {
        meter::take_unpaid()
    }

    /// A model's value if it fits, or else that value without the slips whose meaning is plain.
    #[doc(hidden)]
    pub fn fit(&self, value: &Value, sent: &Value) -> Result<Value, ParameterError> {
        let Err(fault) = self.check_sent(value, sent) else { return Ok(value.clone()) };
        let mended =
            meter::within(self.bounds.allowance(value), || mending::mend(&self.source, value));
        let Some(mended) = mended.ok().filter(|mended| mended != value) else { return Err(fault) };
        let sent = if sent.as_object().is_some() { sent } else { &mended };
        self.check_sent(&mended, sent)?;
        Ok(mended)
    }
}

/// Each object in a schema. Not all of them are schemas.
pub(crate) fn parts(root: &Value) -> impl Iterator<Item = &Value> {
    let mut due = vec![root];
    let all = std::iter::from_fn(move || {
        let part = due.pop()?;
        due.extend(part.elements().iter().chain(part.members().map(|(_, inner)| inner)));
        Some(part)
    });
    all.filter(|part| part.as_object().is_some())
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.fmt(f)
    }
}
