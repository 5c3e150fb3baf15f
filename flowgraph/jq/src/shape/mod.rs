//! What is known of a value before a run.
//!
//! A shape may allow more than a run can give, but never less. Shapes that grow too large become
//! unknown, so that inference costs O(1) for each node.
//!
//! A shape also has hints, such as a [`Format`] or a [`Gap`]. They rule no value out, and so give only
//! warnings.

mod hints;
mod json_schema;
mod values;

pub use hints::{Format, Gap, Tested, Unit};

pub(crate) use hints::hint;
use values::Domain;

use flowgraph_value::{Text, Value, with_article};
use indexmap::IndexMap;
use std::sync::Arc;

const MOST_DEPTH: u32 = 16;
const MOST_WEIGHT: u32 = 2048;

pub(crate) const NULL: u8 = 1;
pub(crate) const FALSE: u8 = 1 << 1;
pub(crate) const TRUE: u8 = 1 << 2;
pub(crate) const BOOLEAN: u8 = FALSE | TRUE;
pub(crate) const NUMBER: u8 = 1 << 3;
pub(crate) const STRING: u8 = 1 << 4;
pub(crate) const ARRAY: u8 = 1 << 5;
pub(crate) const OBJECT: u8 = 1 << 6;
pub(crate) const ALL: u8 = (1 << 7) - 1;

pub(crate) const TYPES: [(&str, u8); 6] = [
    ("null", NULL),
    ("boolean", BOOLEAN),
    ("number", NUMBER),
    ("string", STRING),
    ("array", ARRAY),
    ("object", OBJECT),
];

/// The values that something may have. The default allows none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The bits of [`TYPES`].
    types: u8,
    /// The bits of [`hint`].
    hints: u8,
    /// The hints of its parts, at any depth.
    inner_hints: u8,
    format: Option<Format>,
    /// Of strings and numbers; `None` if it has all.
    domain: Option<Arc<Domain>>,
    /// Of an array; `None` if unknown.
    element: Option<Arc<Self>>,
    /// Of an object; `None` if unknown.
    record: Option<Arc<Record>>,
    depth: u32,
    weight: u32,
}

/// What is known of the members of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// A key that may be absent has null in its shape.
    pub fields: IndexMap<Text, Shape, foldhash::fast::RandomState>,
    /// What is known of other keys.
    pub rest: Rest,
}

/// What is known of the keys that a record does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rest {
    /// There are none.
    Closed,
    /// A schema lists the keys, without ruling others out.
    Open,
    /// There may be any.
    Unknown,
}

#[inline]
fn bit(type_name: &str) -> u8 {
    let name = if type_name == "integer" { "number" } else { type_name };
    TYPES.iter().find(|(known, _)| *known == name).map_or(ALL, |(_, bit)| *bit)
}

impl Shape {
    fn new(types: u8, element: Option<Arc<Self>>, record: Option<Arc<Record>>) -> Self {
        let (element, record) =
            (element.filter(|_| types & ARRAY != 0), record.filter(|_| types & OBJECT != 0));
        let children =
            element.as_deref().into_iter().chain(record.iter().flat_map(|r| r.fields.values()));
        let (mut depth, mut weight, mut inner_hints) = (0, 0, 0);
        for child in children {
            depth = depth.max(child.depth + 1);
            weight += child.weight + 1;
            inner_hints |= child.hints | child.inner_hints;
        }
        if depth > MOST_DEPTH || weight > MOST_WEIGHT {
            return Self::of_types(types);
        }
        Self { types, inner_hints, element, record, depth, weight, ..Self::default() }
    }

    /// The same, with other parts.
    fn with_parts(&self, element: Option<Arc<Self>>, record: Option<Arc<Record>>) -> Self {
        let (hints, format, domain) = (self.hints, self.format, self.domain.clone());
        Self { hints, format, domain, ..Self::new(self.types, element, record) }
    }

    #[inline]
    pub(crate) fn of_types(types: u8) -> Self {
        Self { types, ..Self::default() }
    }

    #[inline]
    pub(crate) fn types(&self) -> u8 {
        self.types
    }

    /// Any value.
    #[inline]
    pub fn unknown() -> Self {
        Self { types: ALL, ..Self::default() }
    }

    /// Any value of one JSON type.
    #[inline]
    pub fn of_type(name: &str) -> Self {
        Self { types: bit(name), ..Self::default() }
    }

    /// An array of these elements.
    pub fn array(element: Self) -> Self {
        Self::new(ARRAY, Some(element.into()), None)
    }

