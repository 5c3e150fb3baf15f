//! Turns what a machine is given and issues into records.

use super::claims::ClaimsMade;
use super::codec::Chain;
use super::record::{CallName, Reach, Record, ReuseMark, Switch};
use super::sharing::Sharing;
use super::snapshot::{Contents, Head, State, Traits};
use super::{Journal, Start, kept_value};
use flowgraph::capability::{Answer, CallKind, Effect, Request};
use flowgraph::node::Change;
use flowgraph::{Object, Text, Timestamp, Value};
use flowgraph_machine::machine::{
    Attempt, Command, End, Finding, Input, Machine, OpenRequest, Ticket, Timer,
};
use flowgraph_machine::plan::lineage::Keys;
use flowgraph_machine::report::Report;
use std::sync::Arc;

/// Writes the journal of one run, a [`Batch`] at a time.
#[derive(Default)]
pub struct JournalWriter {
    chain: Chain,
    sharing: Sharing,
    batch: Batch,
    awaited: foldhash::HashMap<Ticket, Awaited>,
    pub(crate) issued: u64,
    marks: Marks,
    pub(crate) claims: ClaimsMade,
    /// The keys that the last write counted for. The next often has the very same.
    last_keys: Option<(Keys, Value)>,
    /// Of the records since the last snapshot: see [`cost_to_replay`].
    pub(crate) cost: u64,
    pub(crate) has_snapshot: bool,
    /// The record of an end that is final.
    final_end: Option<Object>,
}

pub(super) const BYTES_PER_FUEL: u64 = 64;

/// The fuel that it takes to read and replay a record, beside the work that follows from it.
pub(super) fn cost_to_replay(record: &[u8]) -> u64 {
    32 + record.len() as u64 / BYTES_PER_FUEL
}

/// What a store does not have yet.
#[derive(Default)]
pub struct Batch {
    /// The new records, as they are stored.
    pub records: Vec<Vec<u8>>,
    /// The requests that have opened, each with the form that its answer must have.
    pub opened: Vec<(Request, Value)>,
    /// The ids of the requests that have closed.
    pub closed: Vec<Text>,
    /// The answers that people have given to those.
    pub answers: Vec<(Text, Answer)>,
    /// The numbers of the messages from the store's inbox that are now in the journal.
    pub letters_read: Vec<u64>,
}

/// What the first record says of how the run is driven.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// Mocks stand in for the capabilities.
    pub is_mocked: bool,
    /// Another system drives the run, and copies it to a store.
    pub is_stored: bool,
    /// Layers must see the completions of its calls.
    pub has_layers: bool,
}

impl Marks {
    pub(super) fn put_in(self, mut first_record: Object) -> Object {
        let marks =
            [("mocked", self.is_mocked), ("stored", self.is_stored), ("layers", self.has_layers)];
        first_record.extend(marks.into_iter().filter(|(_, holds)| *holds));
        first_record
    }
}

/// A command that waits for its input.
pub(super) struct Awaited {
    ticket: Ticket,
    open: Open,
    /// Whether the journal has it as sent or asked.
    pub(super) recorded: bool,
    /// Its place in the order of issue.
    pub(super) number: u64,
    /// How records name it, if it is a call.
    name: Option<CallName>,
}

enum Open {
    Call(Attempt),
    Timer(Timer),
    Request(OpenRequest),
}

flowgraph_machine::saved!(struct Awaited { ticket, open, recorded, number } skip { name });
flowgraph_machine::saved!(
    enum Open {
        Call(attempt),
        Timer(timer),
        Request(request),
    }
);

impl Awaited {
    pub(super) fn recorded_request(&self) -> Option<(Ticket, &OpenRequest)> {
        match &self.open {
            Open::Request(open) if self.recorded => Some((self.ticket, open)),
            _ => None,
        }
    }

    pub(super) fn into_command(self) -> Command {
        match self.open {
            Open::Call(attempt) => Command::Call(self.ticket, attempt),
            Open::Timer(timer) => Command::Timer(self.ticket, timer),
            Open::Request(open) => Command::Ask(self.ticket, open),
        }
    }
}

