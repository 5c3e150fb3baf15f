//! A snapshot stands for the records so far, so that a resume need not replay them.
//!
//! It is only a cache. One that is damaged, or that another release has written, is not used, and
//! the whole journal is read in its place. Its bytes are a checksum, a [`Head`], and then the state:
//! the machine, what a fork may reuse, the claims and the open commands.

use super::claims::ClaimsMade;
use super::codec::{Chain, digest};
use super::writer::Awaited;
use super::{Marks, ReuseCache, Start};
use flowgraph::node::{Semantics, ZoneRules};
use flowgraph::{Array, Object, Text};
use flowgraph_machine::machine::{Machine, Setup};
use flowgraph_machine::saved::{Saved, Sink, Source, Writer};

const CHECKSUM_LENGTH: usize = 32;

/// What can be read of a snapshot without compiling its flow.
pub(super) struct Head {
    pub(super) chain: Chain,
    /// The first record, less the items and what a fork may reuse.
    pub(super) first: Object,
    pub(super) zones: Vec<ZoneRules>,
    /// The last record, if the run has ended for good. No state follows then.
    pub(super) ended: Option<Object>,
}

flowgraph_machine::saved!(struct Head { chain, first, zones, ended });

/// A run that only waits.
pub(super) struct State {
    pub(super) machine: Machine,
    pub(super) reuse: ReuseCache,
    pub(super) claims: ClaimsMade,
    /// In the order of their issue.
    pub(super) open: Vec<Awaited>,
}

/// A snapshot holds the inner state of the machine and of the kinds, so only its own release reads it.
fn release() -> (Semantics, Text) {
    (Semantics::CURRENT, env!("CARGO_PKG_VERSION").into())
}

impl Head {
    pub(super) fn new(
        machine: &Machine,
        chain: Chain,
        marks: Marks,
        ended: Option<Object>,
    ) -> Self {
        let setup = Setup { items: Array::new(), ..machine.setup().clone() };
        let start = Start::new(machine.flow().clone(), setup, machine.started());
        Self { chain, first: marks.put_in(start.to_stored()), zones: machine.zones(), ended }
    }

    /// The bytes of a snapshot that has this head and these bytes of a state.
    pub(super) fn seal(&self, state: &[u8]) -> Vec<u8> {
        let mut writer = Writer::default();
        release().save(&mut writer);
        self.save(&mut writer);
        let head = writer.finish();
        [digest(&[&head, state]).as_bytes(), &head, state].concat()
    }

    /// The head of a snapshot, and the bytes of its state.
    pub(super) fn open(snapshot: &[u8]) -> Option<(Self, &[u8])> {
        let (checksum, rest) = snapshot.split_at_checked(CHECKSUM_LENGTH)?;
        let mut source = Source::new(rest);
        let is_usable = digest(&[rest]).as_bytes() == checksum && source.load() == Some(release());
        let head = is_usable.then(|| source.load())??;
        Some((head, source.rest()))
    }
}

impl State {
    pub(super) fn bytes(
        machine: &Machine,
        reuse: &ReuseCache,
        claims: &ClaimsMade,
        open: &[&Awaited],
    ) -> Vec<u8> {
        let mut writer = Writer::default();
        machine.save(&mut writer);
        reuse.save(&mut writer);
        claims.save(&mut writer);
        writer.all(open.iter().copied());
        writer.finish()
    }

    pub(super) fn read(start: Start, bytes: &[u8]) -> Option<Self> {
        let mut source = Source::new(bytes);
        let machine = start.into_machine().0.load(&mut source)?;
        let (reuse, claims, open) = source.load()?;
        source.rest().is_empty().then_some(Self { machine, reuse, claims, open })
    }
}
