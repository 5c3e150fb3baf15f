//! A state as bytes. A number takes seven bits a byte, and what is shared is written once.

use super::{
    Archive, Identity, Lazy, PAGE, Place, Saved, Sink, identity_of_text, identity_of_value,
};
use flowgraph::{Number, Object, Text, Value};
use std::any::Any;
use std::sync::Arc;

/// Before a part, and before what may be shared. A higher number refers to earlier bytes by their place.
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

/// The length of a part is written after its content, in room that was left for it.
const BYTES_OF_LENGTH: usize = 6;

/// No state nests this deep, and reading one that nests much deeper would exhaust the stack.
const DEEPEST: u32 = 512;

/// Makes the bytes of a state. All that it is given must live until it is done.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    places: foldhash::HashMap<Identity, u64>,
    /// Keeps the address of a text or value from being used for another meanwhile.
    held: Vec<Value>,
    /// The archive whose bytes it begins with.
    earlier: Option<Arc<Archive>>,
}

impl Writer {
    pub(super) fn after(archive: Arc<Archive>, bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), earlier: Some(archive), ..Self::default() }
    }

    /// The archive to which it adds a root, if it does.
    pub fn earlier(&self) -> Option<&Arc<Archive>> {
        self.earlier.as_ref()
    }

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
        if let Some(place) = self.earlier.as_ref().and_then(|it| it.place_of(identity)) {
            return self.number(FIRST_PLACE + place as u64);
        }
        let here = self.bytes.len() as u64;
        match *self.places.entry(identity).or_insert(here) {
            place if place < here => self.number(FIRST_PLACE + place),
            _ => {
                self.number(FIRST_SIGHT);
                save(self);
            }
        }
    }

    fn part(&mut self, save: impl FnOnce(&mut Self)) {
        self.number(FIRST_SIGHT);
        self.bytes.extend([0; BYTES_OF_LENGTH]);
        let (start, places) = (self.bytes.len(), self.places.len());
        save(self);
        let (room, mut length) = (start - BYTES_OF_LENGTH, self.bytes.len() - start);
        // Spare room is given up, unless that would move something that has a place.
        let is_movable = self.places.len() == places;
        let mut end = room;
        while end == room || end < start && (length > 0 || !is_movable) {
            self.bytes[end] = length as u8 | 0x80;
            (end, length) = (end + 1, length >> 7);
        }
        self.bytes[end - 1] &= 0x7f;
        self.bytes.drain(end..start);
    }

    fn holds(&self, place: &Place) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, &place.archive))
    }

    fn earlier_part(&mut self, place: &Place) {
        self.number(FIRST_PLACE + place.at as u64);
    }
}

/// The shared things that have been read.
#[derive(Default)]
pub(super) struct Known {
    /// By the place of its bytes: each, and where those end.
    things: foldhash::HashMap<usize, (Box<dyn Any + Send + Sync>, usize)>,
    pub(super) places: foldhash::HashMap<Identity, usize>,
}

/// The bytes of a [`Writer`], as far as they have been read.
pub struct Source<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Set if parts are left unread.
    archive: Option<&'a Arc<Archive>>,
    known: Known,
    depth: u32,
}

