//! What a run that is set aside, or cancelled with no replay, must know of its writes: which dedup
//! keys they count for, and how to undo them.

use super::record::{Record, Salvaged};
use super::{Batch, Journal, JournalWriter, Replay, kept_keys_of, kept_value};
use flowgraph::capability::{KeptKeys, RunContext};
use flowgraph::{Text, Timestamp, Value};
use flowgraph_machine::machine::{
    Command, End, KeyedWrite, Machine, SalvagedUndo, UndoNotes, call_of_outcome_request,
};
use flowgraph_machine::report::Report;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// The writes of a run, as they stood at its last record.
#[derive(Default)]
pub struct Salvage {
    /// By number: the address of each write that counts for dedup keys, and those keys.
    counted: BTreeMap<usize, (Text, Value)>,
    /// The addresses of those that have no result.
    in_doubt: BTreeSet<Text>,
    notes: UndoNotes,
    /// The end that the run has put aside, if its undo has begun.
    end: Option<End>,
    /// Whether that undo began without a replay too, and has sent nothing.
    is_stalled: bool,
}

impl Salvage {
    /// Computes nothing. `None` if the records do not tell: a snapshot stands for some, or the first
    /// release has sent a write.
    pub fn from_records(journal: &Journal) -> Option<Self> {
        let from = match journal.last_salvaged() {
            Some((number, salvaged)) => number.checked_sub(salvaged.listed)?,
            None if !journal.has_loose_ends() => return Some(Self::default()),
            None if journal.has_snapshot() || journal.has_uncounted_writes() => return None,
            None => 0,
        };
        let mut salvage = Self::default();
        let mut last_at = HashMap::new();
        for record in &journal.records()[from..] {
            match record {
                Record::Counted { write, address, keys, .. } => {
                    salvage.counted.insert(*write, (address.clone(), keys.clone()));
                    salvage.in_doubt.insert(address.clone());
                    last_at.insert(address, write);
                }
                Record::Voided { write, .. } => _ = salvage.counted.remove(write),
                Record::Undoable { note, .. } => salvage.notes.add(note.clone()),
                Record::Sent { call, .. } => {
                    salvage.notes.note_sent(&call.address);
                    salvage.is_stalled = false;
                }
                Record::Result { call, reply: Ok(_), .. } => {
                    salvage.in_doubt.remove(&call.address);
                }
                Record::Answer { id, answer, .. } => {
                    let has_result =
                        ["value", "result"].iter().any(|it| answer.as_object().contains_key(it));
                    if let Some(address) = call_of_outcome_request(id).filter(|_| has_result) {
                        salvage.in_doubt.remove(address);
                    }
                }
                Record::Undoing { end, .. } => salvage.end = Some(end.clone()),
                Record::Salvaged { salvaged, .. } => {
                    salvage.in_doubt = salvaged.in_doubt.iter().cloned().collect();
                    salvage.end = Some(salvaged.end.clone());
                    salvage.is_stalled = true;
                }
                Record::Ended { unsent, .. } => {
                    for write in unsent.iter().filter_map(|address| last_at.get(address)) {
                        salvage.counted.remove(*write);
                    }
                    salvage.is_stalled = false;
                }
                Record::NotUnderstood => return None,
                _ => {}
            }
        }
        Some(salvage)
    }

    /// Replays the journal up to its last record. So it does only work that a process has lived
    /// through, and not what followed. `None` if that fails.
    pub async fn from_replay(journal: &Journal) -> Option<Self> {
        let replay = Replay::to_last_record(journal).await.ok()?;
        let machine = &replay.machine;
        let mut salvage = Self {
            notes: machine.all_undo_notes(&replay.unsent()),
            end: machine.end_after_undo().cloned(),
            ..Self::default()
        };
        let mut unsent = HashSet::new();
        for issued in replay.open() {
            match &issued.command {
                Command::Call(ticket, _) if !issued.recorded => _ = unsent.insert(*ticket),
                Command::Call(_, attempt) => _ = salvage.in_doubt.insert(attempt.address.clone()),
                Command::Ask(_, open) => {
                    let address = call_of_outcome_request(open.request.id());
                    salvage.in_doubt.extend(address.map(Text::from));
                }
                _ => {}
            }
        }
        let mut lists = HashMap::new();
        for (_, number, address, keys) in
            machine.counted_writes().filter(|it| !unsent.contains(&it.0))
        {
            let named = || kept_value(&machine.keys_numbered(keys));
            let keys = lists.entry(keys.as_ptr()).or_insert_with(named).clone();
            salvage.counted.insert(number, (address.clone(), keys));
        }
        Some(salvage)
    }

    /// Whether the run has writes to undo, or has begun to undo them.
    pub fn has_undo_due(&self) -> bool {
        self.end.is_some() || self.notes.has_due()
    }