    /// An object with these members.
    pub fn object<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Self)>, rest: Rest) -> Self {
        let fields = fields.into_iter().map(|(key, shape)| (key.into(), shape)).collect();
        Self::new(OBJECT, None, Some(Record { fields, rest }.into()))
    }

    /// Values with the types and keys of this one.
    pub fn of_value(value: &Value) -> Self {
        match value {
            Value::Array(elements) => Self::array(elements.iter().map(Self::of_value).collect()),
            Value::Object(members) => {
                Self::object(members.iter().map(|(k, v)| (k, Self::of_value(v))), Rest::Closed)
            }
            scalar => Self::of_type(scalar.type_name()),
        }
    }

    /// What an error route gives for an item of this shape.
    #[must_use]
    pub fn error_record(self) -> Self {
        let text = Self::of_type("string");
        let error = [("code", text.clone()), ("message", text), ("details", Self::unknown())];
        Self::object([("error", Self::object(error, Rest::Closed)), ("item", self)], Rest::Closed)
    }

    /// Whether it has values of this JSON type.
    #[inline]
    pub fn may_be(&self, type_name: &str) -> bool {
        self.types & bit(type_name) != 0
    }

    /// Whether it has values other than null, and none of them is of one of these types.
    pub fn rules_out<'a>(&self, type_names: impl IntoIterator<Item = &'a str>) -> bool {
        let (own, wanted) =
            (self.types & !NULL, type_names.into_iter().fold(0, |all, name| all | bit(name)));
        own != 0 && own & wanted == 0
    }

    /// Its types other than null, in words.
    pub fn describe(&self) -> String {
        let names = self.type_names().filter(|name| *name != "null").map(with_article);
        names.collect::<Vec<_>>().join(" or ")
    }

    /// The JSON types of its values.
    pub fn type_names(&self) -> impl Iterator<Item = &'static str> {
        TYPES.into_iter().filter(|(_, bit)| self.types & bit != 0).map(|(name, _)| name)
    }

    /// Whether it has values of this JSON type, and no others but null.
    pub fn is(&self, type_name: &str) -> bool {
        self.types & !NULL != 0 && self.types & !NULL & !bit(type_name) == 0
    }

    /// Whether null is its one value.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.types == NULL
    }

    /// Whether it has no value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.types == 0
    }

    /// What is known of the members of its objects.
    #[inline]
    pub fn record(&self) -> Option<&Record> {
        self.record.as_deref()
    }

    /// What the array's elements are.
    pub fn element(&self) -> Self {
        match &self.element {
            _ if self.types & ARRAY == 0 => Self::default(),
            Some(element) => (**element).clone(),
            None => Self::unknown(),
        }
    }

    /// What `.[]` gives.
    pub fn contents(&self) -> Self {
        match self.record() {
            _ if self.types & OBJECT == 0 => self.element(),
            Some(Record { fields, rest: Rest::Closed }) => {
                fields.values().cloned().chain([self.element()]).collect()
            }
            _ => Self::unknown(),
        }
    }

    /// What `.key` gives.
    pub fn field(&self, key: &str) -> Self {
        let own = match self.record() {
            _ if self.types & OBJECT == 0 => Self::default(),
            Some(record) => record.field(key),
            None => Self::unknown(),
        };
        own.or_null_of(self)
    }

    /// Its values, and null where `parent` is null.
    pub(crate) fn or_null_of(self, parent: &Self) -> Self {
        let (types, gaps) = (parent.types & NULL, parent.hints & hint::GAPS);
        Self { types: self.types | types, hints: self.hints | gaps, ..self }
    }

    /// Its values and null.
    #[must_use]
    #[inline]
    pub fn or_null(self) -> Self {
        Self { types: self.types | NULL, ..self }
    }

    /// Its values but null.
    #[must_use]
    #[inline]
    pub fn without_null(self) -> Self {
        Self { types: self.types & !NULL, hints: self.hints & !hint::GAPS, ..self }
    }

    /// Only the values of one type.
    #[must_use]
    pub fn only(&self, type_name: &str) -> Self {
        self.within(bit(type_name))
    }

    /// The values of all other types.
    #[must_use]
    pub fn except(&self, type_name: &str) -> Self {
        self.within(!bit(type_name))
    }

    /// Only the values of these types.
    pub(crate) fn within(&self, types: u8) -> Self {
        let types = self.types & types;
        if types == self.types {
            return self.clone();
        }
        Self {
            hints: self.hints & hint::of_types(types),
            format: self.format.filter(|format| types & format.type_bit() != 0),
            domain: self.domain_within(types),
            ..Self::new(types, self.element.clone(), self.record.clone())
        }
    }

    /// Any value, at every depth. What was known stays as a hint.
    #[must_use]
    pub fn opened(&self) -> Self {
        let record = self.record().map(|record| Record {
            fields: record
                .fields
                .iter()
                .map(|(key, shape)| (key.clone(), shape.opened()))
                .collect(),
            rest: record.rest.max(Rest::Open),
        });
        let element = self.element.as_ref().map(|element| element.opened().into());
        let usual = self.usual().with_parts(None, None);
        Self {
            hints: self.hints & !hint::CONSTANT,
            format: self.format,
            domain: Some(Arc::new(Domain::Usually(usual))),
            ..Self::new(ALL, element, record.map(Arc::new))
        }
    }

    /// The values of either.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        if other.is_empty() || self == other {
            return self.clone();
        } else if self.is_empty() {
            return other.clone();
        }
        let element = match (self.types & ARRAY, other.types & ARRAY) {
            (0, _) => other.element.clone(),
            (_, 0) => self.element.clone(),
            _ => self.element.as_ref().zip(other.element.as_ref()).map(|(a, b)| a.or(b).into()),
        };
        let member = |ours: &Record, theirs: &Record, key: &str| {
            let shape = ours.field(key).or(&theirs.field(key));
            let is_uneven = ours.lacks(key) || theirs.lacks(key);
            if is_uneven { shape.or_gap(Gap::Uneven) } else { shape }
        };
        let record = match (self.types & OBJECT, other.types & OBJECT) {
            (0, _) => other.record.clone(),
            (_, 0) => self.record.clone(),
            _ => self.combine(other, member),
        };
        Self {
            hints: (self.hints | other.hints) & !hint::CONSTANT,
            format: self.format_with(other),
            domain: self.domain_with(other),
            ..Self::new(self.types | other.types, element, record)
        }
    }

    /// The objects of `self` with the members of those of `over` set on them.
    #[must_use]
    pub fn overlaid(&self, over: &Self) -> Self {
        let member = |under: &Record, over: &Record, key: &str| match over.field(key) {
            _ if over.lacks(key) => under.field(key),
            shape if shape.may_be("null") && !under.lacks(key) => {
                shape.unhinted(hint::ABSENT | hint::UNEVEN).or(&under.field(key))
            }
            shape => shape,
        };
        Self::new(self.types & over.types & OBJECT, None, self.combine(over, member))
    }

    /// Those of its values in which `.key` gives one of `member`.
    pub(crate) fn where_field(&self, key: &Text, member: Self) -> Self {
        let whole = if member.may_be("null") { self.clone() } else { self.within(OBJECT) };
        let mut record = self.record().cloned().unwrap_or_else(Record::unknown);
        // A test does not make a key known that a schema leaves out.
        if self.types & OBJECT == 0
            || record.rest != Rest::Unknown && !record.fields.contains_key(key)
        {
            return self.clone();
        }
        record.fields.insert(key.clone(), member);
        whole.with_parts(whole.element.clone(), Some(record.into()))
    }

    /// Its objects, less one key and plus some others.
    #[must_use]
    pub fn edited(&self, unset: &[Text], set: impl IntoIterator<Item = (Text, Self)>) -> Self {
        let mut set = set.into_iter().peekable();
        // Most edits set keys to what they could be already, and then share the record.
        if let Some(record) = self.record().filter(|_| unset.is_empty() && self.types == OBJECT) {
            while set.next_if(|(key, shape)| record.fields.get(key) == Some(shape)).is_some() {}
            if set.peek().is_none() {
                return self.clone();
            }
        }
        let mut record = self.record().cloned().unwrap_or_else(Record::unknown);
        let gone: foldhash::HashSet<_> = unset.iter().collect();
        record.fields.retain(|key, _| !gone.contains(key));
        record.fields.extend(set);
        Self::new(self.types & OBJECT, None, Some(record.into()))
    }

    /// What jq's `+` gives.
    #[must_use]
    pub fn plus(&self, other: &Self) -> Self {
        let scalars = Self::of_types(self.types & other.types & (NUMBER | STRING));
        let arrays = (self.types & other.types & ARRAY != 0)
            .then(|| Self::array(self.element().or(&other.element())));
        let either =
            [(self, other), (other, self)].into_iter().filter(|(one, _)| one.may_be("null"));
        let sum: Self = [scalars, self.overlaid(other)]
            .into_iter()
            .chain(arrays)
            .chain(either.map(|(_, rest)| rest.clone()))
            .collect();
        let both = if self.gap().is_some() && other.gap().is_some() { hint::GAPS } else { 0 };
        let fraction = (self.hints | other.hints) & hint::FRACTION;
        let hints = (sum.hints & both | fraction) & hint::of_types(sum.types);
        Self { hints, ..sum }
    }

    fn combine(
        &self,
        other: &Self,
        member: impl Fn(&Record, &Record, &str) -> Self,
    ) -> Option<Arc<Record>> {
        self.record().or(other.record())?;
        let unknown = Record::unknown();
        let (ours, theirs) =
            (self.record().unwrap_or(&unknown), other.record().unwrap_or(&unknown));
        let keys = ours
            .fields
            .keys()
            .chain(theirs.fields.keys().filter(|key| !ours.fields.contains_key(*key)));
        let fields = keys.map(|key| (key.clone(), member(ours, theirs, key))).collect();
        Some(Record { fields, rest: ours.rest.max(theirs.rest) }.into())
    }
}

impl Record {
    fn unknown() -> Self {
        Self { fields: IndexMap::default(), rest: Rest::Unknown }
    }

    fn lacks(&self, key: &str) -> bool {
        self.rest == Rest::Closed && !self.fields.contains_key(key)
    }

    fn field(&self, key: &str) -> Shape {
        let absent =
            || if self.rest == Rest::Closed { Shape::of_type("null") } else { Shape::unknown() };
        self.fields.get(key).cloned().unwrap_or_else(absent)
    }
}

/// The values of any of the shapes.
impl FromIterator<Self> for Shape {
    fn from_iter<I: IntoIterator<Item = Self>>(shapes: I) -> Self {
        shapes.into_iter().reduce(|all, next| all.or(&next)).unwrap_or_default()
    }
}