impl<'a> Source<'a> {
    /// At their start.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::within(bytes, None, Known::default())
    }

    pub(super) fn within(bytes: &'a [u8], archive: Option<&'a Arc<Archive>>, known: Known) -> Self {
        Self { bytes, at: 0, archive, known, depth: 0 }
    }

    pub(super) fn into_known(self) -> Known {
        self.known
    }

    /// Reads what comes next.
    pub fn load<T: Saved>(&mut self) -> Option<T> {
        T::load(self)
    }

    /// Reads what is at another place, and comes back.
    pub(super) fn load_at<T>(
        &mut self,
        at: usize,
        load: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let before = std::mem::replace(&mut self.at, at);
        let loaded = load(self)?;
        self.at = before;
        Some(loaded)
    }

    fn nested<T>(&mut self, load: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= DEEPEST)?;
        let loaded = load(self)?;
        self.depth -= 1;
        Some(loaded)
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    /// Reads a [number](Sink::number).
    pub fn number(&mut self) -> Option<u64> {
        let (mut number, mut shift) = (0, 0);
        while shift < u64::BITS && self.at < self.bytes.len() {
            let byte = self.bytes[self.at];
            self.at += 1;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(number);
            }
            shift += 7;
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

    /// The same for what a collection is best made from at once.
    pub(super) fn list<T: Saved>(&mut self) -> Option<Vec<T>> {
        let count: usize = self.load()?;
        let mut list = Vec::with_capacity(count.min(PAGE));
        for _ in 0..count {
            list.push(self.load()?);
        }
        Some(list)
    }

    /// Reads or skips a [part](Sink::part).
    pub(super) fn part<T: Saved>(&mut self) -> Option<Lazy<T>> {
        let at = match self.number()? {
            FIRST_SIGHT => {
                let length = self.load()?;
                self.take(length)?;
                self.at - length
            }
            form => usize::try_from(form.checked_sub(FIRST_PLACE)?).ok()?,
        };
        match self.archive {
            Some(archive) => Some(Lazy::stored(Place { archive: archive.clone(), at })),
            None => self.load_at(at, T::load).map(Lazy::from),
        }
    }

    /// Reads what may be [shared](Sink::shared). All that `identify` gives an identity is read
    /// once, also if it was saved as unshared, since a later root of an archive may refer to it.
    pub(super) fn shared<T: Clone + Send + Sync + 'static>(
        &mut self,
        identify: fn(&T) -> Option<Identity>,
        load: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let here = self.at;
        let Some(place) = self.number()?.checked_sub(FIRST_PLACE) else {
            self.at = here;
            return self.shared_here(identify, load);
        };
        self.load_at(usize::try_from(place).ok()?, |source| source.shared_here(identify, load))
    }

    fn shared_here<T: Clone + Send + Sync + 'static>(
        &mut self,
        identify: fn(&T) -> Option<Identity>,
        load: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let place = self.at;
        if let Some((thing, end)) = self.known.things.get(&place) {
            self.at = *end;
            return thing.downcast_ref().cloned();
        }
        let form = self.number().filter(|form| *form < FIRST_PLACE)?;
        let loaded = self.nested(load)?;
        if form == FIRST_SIGHT || identify(&loaded).is_some() {
            self.known.things.insert(place, (Box::new(loaded.clone()), self.at));
            if let Some(identity) = self.archive.and_then(|_| identify(&loaded)) {
                self.known.places.insert(identity, place);
            }
        }
        Some(loaded)
    }

    pub(super) fn text(&mut self) -> Option<Text> {
        let load = |source: &mut Self| {
            let length = source.load()?;
            Some(str::from_utf8(source.take(length)?).ok()?.into())
        };
        // Most texts are short, and need no look-up.
        if self.bytes.get(self.at) == Some(&(UNSHARED as u8)) {
            self.at += 1;
            return load(self);
        }
        self.shared(identity_of_text, load)
    }

    pub(super) fn value(&mut self) -> Option<Value> {
        match self.number()? {
            NULL => Some(Value::Null),
            BOOL => self.load().map(Value::Bool),
            INTEGER => self.load::<i64>().map(Value::from),
            FLOAT => self.number().map(|bits| f64::from_bits(bits).into()),
            DIGITS => Number::parse(&self.text()?).map(Value::from),
            STRING => self.text().map(Value::String),
            ARRAY => self.shared(identity_of_value, |source| {
                source.all::<Value, Vec<_>>().map(|all| Value::Array(all.into()))
            }),
            OBJECT => self.shared(identity_of_value, |source| {
                source.all::<(Text, Value), Object>().map(Value::Object)
            }),
            _ => None,
        }
    }
}
