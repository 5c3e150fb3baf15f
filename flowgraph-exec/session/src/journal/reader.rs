//! From stored bytes to records.

use super::codec::{Chain, JournalError};
use super::record::{Header, Reach, Record};
use super::sharing;
use super::snapshot::{Head, Traits};
use super::start::{Start, run_context_of};
use super::writer::{BYTES_PER_FUEL, cost_to_replay};
use flowgraph::capability::RunContext;
use flowgraph::node::{Change, Environment, Semantics, ZoneRules};
use flowgraph::{Text, Value, Vocabulary};
use flowgraph_machine::machine::{End, Finding};
use flowgraph_machine::report::Outcome;
use flowgraph_machine::saved::Archive;
use std::sync::Arc;

/// The records of a run, as far as they have been read.
#[derive(Default)]
pub struct Journal {
    records: Vec<Record>,
    /// Each record as it is stored. A later one may refer to a large value in it.
    stored: Vec<Value>,
    chain: Chain,
    snapshot: Option<Base>,
    /// The fuel that it takes to replay the records, beside the machine's own work.
    cost: u64,
    /// What its flow is compiled with.
    vocabulary: Vocabulary,
}

/// The snapshot that a journal was read from. Its records then are the first and the later ones.
struct Base {
    /// How many records it stands for.
    length: u64,
    /// How many entries of `records` are from it.
    entries: usize,
    zones: Vec<ZoneRules>,
    traits: Traits,
    state: Arc<Vec<u8>>,
}

impl Journal {
    /// Reads a whole journal.
    pub fn read(bytes: &[Vec<u8>]) -> Result<Self, JournalError> {
        Self::read_exactly(bytes, bytes.len() as u64)
    }

    /// Reads a journal that is known to have `length` records.
    pub fn read_exactly(bytes: &[Vec<u8>], length: u64) -> Result<Self, JournalError> {
        let mut journal = Self::default();
        journal.extend(bytes)?;
        if journal.chain.length != length || journal.records.is_empty() {
            return Err(JournalError::Damaged(journal.chain.length));
        }
        Ok(journal)
    }

    /// Reads a snapshot and the records after it. `None` if it is of no use, and the whole journal
    /// must be read. The [start](Self::start) of such a journal has no items.
    pub fn after_snapshot(snapshot: impl Into<Vec<u8>>, later: &[Vec<u8>]) -> Option<Self> {
        let (Head { chain, first, zones, ended, traits, .. }, state) = Head::open(snapshot.into())?;
        let stored: Vec<Value> = [first].into_iter().chain(ended).map(Value::from).collect();
        let records = stored.iter().map(Record::from_stored).collect();
        let base = Base {
            length: chain.length,
            entries: stored.len(),
            zones,
            traits,
            state: state.into(),
        };
        let mut journal = Self { records, stored, chain, snapshot: Some(base), ..Self::default() };
        journal.extend(later).ok().map(|()| journal)
    }

    /// The [header](Self::header) of the journal that has this snapshot, unless that is of no use.
    pub fn header_in(snapshot: &[u8]) -> Option<Header> {
        let first = Record::from_stored(&Head::read(snapshot)?.0.first.into());
        if let Record::Start(header) = first { Some(header) } else { None }
    }

    /// Lets it compile a flow that uses plugins.
    #[must_use]
    pub fn with_vocabulary(self, vocabulary: &Vocabulary) -> Self {
        Self { vocabulary: vocabulary.clone(), ..self }
    }

    /// Fails if the run uses a plugin that its vocabulary lacks. It compiles nothing.
    pub fn check_plugins(&self) -> Result<(), JournalError> {
        let check = |first| super::plugins::check(first, &self.vocabulary);
        Ok(self.stored.first().map_or(Ok(()), check)?)
    }

    /// How many records the run has, with those that a snapshot stands for.
    pub fn length(&self) -> u64 {
        self.chain.length
    }

    /// What the `journal_size` limit counts, with the records that a snapshot stands for.
    pub fn whole_size(&self) -> u64 {
        self.chain.size
    }

    /// About how many bytes it was read from.
    pub fn size(&self) -> u64 {
        self.cost * BYTES_PER_FUEL + self.snapshot.as_ref().map_or(0, |it| it.state.len() as u64)
    }

    /// Whether it was read from a snapshot.
    pub fn has_snapshot(&self) -> bool {
        self.snapshot.is_some()
    }

    /// Whether a replay of it can give the run's whole trace.
    pub fn can_give_trace(&self) -> bool {
        self.snapshot.as_ref().is_none_or(|base| base.traits.has_trace)
    }

    /// The state in its snapshot. Only one with many requests is worth reading `lazily`.
    pub(super) fn archive(&self, lazily: bool) -> Option<Arc<Archive>> {
        let base = self.snapshot.as_ref()?;
        Archive::open(base.state.clone(), lazily && base.traits.has_many_requests)
    }

    fn stored_at(&self, number: u64) -> Option<&Value> {
        let (length, entries) = self.snapshot.as_ref().map_or((0, 0), |it| (it.length, it.entries));
        self.stored.get(usize::try_from(number.checked_sub(length)?).ok()?.checked_add(entries)?)
    }

    /// Adds the records that follow those that it has.
    pub fn extend(&mut self, bytes: &[Vec<u8>]) -> Result<(), JournalError> {
        self.records.reserve(bytes.len());
        self.stored.reserve(bytes.len());
        for record in bytes {
            let whole = sharing::restore(self.chain.open(record)?, |number| self.stored_at(number));
            self.cost += cost_to_replay(record);
            let whole = whole.ok_or(JournalError::Damaged(self.chain.length - 1))?;
            self.records.push(Record::from_stored(&whole));
            self.stored.push(whole);
        }
        Ok(())
    }

