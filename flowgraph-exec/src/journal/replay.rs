//! Feeds a journal to a new machine. It calls nothing.

use super::ledger::{end_of, failure_of, names_of};
use super::start::time_of;
use super::{JournalError, Memo, Start};
use crate::machine::{Command, End, Input, Machine, Message, Ticket};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Text, Timestamp, Value};
use slotmap::SecondaryMap;
use std::collections::BTreeMap;

pub(crate) struct Replay {
    pub(crate) machine: Machine,
    pub(crate) started: Timestamp,
    pub(crate) memo: Memo,
    /// The commands that have had no input, in the order of their issue.
    pub(crate) open: BTreeMap<u64, Issued>,
    by_id: foldhash::HashMap<Text, u64>,
    by_ticket: SecondaryMap<Ticket, u64>,
    /// The ids of the commands that were aborted since the last input. Each may still have its record.
    withdrawn: foldhash::HashSet<Text>,
    issued: u64,
    /// How the run has ended, as it was stored.
    pub(crate) end: Option<End>,
    diverged: Option<JournalError>,
}

pub(crate) struct Issued {
    pub(crate) command: Command,
    #[cfg_attr(
        not(feature = "mock"),
        expect(dead_code, reason = "only recording a case reads it")
    )]
    pub(crate) at: Timestamp,
    /// Whether it has a `sent` or an `asked` record.
    pub(crate) recorded: bool,
}

/// What a replay comes across, in order.
pub(crate) enum Seen<'a> {
    Command(&'a Command),
    /// A command gets its input; `None` if it is aborted.
    Settled(&'a Issued, Option<&'a Input>),
    Message,
    Resumed,
}

