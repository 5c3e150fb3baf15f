//! Which strings and numbers a shape has.

use super::{ARRAY, FALSE, NULL, NUMBER, OBJECT, Rest, STRING, Shape, TRUE, bit, hint};
use flowgraph_value::Value;
use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

/// A longer list counts as all values of its types.
const MOST_LISTED: usize = 128;

const LISTABLE: u8 = NUMBER | STRING;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Domain {
    /// Just these strings and numbers.
    Listed(Vec<Value>),
    /// The numbers from one end to the other, and all strings.
    Between(End, End),
    /// All values. It has those of this shape unless someone changes it.
    Usually(Shape),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum End {
    Lowest,
    /// Just below, at or just above a number.
    At(Value, Ordering),
    Highest,
}

fn bit_of(value: &Value) -> u8 {
    match value {
        Value::Bool(true) => TRUE,
        Value::Bool(false) => FALSE,
        other => bit(other.type_name()),
    }
}

impl Shape {
    /// A value that is written in a flow. An array may have its elements in any order and number.
    pub fn constant(value: &Value) -> Self {
        match value {
            Value::Array(elements) => Self::array(elements.iter().map(Self::constant).collect()),
            Value::Object(members) => {
                Self::object(members.iter().map(|(k, v)| (k, Self::constant(v))), Rest::Closed)
            }
            scalar => Self::one_of([scalar.clone()]).hinted(hint::CONSTANT),
        }
    }

    /// These values. An array or an object among them stands for all of its type.
    pub fn one_of(values: impl IntoIterator<Item = Value>) -> Self {
        let (mut types, mut hints, mut listed) = (0, 0, Vec::new());
        for value in values {
            types |= bit_of(&value);
            if value.is_null() {
                hints |= hint::NULL;
            } else if value.as_f64().is_some_and(|number| number.fract() != 0.0) {
                hints |= hint::FRACTION;
            }
            if bit_of(&value) & LISTABLE != 0 {
                listed.push(value);
            }
        }
        Self { types, hints, domain: list(listed), ..Self::default() }
    }

    /// The numbers from `least` up to `most`, if there is a most.
    pub fn between(least: i64, most: Option<i64>) -> Self {
        let at = |end: i64| End::At(end.into(), Equal);
        Self::of_types(NUMBER).with_ends(at(least), most.map_or(End::Highest, at))
    }

    /// Without its numbers that lie outside these ends.
    pub(super) fn with_ends(self, low: End, high: End) -> Self {
        let (own_low, own_high) = self.ends();
        let (low, high) = (low.max(own_low), high.min(own_high));
        if self.types & NUMBER == 0 || (&low, &high) == (&End::Lowest, &End::Highest) {
            self
        } else if low > high {
            self.within(!NUMBER)
        } else if self.listed().is_some() {
            let is_inside =
                |value: &Value| (&low..=&high).contains(&&End::At(value.clone(), Equal));
            self.keeping(|value| value.as_number().is_none() || is_inside(value))
        } else {
            Self { domain: Some(Domain::Between(low, high).into()), ..self }
        }
    }

    /// All its strings and numbers, if it has only a few.
    pub fn listed(&self) -> Option<&[Value]> {
        match self.domain.as_deref()? {
            Domain::Listed(values) => Some(values),
            _ => None,
        }
    }

    /// Its value, if it has just one, and that is no array or object.
    pub fn single(&self) -> Option<Value> {
        match (self.types, self.listed()) {
            (NULL, _) => Some(Value::Null),
            (TRUE | FALSE, _) => Some((self.types == TRUE).into()),
            (NUMBER | STRING, Some([only])) => Some(only.clone()),
            _ => None,
        }
    }

    /// What its numbers are at least and at most, where that is known.
    pub fn bounds(&self) -> [Option<Value>; 2] {
        let (low, high) = self.ends();
        [low, high].map(|end| if let End::At(number, _) = end { Some(number) } else { None })
    }

    fn ends(&self) -> (End, End) {
        match self.domain.as_deref() {
            _ if self.types & NUMBER == 0 => (End::Highest, End::Lowest),
            Some(Domain::Between(low, high)) => (low.clone(), high.clone()),
            Some(Domain::Listed(values)) => {
                let numbers = || values.iter().filter(|value| value.as_number().is_some());
                let at = |number: &Value| End::At(number.clone(), Equal);
                (numbers().min().map_or(End::Lowest, at), numbers().max().map_or(End::Highest, at))
            }
            _ => (End::Lowest, End::Highest),
        }
    }

    /// Whether it has this value.
    pub fn admits(&self, value: &Value) -> bool {
        if self.types & bit_of(value) == 0 {
            return false;
        }
        match (value, self.domain.as_deref()) {
            (Value::Array(elements), _) => {
                self.element.iter().all(|shape| elements.iter().all(|it| shape.admits(it)))
            }
            (Value::Object(members), _) => self.record().is_none_or(|record| {
                members.keys().all(|key| !record.lacks(key))
                    && record.fields.iter().all(|(key, shape)| shape.admits(&value[key.as_str()]))
            }),
            (Value::String(_) | Value::Number(_), Some(Domain::Listed(all))) => all.contains(value),
            (Value::Number(_), Some(Domain::Between(low, high))) => {
                (low..=high).contains(&&End::At(value.clone(), Equal))
            }
            _ => true,
        }
    }

    /// Whether one of its values may equal one of the other's.
    pub fn overlaps(&self, other: &Self) -> bool {
        let common = self.types & other.types;
        match (self.listed(), other.listed()) {
            _ if common & !LISTABLE != 0 => true,
            (Some(values), _) => values.iter().any(|value| other.admits(value)),
            (_, Some(values)) => values.iter().any(|value| self.admits(value)),
            _ => {
                let ((low, high), (other_low, other_high)) = (self.ends(), other.ends());
                common & STRING != 0 || low.max(other_low) <= high.min(other_high)
            }
        }
    }

    /// What it has unless a person has edited it. For most shapes that is the shape itself.
    #[must_use]
    pub fn usual(&self) -> Self {
        let Some(Domain::Usually(usual)) = self.domain.as_deref() else { return self.clone() };
        let gaps = if self.gap().is_some() { NULL } else { 0 };
        let usual = Self { types: usual.types | gaps, ..usual.clone() }.within(self.types);
        let hints = self.hints & hint::of_types(usual.types);
        Self { hints, ..usual.with_parts(self.element.clone(), self.record.clone()) }
    }

    /// Whether it has more values than [`Self::usual`].
    pub fn is_editable(&self) -> bool {
        matches!(self.domain.as_deref(), Some(Domain::Usually(_)))
    }

    /// Its values that equal a literal, and those that do not.
    pub(crate) fn split_at(&self, literal: &Value) -> [Self; 2] {
        let own = bit_of(literal);
        if own & (ARRAY | OBJECT) != 0 {
            [self.within(own), self.clone()]
        } else if own & LISTABLE == 0 {
            [self.within(own), self.within(!own)]
        } else if self.admits(literal) {
            let equal = Self { domain: list(vec![literal.clone()]), ..self.within(own) };
            [equal.hinted(hint::NARROWED), self.keeping(|value| value != literal)]
        } else {
            [Self::default(), self.clone()]
        }
    }

    /// Its values of the type of a literal whose order against that `holds`.
    pub(crate) fn ordered(&self, literal: &Value, holds: impl Fn(Ordering) -> bool) -> Self {
        let same = self.only(literal.type_name());
        if same.listed().is_some() || literal.as_number().is_none() {
            return same.keeping(|value| holds(value.cmp(literal)));
        }
        let end = |side| End::At(literal.clone(), if holds(Equal) { Equal } else { side });
        let low = if holds(Less) { End::Lowest } else { end(Greater) };
        let high = if holds(Greater) { End::Highest } else { end(Less) };
        same.with_ends(low, high)
    }

    /// Without the listed values that are not wanted.
    fn keeping(&self, wanted: impl Fn(&Value) -> bool) -> Self {
        let Some(values) = self.listed() else { return self.clone() };
        let kept: Vec<_> = values.iter().filter(|value| wanted(value)).cloned().collect();
        let narrowed = if kept.len() < values.len() { hint::NARROWED } else { 0 };
        let types = kept.iter().fold(!LISTABLE, |types, value| types | bit_of(value));
        Self { domain: list(kept), ..self.within(types) }.hinted(narrowed)
    }

    pub(super) fn domain_within(&self, types: u8) -> Option<Arc<Domain>> {
        match self.domain.as_deref()? {
            Domain::Listed(values) if (self.types ^ types) & LISTABLE != 0 => {
                list(values.iter().filter(|value| bit_of(value) & types != 0).cloned().collect())
            }
            Domain::Between(..) if types & NUMBER == 0 => None,
            _ if types & !NULL == 0 => None,
            _ => self.domain.clone(),
        }
    }

    /// The domain of the values of either.
    pub(super) fn domain_with(&self, other: &Self) -> Option<Arc<Domain>> {
        let affected = if self.is_editable() || other.is_editable() { !NULL } else { LISTABLE };
        if other.types & affected == 0 || self.domain == other.domain {
            return self.domain.clone();
        } else if self.types & affected == 0 {
            return other.domain.clone();
        } else if let Some((ours, theirs)) = self.listed().zip(other.listed()) {
            let mut others = theirs.iter().filter(|value| !ours.contains(value)).peekable();
            if others.peek().is_none() {
                return self.domain.clone();
            }
            return list(ours.iter().chain(others).cloned().collect());
        }
        let ((low, high), (other_low, other_high)) = (self.ends(), other.ends());
        let (low, high) = (low.min(other_low), high.max(other_high));
        let is_bounded = matches!(low, End::At(..)) || matches!(high, End::At(..));
        is_bounded.then(|| Domain::Between(low, high).into())
    }

    /// Its values and all others of the same types.
    pub(crate) fn unlisted(self) -> Self {
        Self { domain: None, format: None, ..self.unhinted(hint::CONSTANT) }
    }
}

fn list(values: Vec<Value>) -> Option<Arc<Domain>> {
    (1..=MOST_LISTED).contains(&values.len()).then(|| Domain::Listed(values).into())
}
