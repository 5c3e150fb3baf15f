//! The memory that a state holds. What is shared counts once.

use super::{Identity, Sink, identity_of_text, identity_of_value};
use flowgraph::{Text, Value};

/// A value up to this size has no part that is worth looking up.
const SMALL: u64 = 256;

/// Counts bytes as [`Value::size`] does.
pub struct Census {
    bytes: u64,
    visits: u64,
    /// How many levels of a value are searched for shared parts. Those below count in full.
    depth: u32,
    seen: foldhash::HashSet<Identity>,
}

impl Census {
    /// One that looks so far into values. The less deep, the quicker, and the more it may count.
    pub fn new(depth: u32) -> Self {
        Self { bytes: 0, visits: 0, depth, seen: Default::default() }
    }

    /// The sum so far.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// How much work it has been.
    pub fn visits(&self) -> u64 {
        self.visits
    }

    fn add(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    fn count(&mut self, value: &Value, depth: u32) {
        self.visits += 1;
        if let Value::String(text) = value {
            return self.text(text);
        }
        self.shared(identity_of_value(value), |census| {
            let mut own = value.size();
            if depth > 0 && own > SMALL {
                for part in value.elements().iter().chain(value.members().map(|(_, it)| it)) {
                    own =
                        own.saturating_sub(part.as_str().map_or(part.size(), |it| it.len() as u64));
                    census.count(part, depth - 1);
                }
            }
            census.add(own);
        });
    }
}

impl Sink for Census {
    #[inline]
    fn number(&mut self, _: u64) {
        self.visits += 1;
    }

    fn text(&mut self, text: &Text) {
        self.shared(identity_of_text(text), |census| census.add(text.len() as u64));
    }

    fn value(&mut self, value: &Value) {
        self.count(value, self.depth);
    }

    #[inline]
    fn room(&mut self, bytes: usize) {
        self.add(bytes as u64);
    }

    #[inline]
    fn shared(&mut self, identity: Option<Identity>, save: impl FnOnce(&mut Self)) {
        if identity.is_none_or(|identity| self.seen.insert(identity)) {
            save(self);
        }
    }
}