impl JournalWriter {
    /// Begins a journal.
    pub fn new(start: &Start, marks: Marks) -> Self {
        let mut writer = Self { marks, ..Self::default() };
        writer.chain.semantics = start.semantics;
        writer.seal(marks.put_in(start.to_stored()));
        for zone in &start.zones {
            writer.found(start.at, Finding::Zone(zone.clone()));
        }
        writer
    }

    /// The record that ends the journal of a run whose place the fork `by` takes.
    pub fn replaced(journal: &Journal, at: Timestamp, by: Text) -> Batch {
        Self::appended(journal, [Record::Replaced { at, by }])
    }

    /// The record that ends a run without a replay of its journal. It can be resumed as after a crash.
    pub fn ended_unreplayed(journal: &Journal, at: Timestamp, end: End) -> Batch {
        Self::ended_with_report(journal, at, end, journal.unreplayed_report())
    }

    /// The same for a run of which more is known.
    pub fn ended_with_report(journal: &Journal, at: Timestamp, end: End, report: Report) -> Batch {
        let (unsent, report) = (Vec::new(), report.into());
        Self::appended(journal, [Record::Ended { at, end, unsent, reach: Reach::Unknown, report }])
    }

    pub(super) fn appended(journal: &Journal, records: impl IntoIterator<Item = Record>) -> Batch {
        let mut writer = Self::after(journal);
        records.into_iter().for_each(|record| writer.write(record));
        writer.take_batch()
    }

    /// Goes on with a journal.
    pub(crate) fn after(journal: &Journal) -> Self {
        let ((chain, cost, first), header) = (journal.tail(), journal.header());
        let marks = Marks {
            is_mocked: header.is_mocked,
            is_stored: header.is_stored,
            has_layers: header.has_layers,
        };
        let has_snapshot = journal.has_snapshot();
        let mut writer = Self { chain, cost, marks, has_snapshot, ..Self::default() };
        if let Some(Value::Object(first)) = first {
            writer.sharing.shrink(0, first.clone());
        }
        writer
    }

    /// How many records it has given out in batches, or has gone on after.
    pub fn taken(&self) -> u64 {
        self.chain.length - self.batch.records.len() as u64
    }

    /// What the `journal_size` limit counts.
    #[inline]
    pub(crate) fn size(&self) -> u64 {
        self.chain.size
    }

    /// Whether it has something that a store lacks.
    #[inline]
    pub fn has_batch(&self) -> bool {
        let Batch { records, opened, closed, .. } = &self.batch;
        !records.is_empty() || !opened.is_empty() || !closed.is_empty()
    }

    /// All that has been written since the last batch.
    pub fn take_batch(&mut self) -> Batch {
        std::mem::take(&mut self.batch)
    }

    fn seal(&mut self, record: Object) {
        let record = self.sharing.shrink(self.chain.length, record);
        let record = self.chain.seal(&record);
        self.cost += cost_to_replay(&record);
        self.batch.records.push(record);
    }

    fn write(&mut self, record: Record) {
        if let Some(stored) = record.into_stored() {
            self.seal(stored);
        }
    }

    /// Takes note of a command, so that its input can be recorded. It may be `recorded` already.
    pub(crate) fn expect(&mut self, command: &Command, recorded: bool) {
        let (&ticket, open, name) = match command {
            Command::Call(ticket, attempt) => {
                let name = CallName::of(attempt, self.chain.semantics);
                (ticket, Open::Call(attempt.clone()), Some(name))
            }
            Command::Timer(ticket, timer) => (ticket, Open::Timer(timer.clone()), None),
            Command::Ask(ticket, open) => (ticket, Open::Request(open.clone()), None),
            Command::Abort(ticket) => {
                if let Some(Open::Request(open)) = self.awaited.remove(ticket).map(|it| it.open) {
                    self.batch.closed.push(open.request.id().into());
                }
                return;
            }
            Command::Notify(_) | Command::Resolved(..) => return,
        };
        self.issued += 1;
        self.awaited.insert(ticket, Awaited { ticket, open, recorded, number: self.issued, name });
    }

