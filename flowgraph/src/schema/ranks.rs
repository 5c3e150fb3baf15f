//! Checking long numbers exactly, with a validator that knows only floats.
//!
//! Each number of the value, and each that the schema compares with, is replaced by its rank among
//! them all. That keeps equality and order. A number that is no integer gets a half added.

use super::ParameterError;
use super::bounds::Bounds;
use super::instance::InPlace;
use super::meter;
use crate::{Number, Object, Value};
use jsonschema::{Keyword, ValidationError};
use serde_json::Value as Json;
use std::sync::Arc;

const COMPARING: [&str; 6] =
    ["const", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
/// The keys of these are names, and no keywords.
const BY_NAME: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Numbers in ascending order.
#[derive(Clone)]
pub(super) struct Ranks(Arc<[Number]>);

fn map_numbers(value: &Value, map: &mut dyn FnMut(&Number) -> Value) -> Value {
    match value {
        Value::Number(number) => map(number),
        Value::Array(elements) => elements.iter().map(|it| map_numbers(it, map)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, map_numbers(it, map))).collect::<Object>().into()
        }
        other => other.clone(),
    }
}

/// The schema with each number that it compares with mapped.
fn map_compared(schema: &Value, is_by_name: bool, map: &mut dyn FnMut(&Number) -> Value) -> Value {
    match schema {
        Value::Array(all) => all.iter().map(|it| map_compared(it, false, map)).collect(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| match key.as_str() {
                _ if is_by_name => (key, map_compared(member, false, map)),
                keyword if COMPARING.contains(&keyword) => (key, map_numbers(member, map)),
                keyword => (key, map_compared(member, BY_NAME.contains(&keyword), map)),
            });
            members.collect::<Object>().into()
        }
        other => other.clone(),
    }
}

fn is_whole(number: &Number) -> bool {
    number.is_integer() || !number.is_long() && number.as_f64().fract() == 0.0
}

/// `None` if the schema cannot be compiled in this form.
pub(super) fn check(
    schema: &Value,
    bounds: Bounds,
    value: &Value,
    sent: Option<&Value>,
) -> Option<Result<(), ParameterError>> {
    let mut numbers = Vec::new();
    let note = &mut |number: &Number| {
        numbers.push(number.clone());
        Value::Null
    };
    map_numbers(value, note);
    map_compared(schema, false, note);
    numbers.sort_unstable();
    numbers.dedup();
    let ranks = Ranks(numbers.into());

    let rank = &mut |number: &Number| {
        let rank = ranks.0.partition_point(|other| other < number) as f64;
        Value::from(if is_whole(number) { rank } else { rank + 0.5 })
    };
    let schema = Json::from(map_compared(schema, false, rank));
    let value = map_numbers(value, rank);
    let table = ranks.clone();
    let options = bounds.options().with_keyword("multipleOf", move |_, divisor, _| {
        let plain = jsonschema::validator_for(&serde_json::json!({"multipleOf": divisor})).ok();
        Ok(Box::new(MultipleOf { divisor: divisor.into(), plain, ranks: table.clone() }))
    });
    let validator = options.build(&schema).ok()?;
    Some(bounds.check(&validator, &value, sent, Some(&ranks)))
}

impl Ranks {
    /// The value whose numbers these ranks stand for.
    pub(super) fn original(&self, ranked: &Json) -> Value {
        map_numbers(&ranked.into(), &mut |rank| self.0.get(rank.as_f64() as usize).cloned().into())
    }
}

struct MultipleOf {
    divisor: Value,
    /// For numbers that are no integers.
    plain: Option<jsonschema::Validator>,
    ranks: Ranks,
}

impl<'i> Keyword<'i, InPlace> for MultipleOf {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        match self.is_valid(instance) {
            true => Ok(()),
            false => Err(meter::fault("it is no multiple".into())),
        }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        let number = if meter::spend(8) && instance.as_number().is_some() {
            self.ranks.original(&instance.into())
        } else {
            return true;
        };
        let integer = |value: &Value| value.as_number()?.as_i128();
        match integer(&number).zip(integer(&self.divisor)) {
            Some((number, divisor)) => number.checked_rem(divisor) == Some(0),
            None => self.plain.as_ref().is_some_and(|plain| plain.is_valid(&number.into())),
        }
    }
}
