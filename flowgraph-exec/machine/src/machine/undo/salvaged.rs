//! The undo of a run that is not replayed. It goes by the [notes](super::notes) in its journal.

use super::log::{Doubt, UndoLog};
use super::notes::Noted;
use super::steps::{Undoing, not_undone};
use crate::machine::{Awaited, End, KeyedWrite, Machine};
use crate::report::{Report, UndoStatus, Warning};
use flowgraph::{Object, Text, Timestamp};
use foldhash::HashSet;

/// All that such an undo starts from.
pub struct SalvagedUndo<'a> {
    /// The end that the run is to have.
    pub end: End,
    /// Its warnings so far.
    pub report: &'a Report,
    /// What [`UndoNotes::interrupted`](super::UndoNotes::interrupted) gave.
    pub notes: Vec<&'a Object>,
    /// The writes whose dedup keys it keeps, unless it undoes them.
    pub writes: Vec<KeyedWrite>,
    /// Set if an undo had begun before. It then ends the id of each request about an undo call.
    pub round: Option<u64>,
}

impl Machine {
    /// Drops all that it has and waits for, and begins that undo. `None` if a note is not understood.
    pub fn begin_salvaged_undo(&mut self, at: Timestamp, undo: SalvagedUndo<'_>) -> Option<()> {
        let tickets = self.restore_ledger(&undo.writes);
        self.set_unreplayed_end(Some(undo.report));
        let (state, flow) = (&mut self.state, self.flow.tables());
        let (mut log, mut undoing) = (UndoLog::default(), Undoing::new(undo.end));
        for note in undo.notes {
            match Noted::read(note, flow, &tickets)? {
                Noted::Open(open) => _ = log.open.insert(open.write.name.clone(), *open),
                Noted::Completed(place, write) => _ = log.completed.insert(place, *write),
                Noted::Ended(record) => undoing.records.push(record),
            }
        }
        let warnings = &mut state.shared.warnings.all;
        for record in undoing.records.iter().filter(|it| it.status() != UndoStatus::Undone) {
            if !warnings.iter().any(|it| it.code() == "not_undone" && it.node() == record.node()) {
                warnings.push(not_undone(record));
            }
        }
        let places = log.open.values().map(|open| open.place).chain(log.completed.keys().copied());
        log.last_place = places.max().unwrap_or_default().min(u64::MAX / 2);
        log.undoing = Some(undoing);

        state.now = state.now.max(at);
        state.end = None;
        state.drop_work(flow, &HashSet::default());
        if let Some(round) = undo.round {
            state.flow_runs[state.root].suffix = format!("~{round}").into();
        }
        let asks_first = log.open.values().any(|open| open.doubt == Doubt::Open)
            || log.completed.values().any(|write| write.was_tried);
        state.undo = Some(log.into());
        if asks_first {
            state.take_first_steps(flow, &HashSet::default());
        } else {
            // A driver may come much later, and the first call's time limits count from then.
            state.set_timer(
                Timestamp::default(),
                "~undo".into(),
                &Text::default(),
                Awaited::Salvage,
            );
        }
        Some(())
    }

    /// Gives it the warnings of an end that was recorded without a replay, in place of earlier ones.
    pub fn set_unreplayed_end(&mut self, report: Option<&Report>) {
        let warnings = &mut self.state.shared.warnings.all;
        warnings.retain(|warning: &Warning| !Report::is_of_unreplayed_end(warning));
        warnings.extend(report.iter().flat_map(|report| &report.warnings).cloned());
    }
}
