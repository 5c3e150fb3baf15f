//! The memory that a state holds. What is shared counts once.

use super::{Identity, Sink, identity_of_text, identity_of_value};
use flowgraph::{Text, Value};

/// A value up to this size has no part that is worth looking up.
const SMALL: u64 = 256;

/// What a part of a large value takes beyond its size: a wider slot, and the spare room of a list.
const SPARE: u64 = 16;

/// Counts bytes much as [`Value::size`] does.
#[derive(Default)]
pub struct Census {
    bytes: u64,
    visits: u64,
    seen: foldhash::HashSet<Identity>,
}

impl Census {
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
        self.visits += 1;
        if let Value::String(text) = value {
            return self.text(text);
        }
        self.shared(identity_of_value(value), |census| {
            let mut own = value.size();
            if own > SMALL {
                for part in value.elements().iter().chain(value.members().map(|(_, it)| it)) {
                    own =
                        own.saturating_sub(part.as_str().map_or(part.size(), |it| it.len() as u64));
                    census.add(SPARE);
                    census.value(part);
                }
            }
            census.add(own);
        });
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