    /// The records, oldest first.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// What the first record says besides the flow. It is empty if there is no such record.
    pub fn header(&self) -> Header {
        match self.records.first() {
            Some(Record::Start(header)) => header.clone(),
            _ => Header::default(),
        }
    }

    /// The id that the run started with.
    pub(super) fn run_id(&self) -> &str {
        self.stored.first().and_then(|first| first["run"].as_str()).unwrap_or_default()
    }

    /// What the run's calls are told of it.
    pub fn run_context(&self) -> Option<RunContext> {
        run_context_of(self.stored.first()?)
    }

    /// What the run started from, with its flow compiled.
    pub fn start(&self) -> Result<Start, JournalError> {
        let unfit =
            || JournalError::Diverged { record: 0, fault: "its flow does not compile".into() };
        let first = self.stored.first().ok_or_else(unfit)?;
        let vocabulary = super::plugins::as_recorded(first, &self.vocabulary)?.ok_or_else(unfit)?;
        let mut start = Start::from_stored(first, &vocabulary).ok_or_else(unfit)?;
        let mut names = foldhash::HashSet::default();
        start.zones.extend(self.zones().filter(|zone| names.insert(zone.name())).cloned());
        Ok(start)
    }

    /// The graph and its stored sub-flows, as the first record has them.
    pub(super) fn graph_texts(&self) -> impl Iterator<Item = &str> {
        let flows = self.stored.first().into_iter().flat_map(|first| first["flows"].members());
        let graph = self.stored.first().map(|first| &first["graph"]);
        graph.into_iter().chain(flows.map(|(_, text)| text)).filter_map(Value::as_str)
    }

    fn zones(&self) -> impl Iterator<Item = &ZoneRules> {
        let found = self.records.iter().filter_map(|record| match record {
            Record::Found { finding: Finding::Zone(zone), .. } => Some(zone),
            _ => None,
        });
        self.snapshot.iter().flat_map(|base| &base.zones).chain(found)
    }

    /// This build's rules of each zone for which it has others.
    pub fn zone_updates(&self) -> Vec<ZoneRules> {
        let mut zones = Environment::default().zones;
        self.zones().for_each(|zone| zones.set(zone.clone()));
        zones.updates()
    }

    /// How the run has ended, unless it has been resumed since.
    pub fn end(&self) -> Option<&End> {
        if let [Record::Ended { end, .. }, ..] = self.since_end() { Some(end) } else { None }
    }

    /// The record of that end and those after it; none if it has no such end.
    pub(super) fn since_end(&self) -> &[Record] {
        let turn = self.records.iter().rposition(|record| {
            matches!(
                record,
                Record::Ended { .. }
                    | Record::Resumed { .. }
                    | Record::Continued { .. }
                    | Record::Salvaged { .. }
            )
        });
        let turn = turn.filter(|turn| matches!(self.records[*turn], Record::Ended { .. }));
        turn.map_or(&[], |end| &self.records[end..])
    }

    /// Whether it has an end that was recorded without a replay.
    pub fn has_ended_unreplayed(&self) -> bool {
        matches!(self.since_end(), [Record::Ended { reach: Reach::Unknown, .. }, ..])
    }

    /// The outcome of a run that has ended, with no trace. `None` too if the first release has
    /// ended it, since only a replay then gives its warnings and usage.
    pub fn outcome(&self) -> Option<Outcome> {
        let [Record::Ended { at, end, reach, report, .. }, later @ ..] = self.since_end() else {
            return None;
        };
        let is_whole = self.semantics().has(Change::WholeOutcomes)
            && !later.iter().any(|record| matches!(record, Record::Switched { .. }));
        let (run, elapsed) = (self.stored.first()?["run"].as_text()?, at.since(self.header().at));
        (is_whole || *reach == Reach::Unknown)
            .then(|| end.clone().outcome(run.clone(), (**report).clone(), elapsed))
    }

    /// The fork that has taken the run's place, if the run has not gone on since.
    pub fn replaced_by(&self) -> Option<&Text> {
        if let Some(Record::Replaced { by, .. }) = self.records.last() { Some(by) } else { None }
    }

    /// The semantics of its last record.
    pub fn semantics(&self) -> Semantics {
        self.chain.semantics
    }

    /// `stored`, followed by the further records of `recomputed`, which is the same journal as
    /// perhaps another release has computed it. `None` if it is that of another run.
    pub fn joined(
        stored: &[Vec<u8>],
        recomputed: &[Vec<u8>],
    ) -> Result<Option<Vec<Vec<u8>>>, JournalError> {
        if recomputed.starts_with(stored) {
            return Ok(Some(recomputed.to_vec()));
        }
        let further =
            recomputed.get(stored.len()..).filter(|_| stored.first() == recomputed.first());
        let Some(further) = further else { return Ok(None) };
        Self::read(recomputed)?;
        let mut chain = Self::read(stored)?.chain;
        let further = further.iter().map(|record| chain.reseal(record));
        stored.iter().cloned().map(Ok).chain(further).collect::<Result<_, _>>().map(Some)
    }

    /// What a writer needs to go on with it: its end, the cost of its records, and its first record
    /// if later ones can refer to that.
    pub(super) fn tail(&self) -> (Chain, u64, Option<&Value>) {
        (self.chain.clone(), self.cost, self.stored_at(0))
    }
}