    /// Gives an expected command the place in the order of issue that it had in a replay.
    pub(crate) fn renumber(&mut self, ticket: Ticket, number: u64) {
        self.awaited.entry(ticket).and_modify(|awaited| awaited.number = number);
    }

    /// The place of an expected command in that order.
    pub(crate) fn number_of(&self, ticket: Ticket) -> Option<u64> {
        Some(self.awaited.get(&ticket)?.number)
    }

    /// Records an expected command that is about to be carried out.
    pub(crate) fn issue(&mut self, at: Timestamp, command: &Command) {
        match command {
            Command::Call(ticket, attempt) if attempt.call.effect != Effect::Read => {
                if let Some(Awaited { name: Some(name), recorded, .. }) =
                    self.awaited.get_mut(ticket)
                {
                    *recorded = true;
                    let (call, request) = (name.clone(), attempt.call.request.clone().into());
                    self.write(Record::Sent { at, call, request });
                }
            }
            Command::Ask(ticket, open) => {
                if let Some(awaited) = self.awaited.get_mut(ticket) {
                    // A fork may have added why it asks.
                    (awaited.open, awaited.recorded) = (Open::Request(open.clone()), true);
                }
                let id = open.request.id().into();
                self.write(Record::Asked { at, id, request: open.request_value() });
                self.open_in_store(open);
            }
            _ => {}
        }
    }

    /// Records the dedup keys that the call with this ticket counts for, if there are any.
    pub(crate) fn count_write(&mut self, machine: &Machine, ticket: Ticket) {
        let Some((write, address, numbers)) = machine.counted_write(ticket) else { return };
        self.last_keys.take_if(|(last, _)| !Arc::ptr_eq(last, numbers));
        let named = || (numbers.clone(), kept_value(&machine.keys_numbered(numbers)));
        let keys = self.last_keys.get_or_insert_with(named).1.clone();
        self.write(Record::Counted { at: machine.now(), write, address: address.clone(), keys });
    }

    pub(crate) fn void_write(&mut self, at: Timestamp, write: usize) {
        self.write(Record::Voided { at, write });
    }

    pub(crate) fn note_undoable(&mut self, at: Timestamp, note: Object) {
        self.write(Record::Undoable { at, note });
    }

    pub(crate) fn open_in_store(&mut self, open: &OpenRequest) {
        self.batch.opened.push((open.request.clone(), open.form()));
    }

    pub(crate) fn input(&mut self, at: Timestamp, input: &Input, reused: Option<ReuseMark>) {
        let awaited = input.ticket().and_then(|ticket| self.awaited.remove(&ticket));
        match awaited.as_ref().map(|awaited| &awaited.open) {
            Some(Open::Request(open)) => self.batch.closed.push(open.request.id().into()),
            Some(Open::Call(attempt)) => self.claims.note(attempt, input),
            _ => {}
        }
        let record = match (input.clone(), awaited.map(|it| (it.open, it.name))) {
            (Input::Finished(_, reply), Some((Open::Call(attempt), Some(call)))) => {
                let is_model = attempt.call.kind == CallKind::Model;
                let usage = reply.as_ref().ok().filter(|_| is_model).and_then(|it| it.get("usage"));
                let usage = usage.cloned().unwrap_or_default();
                Record::Result { at, call, reply, usage, reused }
            }
            (Input::Interrupted(_, doubtful), Some((_, Some(call)))) => {
                Record::Interrupted { at, call, doubtful, reused }
            }
            (Input::Answered(_, answer), Some((Open::Request(open), _))) => {
                let id = Text::from(open.request.id());
                if reused.is_none() {
                    self.batch.answers.push((id.clone(), answer.clone()));
                }
                Record::Answer { at, id, answer, reused }
            }
            (Input::Fired(_), Some((Open::Timer(timer), _))) => {
                Record::Timer { at, id: timer.id, reused }
            }
            (Input::Fired(_), Some((Open::Request(open), _))) => {
                Record::Timer { at, id: open.request.id().into(), reused }
            }
            (Input::Message(message), _) => {
                self.batch.letters_read.extend(message.letter);
                Record::Message { at, message }
            }
            (Input::Resumed, _) => Record::Resumed { at },
            _ => return,
        };
        self.write(record);
    }

