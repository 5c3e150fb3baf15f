//! A snapshot stands for the records so far, so that a resume need not replay them.
//!
//! It is only a cache. One that is damaged, or that another release has written, is not used, and
//! the whole journal is read in its place. Its bytes are the [`State`], a [`Head`] with the
//! state's checksum, the head's length, and the head's checksum.

use super::claims::ClaimsMade;
use super::codec::{Chain, digest};
use super::dormant::{Dormant, are_many};
use super::writer::Awaited;
use super::{Marks, ReuseCache, Start};
use flowgraph::node::{Semantics, ZoneRules};
use flowgraph::{Array, Object, Text};
use flowgraph_machine::machine::{Machine, Recorder, Setup};
use flowgraph_machine::saved::{Archive, Lazy, Saved, Sink, Source, Writer};
use std::sync::Arc;

const CHECKSUM_LENGTH: usize = 32;

/// What can be read of a snapshot without compiling its flow.
pub(super) struct Head {
    pub(super) chain: Chain,
    /// The first record, less the items and what a fork may reuse.
    pub(super) first: Object,
    pub(super) zones: Vec<ZoneRules>,
    /// The last record, if the run has ended for good. No state follows then.
    pub(super) ended: Option<Object>,
    pub(super) traits: Traits,
    checksum_of_state: Text,
}

flowgraph_machine::saved!(struct Head { chain, first, zones, ended, traits, checksum_of_state });

/// What a head tells of the state.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub(super) has_many_requests: bool,
    pub(super) has_trace: bool,
}

flowgraph_machine::saved!(struct Traits { has_many_requests, has_trace });

/// The trace that a replay has given. That of a live run will not do for a snapshot, since it has
/// each call when it was started, and a replay when it was issued.
#[derive(Default)]
pub struct ReplayedTrace {
    /// What has been recorded.
    pub recorder: Recorder,
    /// The [room](flowgraph_machine::machine::EventRoom) that its events have taken.
    pub size: u64,
}

/// What a session gives its journal for a snapshot.
pub(crate) struct Contents<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) reuse: &'a ReuseCache,
    pub(crate) dormant: Option<&'a Dormant>,
    /// A recorder with its [size](ReplayedTrace::size).
    pub(crate) trace: Option<(&'a Recorder, u64)>,
    /// The bytes that they were loaded from, if those may be added to.
    pub(crate) archive: Option<&'a Arc<Archive>>,
}

/// A run that only waits.
pub(super) struct State {
    pub(super) machine: Machine,
    pub(super) reuse: ReuseCache,
    pub(super) claims: ClaimsMade,
    /// How many commands have been issued.
    pub(super) issued: u64,
    /// The open commands that are not among the requests, in the order of their issue.
    pub(super) open: Vec<Awaited>,
    pub(super) requests: Dormant,
    pub(super) trace: Option<Lazy<(Recorder, u64)>>,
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
        let (first, zones) = (marks.put_in(start.to_stored()), machine.zones());
        let (traits, checksum_of_state) = Default::default();
        Self { chain, first, zones, ended, traits, checksum_of_state }
    }

    /// The bytes of a snapshot that has this head and these bytes of a state.
    pub(super) fn seal(self, traits: Traits, mut state: Vec<u8>) -> Vec<u8> {
        let mut writer = Writer::default();
        release().save(&mut writer);
        Self { traits, checksum_of_state: digest(&[&state]), ..self }.save(&mut writer);
        let head = writer.finish();
        state.extend(&head);
        state.extend((head.len() as u64).to_le_bytes());
        state.extend(digest(&[&head]).as_bytes());
        state
    }

    /// The head of a snapshot, and the length of its state, which it does not check.
    pub(super) fn read(snapshot: &[u8]) -> Option<(Self, usize)> {
        let (rest, checksum) = snapshot.split_last_chunk::<CHECKSUM_LENGTH>()?;
        let (rest, length) = rest.split_last_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        let (state, head) = rest.split_at(rest.len().checked_sub(length)?);
        let mut source = Source::new(head);
        let is_usable = digest(&[head]).as_bytes() == checksum && source.load() == Some(release());
        Some((is_usable.then(|| source.load())??, state.len()))
    }

    /// The head of a snapshot, and the bytes of its state.
    pub(super) fn open(mut snapshot: Vec<u8>) -> Option<(Self, Vec<u8>)> {
        let (head, length) = Self::read(&snapshot)?;
        snapshot.truncate(length);
        (digest(&[&snapshot]) == head.checksum_of_state).then_some((head, snapshot))
    }
}

impl State {
    /// `awaited` are the open commands but for the dormant ones, in the order of their issue.
    pub(super) fn bytes(
        contents: &Contents<'_>,
        claims: &ClaimsMade,
        issued: u64,
        awaited: Vec<&Awaited>,
    ) -> (Traits, Vec<u8>) {
        let (mut requests, mut open) = (contents.dormant.cloned().unwrap_or_default(), Vec::new());
        for awaited in awaited {
            match awaited.recorded_request() {
                Some((ticket, request)) => requests.insert(awaited.number, ticket, request.clone()),
                None => open.push(awaited),
            }
        }
        let mut writer = contents.archive.map(Archive::writer).unwrap_or_default();
        contents.machine.save(&mut writer);
        contents.reuse.save(&mut writer);
        claims.save(&mut writer);
        issued.save(&mut writer);
        writer.all(open.into_iter());
        requests.save(&mut writer);
        contents.trace.is_some().save(&mut writer);
        if let Some((recorder, size)) = contents.trace {
            writer.part(|writer| {
                recorder.save(writer);
                size.save(writer);
            });
        }
        let has_many_requests = are_many(requests.count());
        (Traits { has_many_requests, has_trace: contents.trace.is_some() }, writer.finish_archive())
    }

    pub(super) fn read(start: Start, archive: &Arc<Archive>) -> Option<Self> {
        let machine = start.into_machine().0;
        archive.read(|source| {
            let machine = machine.load(source)?;
            let (reuse, claims, issued, open, requests, trace) = source.load()?;
            Some(Self { machine, reuse, claims, issued, open, requests, trace })
        })
    }
}