type Watcher<'a> = &'a mut dyn FnMut(&Machine, Seen<'_>);

/// The most work that a replay does where no input follows, since it may be a loop that would never
/// end by itself. A run that is resumed after a cancel goes on from there, so this is part of the format.
const GLANCE: usize = 128 * SLICE;
const SLICE: usize = 1024;

impl Replay {
    pub(crate) fn new(start: Start) -> Self {
        Self {
            memo: Memo::from_value(&start.memo),
            machine: Machine::new(start.flow, start.setup, start.at),
            started: start.at,
            open: BTreeMap::new(),
            by_id: Default::default(),
            by_ticket: SecondaryMap::new(),
            withdrawn: Default::default(),
            issued: 0,
            end: None,
            diverged: None,
        }
    }

    /// `prepare` may turn on what the watcher wants to see.
    pub(crate) fn run(
        records: &[Value],
        prepare: impl FnOnce(&mut Machine),
        watcher: Watcher<'_>,
    ) -> Result<Self, JournalError> {
        let mut replay = Self::new(Start::first_of(records)?);
        prepare(&mut replay.machine);
        replay.feed(records, 0, watcher).map(|()| replay)
    }

    /// Goes on with the records from the number `from`.
    pub(crate) fn feed(
        &mut self,
        records: &[Value],
        from: usize,
        watcher: Watcher<'_>,
    ) -> Result<(), JournalError> {
        for (number, record) in records.iter().enumerate().skip(from.max(1)) {
            match record["type"].as_str() {
                Some("sent" | "asked") => self.settle(usize::MAX, Some(id_of(record)), watcher),
                _ if is_imposed(record) => self.settle(GLANCE, None, watcher),
                _ => self.settle(usize::MAX, None, watcher),
            }
            if let Err(fault) = self.apply(record, watcher) {
                // A final outcome is stored, and stands whatever a replay makes of the way there.
                let stored = records.last().and_then(end_of).filter(|end| end.status.is_final());
                let diverged = JournalError::Diverged { record: number as u64, fault };
                self.end = Some(stored.ok_or_else(|| diverged.clone())?);
                self.diverged = Some(diverged);
                return Ok(());
            }
        }
        self.settle(GLANCE, None, watcher);
        Ok(())
    }

    /// The open requests, oldest first, then the timers.
    pub(crate) fn waiting(&self) -> Vec<Request> {
        let open = self.open.values().filter(|_| self.machine.end().is_none());
        let mut waiting: Vec<_> = open.filter_map(|issued| issued.command.waiting()).collect();
        waiting.sort_by_key(|it| it.deadline().filter(|_| it.kind() == RequestKind::Timer));
        waiting
    }

    /// Fails if only a part of the journal could be replayed.
    pub(crate) fn whole(self) -> Result<Self, JournalError> {
        self.diverged.clone().map_or(Ok(self), Err)
    }

    /// Lets the machine do about `budget` units of the work that is due, or until it has issued `wanted`.
    fn settle(&mut self, mut budget: usize, wanted: Option<&str>, watcher: Watcher<'_>) {
        while budget > 0 {
            budget = if self.machine.work(SLICE) { budget - SLICE } else { 0 };
            while let Some(command) = self.machine.next_command() {
                watcher(&self.machine, Seen::Command(&command));
                if let Command::Abort(ticket) = command {
                    let aborted =
                        self.by_ticket.get(ticket).copied().and_then(|number| self.take(number));
                    aborted
                        .iter()
                        .for_each(|issued| watcher(&self.machine, Seen::Settled(issued, None)));
                    self.withdrawn.extend(
                        aborted.iter().filter_map(|issued| Some(issued.command.awaits()?.1.into())),
                    );
                } else if let Some((ticket, id)) = command.awaits() {
                    self.issued += 1;
                    self.by_id.insert(id.into(), self.issued);
                    self.by_ticket.insert(ticket, self.issued);
                    self.open.insert(
                        self.issued,
                        Issued { command, at: self.machine.now(), recorded: false },
                    );
                }
            }
            if wanted.is_some_and(|id| self.by_id.contains_key(id) || self.withdrawn.contains(id)) {
                return;
            }
        }
    }

    fn take(&mut self, number: u64) -> Option<Issued> {
        let issued = self.open.remove(&number)?;
        let (ticket, id) = issued.command.awaits()?;
        self.by_id.remove(id);
        self.by_ticket.remove(ticket);
        Some(issued)
    }

    fn apply(&mut self, record: &Value, watcher: Watcher<'_>) -> Result<(), String> {
        let (kind, at) = (
            record["type"].as_str().unwrap_or_default(),
            time_of(&record["at"]).unwrap_or_default(),
        );
        match kind {
            "ended" => return self.ended(record, at),
            "resumed" => {
                watcher(&self.machine, Seen::Resumed);
                self.end = None;
                self.machine.handle(at, Input::Resumed);
                return Ok(());
            }
            "message" => {
                let message =
                    Message::from_value(record, None).ok_or("a message is not understood")?;
                watcher(&self.machine, Seen::Message);
                self.machine.handle(at, Input::Message(message));
                return Ok(());
            }
            _ => {}
        }
        let id = id_of(record);
        if matches!(kind, "sent" | "asked")
            && !self.by_id.contains_key(id)
            && self.withdrawn.contains(id)
        {
            return Ok(());
        }
        let unexpected = || format!("nothing at `{id}` waits for a `{kind}` record");
        let number = *self.by_id.get(id).ok_or_else(unexpected)?;
        let issued = self.open.get_mut(&number).ok_or_else(unexpected)?;
        let same = match &issued.command {
            Command::Call(_, attempt) => {
                names_of(attempt).iter().all(|(key, value)| record[key.as_str()] == *value)
            }
            Command::Ask(_, open) => kind != "asked" || open.request_value() == record["request"],
            _ => true,
        };
        if !same {
            return Err(format!("the request at `{id}` is not the one that was recorded"));
        }
        let input = match (kind, &issued.command) {
            ("sent", Command::Call(..)) | ("asked", Command::Ask(..)) => {
                issued.recorded = true;
                return Ok(());
            }
            ("result", Command::Call(ticket, _)) => Input::Finished(
                *ticket,
                failure_of(&record["error"]).map_or_else(|| Ok(record["value"].clone()), Err),
            ),
            ("interrupted", Command::Call(ticket, _)) => {
                Input::Interrupted(*ticket, record["doubtful"] == true)
            }
            ("answer", Command::Ask(ticket, _)) => Input::Answered(
                *ticket,
                record["answer"].as_object().cloned().unwrap_or_default().into(),
            ),
            ("timer", Command::Timer(ticket, _) | Command::Ask(ticket, _)) => Input::Fired(*ticket),
            _ => return Err(unexpected()),
        };
        self.memo.spend(record["reused"]["entry"].as_u64());
        self.withdrawn.clear();
        let issued = self.take(number);
        self.machine.handle(at, input.clone());
        issued
            .iter()
            .for_each(|issued| watcher(&self.machine, Seen::Settled(issued, Some(&input))));
        Ok(())
    }

    fn ended(&mut self, record: &Value, at: Timestamp) -> Result<(), String> {
        for address in record["unsent"].elements().iter().filter_map(Value::as_str) {
            self.by_id
                .get(address)
                .and_then(|number| self.open.get_mut(number))
                .into_iter()
                .for_each(|call| call.recorded = false);
        }
        // This ends a run that was cancelled, or that failed while a mocked call hung.
        self.machine.handle(at, Input::Cancelled);
        self.end = Some(end_of(record).ok_or("the record of its end is not understood")?);
        Ok(())
    }
}

fn id_of(record: &Value) -> &str {
    [&record["address"], &record["id"], &record["request"]["id"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default()
}

/// Whether the record is an end that came from outside, at any point of the machine's work.
fn is_imposed(record: &Value) -> bool {
    record["type"] == "ended" && (record["status"] == "cancelled" || record["node"] == "")
}