    pub(crate) fn found(&mut self, at: Timestamp, finding: Finding) {
        self.write(Record::Found { at, finding });
    }

    pub(crate) fn switch(&mut self, at: Timestamp, switch: Switch) {
        self.chain.semantics = switch.semantics;
        self.write(Record::Switched { at, switch });
    }

    /// For a journal that has been computed anew, of which others hold a part with perhaps other
    /// bytes. `unshared` are the last records that it has given out, which a store lacks. They, and
    /// the record that it writes next, no longer depend on the bytes before them.
    pub fn detach_from_copies(&mut self, unshared: &mut [Vec<u8>]) {
        let mut chain = self.chain.clone();
        chain.length = self.taken().saturating_sub(unshared.len() as u64);
        if chain.length > 0 {
            chain.start_again();
            for record in unshared.iter_mut().chain(&mut self.batch.records) {
                if let Ok(resealed) = chain.reseal(record) {
                    *record = resealed;
                }
            }
        }
        self.chain.start_again();
    }

    pub(crate) fn continued(&mut self, at: Timestamp) {
        self.write(Record::Continued { at });
    }

    fn reach(&self, machine: &Machine, end: &End) -> Reach {
        match end.is_imposed() && self.chain.semantics.has(Change::RecordedFindings) {
            true => Reach::Counted { nodes: machine.nodes_reached(), units: machine.units_begun() },
            false => Reach::Unstated,
        }
    }

    pub(crate) fn undoing(&mut self, machine: &Machine, end: End, sent: Vec<Text>) {
        let reach = self.reach(machine, &end);
        self.write(Record::Undoing { at: machine.now(), end, sent, reach });
    }

    /// Whether it has the call with this ticket as sent.
    pub(crate) fn has_sent(&self, ticket: Ticket) -> bool {
        self.awaited.get(&ticket).is_some_and(|awaited| awaited.recorded)
    }

    pub(crate) fn end(&mut self, machine: &Machine, end: End, unsent: Vec<Text>) {
        let has = |change| self.chain.semantics.has(change);
        // The steps of an undo reach no node.
        let reach =
            if machine.has_begun_undo() { Reach::Unstated } else { self.reach(machine, &end) };
        let report = if has(Change::WholeOutcomes) { machine.report() } else { Report::default() };
        let is_final = end.status.is_final();
        let record = Record::Ended { at: machine.now(), end, unsent, reach, report: report.into() };
        if let Some(stored) = record.into_stored() {
            self.final_end = is_final.then(|| stored.clone());
            self.seal(stored);
        }
    }

    /// How many commands wait for their input.
    pub(crate) fn awaited(&self) -> usize {
        self.awaited.len()
    }

    /// How many of those are requests.
    pub(crate) fn awaited_requests(&self) -> usize {
        self.awaited.values().filter_map(Awaited::recorded_request).count()
    }

    /// The size of the record of a final end, once it has written that.
    pub(crate) fn size_of_final_end(&self) -> Option<u64> {
        self.final_end.clone().map(|record| Value::from(record).size())
    }

    /// Stands for all records so far. The machine has ended for good, or only waits.
    pub(crate) fn snapshot(&mut self, contents: &Contents<'_>) -> Vec<u8> {
        // No later record may refer to one that the snapshot stands for.
        (self.sharing, self.cost, self.has_snapshot) = (Sharing::default(), 0, true);
        let head =
            Head::new(contents.machine, self.chain.clone(), self.marks, self.final_end.take());
        if head.ended.is_some() {
            return head.seal(Traits::default(), Vec::new());
        }
        let mut open: Vec<_> = self.awaited.values().collect();
        open.sort_by_key(|awaited| awaited.number);
        let (traits, state) = State::bytes(contents, &self.claims, self.issued, open);
        head.seal(traits, state)
    }
}
