//! What a schema or a kind says of a value, beyond which values it may have.

use super::{ARRAY, NULL, NUMBER, Record, STRING, Shape};
use flowgraph_value::{Text, Value};
use std::sync::Arc;

/// The bits of a shape's hints.
pub(crate) mod hint {
    pub(crate) const NULL: u8 = 1;
    pub(crate) const ABSENT: u8 = 1 << 1;
    pub(crate) const UNEVEN: u8 = 1 << 2;
    pub(crate) const NO_ELEMENT: u8 = 1 << 3;
    /// One for each [`Gap`](super::Gap).
    pub(crate) const GAPS: u8 = NULL | ABSENT | UNEVEN | NO_ELEMENT;
    /// The array may have no element.
    pub(crate) const EMPTY: u8 = 1 << 4;
    /// The number may not be whole, or the text may spell such a number.
    pub(crate) const FRACTION: u8 = 1 << 5;
    /// The value is written in the flow.
    pub(crate) const CONSTANT: u8 = 1 << 6;
    /// A test has taken some of its listed values away.
    pub(crate) const NARROWED: u8 = 1 << 7;

    /// Those that a shape with these types can have.
    pub(crate) fn of_types(types: u8) -> u8 {
        let given = |bits: u8, hints: u8| if types & bits == 0 { 0 } else { hints };
        given(super::NULL, GAPS)
            | given(super::ARRAY, EMPTY)
            | given(super::NUMBER | super::STRING, FRACTION | NARROWED)
            | given(types, CONSTANT)
    }
}

/// Why a flow has to expect null. A value of which nothing is known may be null too, but has no gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// It is said to be null at times.
    Null,
    /// Its key is optional.
    Absent,
    /// Items of several forms arrive, and only some have its key.
    Uneven,
    /// It is taken from a list that may be empty.
    NoElement,
}

impl Gap {
    fn bit(self) -> u8 {
        match self {
            Self::Null => hint::NULL,
            Self::Absent => hint::ABSENT,
            Self::Uneven => hint::UNEVEN,
            Self::NoElement => hint::NO_ELEMENT,
        }
    }
}

/// What a string or a number stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text such as `2027-03-05T10:20:30Z`.
    DateTime,
    /// Text such as `2027-03-05`.
    Date,
    /// Text that spells a number.
    Numeric,
    /// A number that is a time or a length of time.
    Time(Unit),
}

/// A unit of time. As a number, it is its milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unit {
    Milliseconds = 1,
    Seconds = 1000,
    Minutes = 60_000,
    Hours = 3_600_000,
    Days = 86_400_000,
}

impl Unit {
    const ALL: [Self; 5] =
        [Self::Milliseconds, Self::Seconds, Self::Minutes, Self::Hours, Self::Days];

    /// Its name in the plural.
    pub fn name(self) -> &'static str {
        match self {
            Self::Milliseconds => "milliseconds",
            Self::Seconds => "seconds",
            Self::Minutes => "minutes",
            Self::Hours => "hours",
            Self::Days => "days",
        }
    }

    /// The unit of a count of this one, once that is multiplied by `factor`.
    pub(crate) fn times(self, factor: f64) -> Option<Self> {
        let length = |unit: Self| f64::from(unit as u32);
        Self::ALL
            .into_iter()
            .find(|unit| (length(*unit) * factor / length(self) - 1.0).abs() < 1e-9)
    }

    /// The unit that a key such as `created_ms` or `graceDays` ends in.
    fn of_key(key: &str) -> Option<Self> {
        let start =
            key.rfind(|letter: char| letter == '_' || letter.is_ascii_uppercase()).unwrap_or(0);
        let word = key[start..].trim_start_matches('_').to_ascii_lowercase();
        match word.as_str() {
            "ms" | "millis" => Some(Self::Milliseconds),
            "secs" => Some(Self::Seconds),
            word => Self::ALL.into_iter().find(|unit| unit.name() == word),
        }
    }
}

impl Format {
    pub(super) fn type_bit(self) -> u8 {
        if matches!(self, Self::Time(_)) { NUMBER } else { STRING }
    }
}

/// The keys that some tests read. Behind those tests, the flow is taken to have dealt with their gaps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tested {
    /// Each key, and whether its value was read. `has` reads only the key.
    keys: Vec<(Text, bool)>,
    /// Whether there were too many, so that every key counts as read.
    is_full: bool,
}

impl Tested {
    const MOST_KEYS: usize = 64;

    pub(crate) fn insert(&mut self, key: &Text, reads_value: bool) {
        if let Some((_, read)) = self.keys.iter_mut().find(|(known, _)| known == key) {
            *read |= reads_value;
        } else if self.keys.len() < Self::MOST_KEYS {
            self.keys.push((key.clone(), reads_value));
        } else {
            self.is_full = true;
        }
    }

    /// Adds the keys of other tests.
    pub fn add(&mut self, other: &Self) {
        self.is_full |= other.is_full;
        other.keys.iter().for_each(|(key, reads_value)| self.insert(key, *reads_value));
    }

    /// The hints that the tests settle for this key.
    fn settles(&self, key: &Text) -> u8 {
        match self.keys.iter().find(|(known, _)| known == key) {
            _ if self.is_full => hint::GAPS | hint::EMPTY,
            Some((_, true)) => hint::GAPS | hint::EMPTY,
            Some((_, false)) => hint::ABSENT,
            None => 0,
        }
    }
}

impl Shape {
    #[inline]
    pub(crate) fn has_hint(&self, hints: u8) -> bool {
        self.hints & hints != 0
    }