    /// Whether it has begun such an undo before, and has come to no call in that.
    pub fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    /// The dedup keys of the writes that have taken effect, or may have.
    pub fn kept_keys(&self, run: &str, context: &RunContext) -> Vec<KeptKeys> {
        self.keys_where(run, context, |_| true)
    }

    /// Those of the writes that have a result.
    pub fn written_keys(&self, run: &str, context: &RunContext) -> Vec<KeptKeys> {
        self.keys_where(run, context, |address| !self.in_doubt.contains(address))
    }

    fn keys_where(
        &self,
        run: &str,
        context: &RunContext,
        is_wanted: impl Fn(&Text) -> bool,
    ) -> Vec<KeptKeys> {
        let wanted = self.counted.values().filter(|(address, _)| is_wanted(address));
        kept_keys_of(run, context, wanted.flat_map(|(_, keys)| keys.elements()))
    }

    /// The warnings of a run that has given its other keys back. With `is_undoing`, they leave out the
    /// writes that it is going to ask a person about.
    pub fn report(&self, run: &str, is_undoing: bool) -> Report {
        let asked: HashSet<_> = self.notes.writes_in_doubt().filter(|_| is_undoing).collect();
        let is_in_doubt =
            |address: &Text| self.in_doubt.contains(address) && !asked.contains(address);
        let in_doubt = self.keys_where(run, &RunContext::default(), is_in_doubt);
        // An item that has a write with a result keeps its key in any case.
        let written = self.written_keys(run, &RunContext::default());
        let written: HashSet<_> = written.iter().flat_map(claims_and_keys).collect();
        let keys = in_doubt.iter().flat_map(claims_and_keys).filter(|it| !written.contains(it));
        let keys: Vec<_> = keys.map(|(_, key)| key).collect();
        Report::unknown().keeping_keys_in_doubt(run, &keys)
    }

    /// The records that begin the undo. The run then gives `end`, unless it has put another aside.
    pub fn begin_undo(&self, journal: &Journal, at: Timestamp, end: End) -> Batch {
        let counted = self.counted.iter().map(|(write, (address, keys))| Record::Counted {
            at,
            write: *write,
            address: address.clone(),
            keys: keys.clone(),
        });
        let notes = self.notes.interrupted().into_iter().map(|note| Record::Undoable { at, note });
        let mut records: Vec<_> = counted.chain(notes).collect();
        let salvaged = Salvaged {
            end: self.end.clone().unwrap_or(end),
            report: self.report(journal.run_id(), true),
            listed: records.len(),
            in_doubt: self.in_doubt.iter().cloned().collect(),
            round: self.end.is_some().then(|| journal.length()),
        };
        records.push(Record::Salvaged { at, salvaged: salvaged.into() });
        JournalWriter::appended(journal, records)
    }
}

fn claims_and_keys(kept: &KeptKeys) -> impl Iterator<Item = (&str, &str)> {
    kept.keys().iter().map(|key| (kept.context().idempotency_key(), key.as_str()))
}

impl Salvaged {
    /// Has the machine begin that undo. `earlier` are the records before this one.
    pub(super) fn give_to(
        &self,
        machine: &mut Machine,
        at: Timestamp,
        earlier: &[Record],
    ) -> Option<()> {
        let (run, context) = (machine.setup().run_id.clone(), machine.setup().context.clone());
        let (mut notes, mut writes) = (Vec::new(), Vec::new());
        let mut lists = HashMap::<_, Arc<[KeptKeys]>>::new();
        for record in &earlier[earlier.len().checked_sub(self.listed)?..] {
            match record {
                Record::Undoable { note, .. } => notes.push(note),
                Record::Counted { write, address, keys, .. } => {
                    let read = || kept_keys_of(&run, &context, keys.elements()).into();
                    let keys = lists.entry(keys.elements().as_ptr()).or_insert_with(read).clone();
                    writes.push(KeyedWrite { number: *write, address: address.clone(), keys });
                }
                _ => return None,
            }
        }
        let (end, report, round) = (self.end.clone(), &self.report, self.round);
        machine.begin_salvaged_undo(at, SalvagedUndo { end, report, notes, writes, round })
    }
}

impl Journal {
    /// Whether an end without a replay may leave it with dedup keys to give back or writes to undo.
    pub fn has_loose_ends(&self) -> bool {
        self.has_keys() || self.mentions_undo()
    }

    /// What the outcome has beside its end, if the run is ended with no [`Salvage`].
    pub fn unreplayed_report(&self) -> Report {
        let report =
            if self.has_undo() { Report::unknown().not_undone() } else { Report::unknown() };
        if self.has_keys() { report.keeping_all_keys(self.run_id()) } else { report }
    }

    /// The last beginning of an undo without a replay, and its place among the records at hand.
    pub fn last_salvaged(&self) -> Option<(usize, &Salvaged)> {
        self.records().iter().enumerate().rev().find_map(|(number, record)| match record {
            Record::Salvaged { salvaged, .. } => Some((number, &**salvaged)),
            _ => None,
        })
    }
}
