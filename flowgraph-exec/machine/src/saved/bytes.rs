//! A state as bytes. A number takes seven bits a byte, and what is shared is written once.

use super::{Identity, Saved, Sink, identity_of_text, identity_of_value};
use flowgraph::{Number, Object, Text, Value};
use std::any::Any;

/// Before what may be shared. A higher number refers to the shared thing with that place.
const UNSHARED: u64 = 0;
const FIRST_SIGHT: u64 = 1;
const FIRST_PLACE: u64 = 2;

const NULL: u64 = 0;
const BOOL: u64 = 1;
const INTEGER: u64 = 2;
const FLOAT: u64 = 3;
const DIGITS: u64 = 4;
const STRING: u64 = 5;
const ARRAY: u64 = 6;
const OBJECT: u64 = 7;

/// No state nests this deep, and reading one that nests much deeper would exhaust the stack.
const DEEPEST: u32 = 512;

/// Makes the bytes of a state. All that it is given must live until it is done.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    places: foldhash::HashMap<Identity, u64>,
    /// Keeps the address of a text or value from being used for another meanwhile.
    held: Vec<Value>,
}

impl Writer {
    /// All that has been written.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn tagged(&mut self, tag: u64, content: &impl Saved) {
        self.number(tag);
        content.save(self);
    }
}

impl Sink for Writer {
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn text(&mut self, text: &Text) {
        let identity = identity_of_text(text);
        self.shared(identity, |writer| {
            writer.held.extend(identity.map(|_| text.into()));
            writer.number(text.len() as u64);
            writer.bytes.extend_from_slice(text.as_bytes());
        });
    }

    fn value(&mut self, value: &Value) {
        let identity = identity_of_value(value);
        let hold = |writer: &mut Self| writer.held.extend(identity.map(|_| value.clone()));
        match value {
            Value::Null => self.number(NULL),
            Value::Bool(truth) => self.tagged(BOOL, truth),
            Value::Number(number) => match number.as_i64() {
                Some(integer) => self.tagged(INTEGER, &integer),
                None if number.is_long() || number.as_i128().is_some() => {
                    self.tagged(DIGITS, &number.to_string());
                }
                None => self.tagged(FLOAT, &number.as_f64().to_bits()),
            },
            Value::String(text) => self.tagged(STRING, text),
            Value::Array(array) => {
                self.number(ARRAY);
                self.shared(identity, |writer| {
                    hold(writer);
                    writer.all(array.iter());
                });
            }
            Value::Object(object) => {
                self.number(OBJECT);
                self.shared(identity, |writer| {
                    hold(writer);
                    writer.number(object.len() as u64);
                    for (key, member) in object.iter() {
                        writer.text(key);
                        writer.value(member);
                    }
                });
            }
        }
    }

    fn room(&mut self, _: usize) {}

    fn shared(&mut self, identity: Option<Identity>, save: impl FnOnce(&mut Self)) {
        let Some(identity) = identity else {
            self.number(UNSHARED);
            return save(self);
        };
        let next = FIRST_PLACE + self.places.len() as u64;
        match *self.places.entry(identity).or_insert(next) {
            place if place < next => self.number(place),
            _ => {
                self.number(FIRST_SIGHT);
                save(self);
            }
        }
    }
}

/// The bytes of a [`Writer`] that have yet to be read.
pub struct Source<'a> {
    bytes: &'a [u8],
    shared: Vec<Box<dyn Any>>,
    depth: u32,
}

impl<'a> Source<'a> {
    /// At their start.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Vec::new(), depth: 0 }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.bytes
    }

    /// Reads the next part.
    pub fn load<T: Saved>(&mut self) -> Option<T> {
        T::load(self)
    }

    /// Reads a [number](Sink::number).
    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.bytes.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(number);
            }
        }
        None
    }

    /// Reads a number that must be this one.
    pub fn expect(&mut self, number: u64) -> Option<()> {
        (self.number()? == number).then_some(())
    }

    /// Reads [all](Sink::all) elements of a collection.
    pub fn all<T: Saved, C: FromIterator<T>>(&mut self) -> Option<C> {
        (0..self.number()?).map(|_| self.load()).collect()
    }

    /// Reads what may be [shared](Sink::shared).
    pub fn shared<T: Clone + 'static>(
        &mut self,
        load: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let form = self.number()?;
        if let Some(place) = form.checked_sub(FIRST_PLACE) {
            return self.shared.get(usize::try_from(place).ok()?)?.downcast_ref().cloned();
        }
        let place = (form == FIRST_SIGHT).then(|| {
            self.shared.push(Box::new(()));
            self.shared.len() - 1
        });
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= DEEPEST)?;
        let loaded = load(self)?;
        self.depth -= 1;
        if let Some(place) = place {
            self.shared[place] = Box::new(loaded.clone());
        }
        Some(loaded)
    }

    pub(super) fn text(&mut self) -> Option<Text> {
        self.shared(|source| {
            let length = source.load()?;
            Some(str::from_utf8(source.bytes.split_off(..length)?).ok()?.into())
        })
    }

    pub(super) fn value(&mut self) -> Option<Value> {
        match self.number()? {
            NULL => Some(Value::Null),
            BOOL => self.load().map(Value::Bool),
            INTEGER => self.load::<i64>().map(Value::from),
            FLOAT => self.number().map(|bits| f64::from_bits(bits).into()),
            DIGITS => Number::parse(&self.text()?).map(Value::from),
            STRING => self.text().map(Value::String),
            ARRAY => self
                .shared(|source| source.all::<Value, Vec<_>>().map(|all| Value::Array(all.into()))),
            OBJECT => {
                self.shared(|source| source.all::<(Text, Value), Object>().map(Value::Object))
            }
            _ => None,
        }
    }
}
