//! What is known of a value before a run.
//!
//! A shape may allow more than a run can give, but never less. Shapes that grow too large become
//! unknown, so that inference costs O(1) for each node.

mod json_schema;

use flowgraph_value::{Text, Value, with_article};
use indexmap::IndexMap;
use std::sync::Arc;

const MOST_DEPTH: u32 = 16;
const MOST_WEIGHT: u32 = 2048;

const TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];
const NULL: u8 = 1;
const ARRAY: u8 = 1 << 4;
const OBJECT: u8 = 1 << 5;
const ALL: u8 = (1 << 6) - 1;

/// The values that something may have. The default allows none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// A bit for each of [`TYPES`].
    types: u8,
    /// Of an array; `None` if unknown.
    element: Option<Arc<Self>>,
    /// Of an object; `None` if unknown.
    record: Option<Arc<Record>>,
    depth: u32,
    weight: u32,
}

/// What is known of the members of an object.
#[derive(Clone, Debug, PartialEq)]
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
    TYPES.iter().position(|known| *known == name).map_or(ALL, |position| 1 << position)
}

impl Shape {
    fn new(types: u8, element: Option<Arc<Self>>, record: Option<Arc<Record>>) -> Self {
        let (element, record) =
            (element.filter(|_| types & ARRAY != 0), record.filter(|_| types & OBJECT != 0));
        let children =
            element.as_deref().into_iter().chain(record.iter().flat_map(|r| r.fields.values()));
        let (depth, weight) =
            children.fold((0, 0), |(d, w), child| (d.max(child.depth + 1), w + child.weight + 1));
        if depth > MOST_DEPTH || weight > MOST_WEIGHT {
            return Self { types, ..Self::default() };
        }
        Self { types, element, record, depth, weight }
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
        let names =
            TYPES[1..].iter().filter(|name| self.may_be(name)).map(|name| with_article(name));
        names.collect::<Vec<_>>().join(" or ")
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
        Self { types: own.types | self.types & NULL, ..own }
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
        Self { types: self.types & !NULL, ..self }
    }

    /// Only the values of one type.
    #[must_use]
    pub fn only(&self, type_name: &str) -> Self {
        Self::new(self.types & bit(type_name), self.element.clone(), self.record.clone())
    }

    /// Any value, at every depth. What was known of keys stays as a hint.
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
        Self::new(ALL, element, record.map(Arc::new))
    }

    /// The values of either.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let element = match (self.types & ARRAY, other.types & ARRAY) {
            (0, _) => other.element.clone(),
            (_, 0) => self.element.clone(),
            _ => self.element.as_ref().zip(other.element.as_ref()).map(|(a, b)| a.or(b).into()),
        };
        let record = match (self.types & OBJECT, other.types & OBJECT) {
            (0, _) => other.record.clone(),
            (_, 0) => self.record.clone(),
            _ => self.combine(other, |ours, theirs, key| ours.field(key).or(&theirs.field(key))),
        };
        Self::new(self.types | other.types, element, record)
    }

    /// The objects of `self` with the members of those of `over` set on them.
    #[must_use]
    pub fn overlaid(&self, over: &Self) -> Self {
        let member = |under: &Record, over: &Record, key: &str| match over.field(key) {
            shape if shape.may_be("null") => shape.or(&under.field(key)),
            shape => shape,
        };
        Self::new(self.types & over.types & OBJECT, None, self.combine(over, member))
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
        let scalars = Self {
            types: self.types & other.types & (bit("number") | bit("string")),
            ..Self::default()
        };
        let arrays = (self.types & other.types & ARRAY != 0)
            .then(|| Self::array(self.element().or(&other.element())));
        let either =
            [(self, other), (other, self)].into_iter().filter(|(one, _)| one.may_be("null"));
        [scalars, self.overlaid(other)]
            .into_iter()
            .chain(arrays)
            .chain(either.map(|(_, rest)| rest.clone()))
            .collect()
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