    pub(crate) fn hinted(self, hints: u8) -> Self {
        Self { hints: self.hints | hints & hint::of_types(self.types), ..self }
    }

    /// With those of these hints that `other` has.
    pub(crate) fn hinted_as(self, other: &Self, hints: u8) -> Self {
        self.hinted(other.hints & hints)
    }

    pub(crate) fn unhinted(self, hints: u8) -> Self {
        Self { hints: self.hints & !hints, ..self }
    }

    /// Its values, and null for this reason.
    #[must_use]
    pub fn or_gap(self, gap: Gap) -> Self {
        self.or_null().hinted(gap.bit())
    }

    /// Why a flow has to expect null of it.
    pub fn gap(&self) -> Option<Gap> {
        let all = [Gap::NoElement, Gap::Null, Gap::Absent, Gap::Uneven];
        all.into_iter().find(|gap| self.has_hint(gap.bit()))
    }

    /// The same, with the hint that its arrays may be empty.
    #[must_use]
    pub fn or_empty(self) -> Self {
        self.hinted(hint::EMPTY)
    }

    /// Whether its arrays are known to be empty at times.
    pub fn may_be_empty(&self) -> bool {
        self.has_hint(hint::EMPTY)
    }

    /// The same, with the hint that its numbers are not all whole.
    #[must_use]
    pub fn with_fractions(self) -> Self {
        self.hinted(hint::FRACTION)
    }

    /// Whether its numbers, or those that its texts spell, are known not to be all whole.
    pub fn has_fractions(&self) -> bool {
        self.has_hint(hint::FRACTION)
    }

    /// Whether it is one value that is written in the flow, such as a setting.
    pub fn is_constant(&self) -> bool {
        self.has_hint(hint::CONSTANT)
    }

    /// Whether a test has taken some of its listed values away.
    pub fn is_narrowed(&self) -> bool {
        self.has_hint(hint::NARROWED)
    }

    /// What its strings or numbers stand for.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Whether its texts are dates, with or without a time.
    pub fn is_date(&self) -> bool {
        matches!(self.format, Some(Format::Date | Format::DateTime))
    }

    /// Whether it has texts that spell numbers, and no other values but null.
    pub fn spells_numbers(&self) -> bool {
        let spells = |text: &str| text.starts_with(char::is_numeric) && text.parse::<f64>().is_ok();
        let all_spell = |all: &[Value]| all.iter().all(|it| it.as_str().is_some_and(spells));
        self.is("string")
            && (self.format == Some(Format::Numeric) || self.listed().is_some_and(all_spell))
    }

    /// Whether its texts are the steps of a scale, such as `low`, `medium` and `high`.
    pub fn names_ranks(&self) -> bool {
        const RANKS: &str = "low medium normal high urgent critical minor major debug info warning \
            error fatal small large bronze silver gold platinum junior senior free basic pro \
            enterprise";
        let is_rank = |text: &&str| RANKS.split(' ').any(|rank| rank.eq_ignore_ascii_case(text));
        let texts = self.listed().unwrap_or_default().iter().filter_map(Value::as_str);
        texts.filter(is_rank).count() >= 2
    }

    /// The unit of time that its numbers count.
    pub fn unit(&self) -> Option<Unit> {
        if let Some(Format::Time(unit)) = self.format { Some(unit) } else { None }
    }

    /// The same values, which stand for this.
    #[must_use]
    pub fn with_format(self, format: Option<Format>) -> Self {
        Self { format: format.filter(|format| self.types & format.type_bit() != 0), ..self }
    }

    /// The same values, as those of a key whose name may tell their unit.
    #[must_use]
    pub fn named(self, key: &str) -> Self {
        let format = self.format.or_else(|| Unit::of_key(key).map(Format::Time));
        if self.is("number") { self.with_format(format) } else { self }
    }

    /// The format of the values of either.
    pub(super) fn format_with(&self, other: &Self) -> Option<Format> {
        // A default such as the one in `// 0` is in any format.
        let fits = |shape: &Self, format: &Format| {
            shape.format == Some(*format)
                || shape.types & format.type_bit() == 0
                || shape.is_constant()
        };
        self.format.or(other.format).filter(|format| fits(self, format) && fits(other, format))
    }

    /// The same values behind these tests, with only the gaps that those cannot have dealt with.
    #[must_use]
    pub fn behind(&self, tested: &Tested) -> Self {
        self.settled(tested, hint::GAPS | hint::EMPTY)
    }

    /// Its own hints are less `settled`.
    fn settled(&self, tested: &Tested, settled: u8) -> Self {
        if self.is_null() && settled & hint::NULL != 0 {
            // A null that is tested for stands in for a value that someone may put there.
            return Self::unknown();
        } else if self.inner_hints & (hint::GAPS | hint::EMPTY) == 0 {
            return self.clone().unhinted(settled);
        }
        let record = self.record().map(|Record { fields, rest }| {
            // A flag such as `found` tells which of the other keys are there.
            let has_flag = fields.iter().any(|(key, shape)| {
                shape.is("boolean") && shape.gap().is_none() && tested.settles(key) != 0
            });
            let of_all = if has_flag { hint::NULL | hint::ABSENT } else { 0 } | hint::UNEVEN;
            let member = |(key, shape): (&Text, &Self)| {
                (key.clone(), shape.settled(tested, of_all | tested.settles(key)))
            };
            Arc::new(Record { fields: fields.iter().map(member).collect(), rest: *rest })
        });
        let element = self.element.as_ref().map(|element| element.settled(tested, 0).into());
        self.with_parts(element, record).unhinted(settled)
    }
}
