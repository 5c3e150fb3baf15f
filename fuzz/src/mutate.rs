//! Mutations of a document's tree. Most changes of its bytes would get no further than the parser.

use flowgraph::{Object, Value};
use std::sync::LazyLock;

/// Keys and values for the trees: all that the flow schema and the ops schema name, and `words.yaml`.
static WORDS: LazyLock<Words> = LazyLock::new(|| {
    let mut words = Words::default();
    words.add_schema(&include_str!("../../docs/flow.schema.json").parse().unwrap());
    words.add_schema(&flowgraph_ops::ops_schema());
    let listed = crate::document(include_bytes!("../words.yaml")).unwrap();
    words.keys.extend(listed["keys"].elements().iter().filter_map(Value::as_str).map(Into::into));
    words.values.extend_from_slice(listed["values"].elements());
    words.members.extend(listed["members"].elements().iter().filter_map(Value::as_object).cloned());
    words
});

#[derive(Default)]
struct Words {
    keys: Vec<String>,
    values: Vec<Value>,
    /// Keys with values that suit them.
    members: Vec<Object>,
}

impl Words {
    fn add_schema(&mut self, schema: &Value) {
        for part in parts(schema) {
            self.keys.extend(part["properties"].members().map(|(key, _)| key.to_string()));
            self.values.extend(part["enum"].elements().iter().chain(part.get("const")).cloned());
        }
    }
}

/// A value and all that is inside it, in document order.
fn parts(value: &Value) -> Vec<&Value> {
    let (mut all, mut due) = (Vec::new(), vec![value]);
    while let Some(value) = due.pop() {
        all.push(value);
        let first = due.len();
        due.extend(value.elements().iter().chain(value.members().map(|(_, inner)| inner)));
        due[first..].reverse();
    }
    all
}

/// The tree with the part of this number replaced.
fn replaced(value: &Value, number: &mut isize, new: &Value) -> Value {
    *number -= 1;
    match value {
        _ if *number == -1 => new.clone(),
        _ if *number < 0 => value.clone(),
        Value::Array(elements) => elements.iter().map(|e| replaced(e, number, new)).collect(),
        Value::Object(members) => {
            Value::Object(members.iter().map(|(k, v)| (k, replaced(v, number, new))).collect())
        }
        scalar => scalar.clone(),
    }
}

struct Dice(fastrand::Rng);

impl Dice {
    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.0.usize(..choices.len())]
    }

    /// Changes one part of `tree`, perhaps with a part of `donor`.
    fn change(&mut self, tree: &Value, donor: &Value) -> Value {
        let (own, donated) = (parts(tree), parts(donor));
        let number = self.0.usize(..own.len());
        let old = own[number];
        let alike: Vec<_> = donated.iter().copied().filter(|part| is_alike(old, part)).collect();
        let other = match self.0.u8(..4) {
            0 => self.pick(&WORDS.values),
            1 => self.pick(&donated),
            _ if alike.is_empty() => self.pick(&WORDS.values),
            _ => self.pick(&alike),
        };
        let new = match old {
            Value::Object(members) if self.0.u8(..5) > 0 => self.object(members.clone(), other),
            Value::Array(elements) if self.0.u8(..5) > 0 => self.array(elements.to_vec(), other),
            Value::String(text) if std::ptr::eq(tree, donor) && self.0.bool() => {
                let (mut bytes, room) = (text.as_bytes().to_vec(), text.len() + 48);
                bytes.resize(room, 0);
                let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), room);
                String::from_utf8_lossy(&bytes[..length]).into_owned().into()
            }
            Value::Number(_) if self.0.bool() => self.0.i64(-1..12).into(),
            _ => other.clone(),
        };
        replaced(tree, &mut (number as isize), &new)
    }

    fn object(&mut self, mut members: Object, other: &Value) -> Value {
        match self.0.u8(..5) {
            0 if !members.is_empty() => {
                let key = members.keys().nth(self.0.usize(..members.len())).unwrap().clone();
                members.remove(&key);
            }
            1 => _ = members.insert(self.pick(&WORDS.keys).as_str(), other),
            2 | 3 => members.extend(self.pick(&WORDS.members).iter()),
            _ => members.extend(other.members().filter(|_| self.0.bool())),
        }
        members.into()
    }

    fn array(&mut self, mut elements: Vec<Value>, other: &Value) -> Value {
        let (length, at) = (elements.len(), self.0.usize(..=elements.len()));
        match self.0.u8(..5) {
            0 if at < length => _ = elements.remove(at),
            1 if at < length => elements.swap(at, self.0.usize(..length)),
            2 if at < length => elements.insert(self.0.usize(..length), elements[at].clone()),
            3 => elements.truncate(at),
            _ if other.elements().is_empty() => elements.insert(at, other.clone()),
            _ => elements.insert(at, self.pick(other.elements()).clone()),
        }
        elements.into()
    }
}

/// Whether one could well stand in the other's place.
fn is_alike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => one.keys().any(|key| other.contains_key(key)),
        (Value::Array(one), Value::Array(other)) => {
            one.first().zip(other.first()).is_none_or(|(one, other)| is_alike(one, other))
        }
        _ => one.type_name() == other.type_name(),
    }
}

fn write(tree: &Value, out: &mut [u8]) -> Option<usize> {
    let text = tree.to_string();
    out.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(text.len())
}

/// How a target reads its input as a tree.
pub type Read = fn(&[u8]) -> Option<Value>;

/// Changes the tree in `data[..size]`, or in one case of eight its bytes.
pub fn mutate(read: Read, data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut dice = Dice(fastrand::Rng::with_seed(seed.into()));
    let tree = (dice.0.u8(..8) > 0).then(|| read(&data[..size])).flatten();
    tree.and_then(|tree| write(&dice.change(&tree, &tree), &mut data[..most]))
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, most))
}

/// Writes one tree with a part of another.
pub fn cross(read: Read, one: &[u8], other: &[u8], out: &mut [u8], seed: u32) -> usize {
    let mut dice = Dice(fastrand::Rng::with_seed(seed.into()));
    let trees = read(one).zip(read(other));
    trees.and_then(|(one, other)| write(&dice.change(&one, &other), out)).unwrap_or(0)
}

/// Makes a target mutate the trees that this function reads.
#[macro_export]
macro_rules! mutate_trees {
    ($read:expr) => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate::mutate($read, data, size, most, seed)
        });
        libfuzzer_sys::fuzz_crossover!(|one: &[u8], other: &[u8], out: &mut [u8], seed: u32| {
            $crate::mutate::cross($read, one, other, out, seed)
        });
    };
}
