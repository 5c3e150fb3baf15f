//! Feeds a journal to a new machine. It calls nothing.

use super::claims::ClaimsMade;
use super::dormant::Dormant;
use super::matching::{as_shown, is_same_request};
use super::pauses::{at_once, pause};
use super::record::{Reach, Record, SwitchPoint};
use super::snapshot::{ReplayedTrace, State};
use super::{Journal, JournalError, ReuseCache, Start};
use flowgraph::capability::RequestKind;
use flowgraph::node::Semantics;
use flowgraph::{Text, Timestamp};
use flowgraph_machine::machine::{Command, End, Input, Machine, Recorder, Ticket};
use flowgraph_machine::report::Waiting;
use flowgraph_machine::saved::{Archive, Lazy};
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// The most work that a replay does where no input follows, since it may be a loop that would never
/// end by itself.
const REPLAY_FUEL: usize = 128 * SLICE;
const SLICE: usize = 1024;
/// The fuel between two pauses, and what a record counts as.
const TURN: u64 = 4096;
const RECORD: u64 = 16;

/// A machine that is being given the records of a journal.
pub struct Replay {
    /// The machine, after the last record that it was given.
    pub machine: Machine,
    /// How the run has ended, as it was stored.
    pub end: Option<End>,
    pub(crate) reuse: ReuseCache,
    /// The commands that have had no input, by their number in the order of issue.
    pub(crate) open: BTreeMap<u64, Issued>,
    by_id: foldhash::HashMap<Text, u64>,
    by_ticket: foldhash::HashMap<Ticket, u64>,
    /// Open too, and older than each request in `open`.
    pub(crate) dormant: Dormant,
    /// What it was loaded from, while parts of that may be unread.
    pub(crate) archive: Option<Arc<Archive>>,
    trace: Option<Lazy<(Recorder, u64)>>,
    /// The ids of the commands that were aborted since the last input. Each may still have its record.
    withdrawn: foldhash::HashSet<Text>,
    pub(crate) issued: u64,
    /// The node after which the recorded work was interrupted.
    last_node: u64,
    /// Set if the work that follows from the last input is left to a later semantics.
    pub(crate) skips_last_work: bool,
    pub(crate) diverged: Option<JournalError>,
    pub(crate) claims: ClaimsMade,
    /// The machine's effort at which the replay pauses next.
    pause_at: u64,
    /// The record that it is at.
    place: usize,
}

/// A command that waits for its input.
#[derive(Clone)]
pub struct Issued {
    /// The command.
    pub command: Command,
    /// When the machine issued it.
    pub at: Timestamp,
    /// Whether the journal has it as sent or asked.
    pub recorded: bool,
    /// The one that computed it.
    pub(super) semantics: Semantics,
    /// Its place in the order of issue.
    pub(crate) number: u64,
}

/// What a replay comes across, in order.
pub enum Seen<'a> {
    /// The machine issues a command.
    Command(&'a Command),
    /// A command gets its input; `None` if it is aborted.
    Settled(&'a Issued, Option<&'a Input>),
    /// A person writes to an agent.
    Message,
    /// A run that had ended goes on.
    Resumed,
}

/// Is told all that a replay comes across.
pub type Watcher<'a> = &'a mut (dyn FnMut(&Machine, Seen<'_>) + Send);

impl Replay {
    /// A replay that has been given only the first record.
    pub fn new(start: Start) -> Self {
        let (machine, reuse) = start.into_machine();
        Self::of(machine, reuse)
    }

    /// One that stands at the journal's first record, or at its snapshot.
    pub fn before(journal: &Journal) -> Result<Self, JournalError> {
        let mut replay = Self::load(journal, false)?;
        replay.wake_all();
        Ok(Self { archive: None, trace: None, ..replay })
    }

    /// The same, but it reads of a snapshot only what it needs. Its [open](Self::open) commands lack
    /// the requests that no later record names.
    pub fn lazily_before(journal: &Journal) -> Result<Self, JournalError> {
        Self::load(journal, true)
    }

    fn load(journal: &Journal, lazily: bool) -> Result<Self, JournalError> {
        let start = journal.start()?;
        if !journal.has_snapshot() {
            return Ok(Self::new(start));
        }
        let archive = journal.archive(lazily);
        let state = archive.as_ref().and_then(|archive| State::read(start, archive));
        let State { machine, reuse, claims, issued, open, requests, trace } =
            state.ok_or_else(JournalError::unusable_snapshot)?;
        let mut replay =
            Self { claims, issued, dormant: requests, archive, trace, ..Self::of(machine, reuse) };
        for awaited in open {
            let (number, recorded) = (awaited.number, awaited.recorded);
            let command = awaited.into_command();
            if let Command::Call(ticket, _) = command {
                replay.machine.set_started(ticket, true);
            }
            replay.note_open(number, command, recorded);
        }
        Ok(replay)
    }

    /// The trace up to where it began, if its journal [can give one](Journal::can_give_trace).
    pub fn take_trace(&mut self) -> ReplayedTrace {
        let (recorder, size) = self.trace.take().map(Lazy::into_inner).unwrap_or_default();
        ReplayedTrace { recorder, size }
    }

    fn wake(&mut self, ticket: Ticket) {
        if let Some((number, open)) = self.dormant.take(ticket) {
            self.note_open(number, Command::Ask(ticket, open), true);
        }
    }

    /// Makes each dormant request one of its [open](Self::open) commands.
    pub fn wake_all(&mut self) {
        for ticket in Vec::from_iter(self.dormant.tickets()) {
            self.wake(ticket);
        }
    }

    fn of(machine: Machine, reuse: ReuseCache) -> Self {
        Self {
            machine,
            end: None,
            reuse,
            open: BTreeMap::new(),
            by_id: Default::default(),
            by_ticket: Default::default(),
            dormant: Dormant::default(),
            archive: None,
            trace: None,
            withdrawn: Default::default(),
            issued: 0,
            last_node: u64::MAX,
            skips_last_work: false,
            diverged: None,
            claims: ClaimsMade::default(),
            pause_at: TURN,
            place: 0,
        }
    }

    /// Replays a whole journal. `prepare` may turn on what the watcher wants to see.
    pub async fn run(
        journal: &Journal,
        prepare: impl FnOnce(&mut Machine),
        watcher: Watcher<'_>,
    ) -> Result<Self, JournalError> {
        let mut replay = Self::before(journal)?;
        prepare(&mut replay.machine);
        replay.feed_all(journal, watcher).await?;
        Ok(replay)
    }

    /// One that stands as late in the journal as it can, and the first record that it is to be given.
    /// It leaves out all that came before an undo without a replay.
    pub fn shortest(journal: &Journal) -> Result<(Self, usize), JournalError> {
        Self::shortest_or(journal, Self::before)
    }

    /// The same, [lazily](Self::lazily_before).
    pub fn shortest_lazily(journal: &Journal) -> Result<(Self, usize), JournalError> {
        Self::shortest_or(journal, Self::lazily_before)
    }

    fn shortest_or(
        journal: &Journal,
        before: fn(&Journal) -> Result<Self, JournalError>,
    ) -> Result<(Self, usize), JournalError> {
        let Some((from, _)) = journal.last_salvaged() else {
            return Ok((before(journal)?, 0));
        };
        let mut replay = Self::new(journal.start()?);
        for record in &journal.records()[..from] {
            if let Record::Switched { at, switch } = record {
                replay.machine.switch(*at, switch.semantics, switch.asks_before_writes);
            }
        }
        Ok((replay, from))
    }

    /// Finds how a run stands, with the [shortest](Self::shortest_lazily) replay.
    pub async fn to_present(journal: &Journal) -> Result<Self, JournalError> {
        let (mut replay, from) = Self::shortest_lazily(journal)?;
        replay.feed_records(journal.records(), from, &mut |_, _| {}).await?;
        replay.finish_unless_unreplayed(journal, &mut |_, _| {}).await;
        Ok(replay)
    }

    /// The same without the work that follows from the last record.
    pub(super) async fn to_last_record(journal: &Journal) -> Result<Self, JournalError> {
        let (mut replay, from) = Self::shortest(journal)?;
        replay.feed_records(journal.records(), from, &mut |_, _| {}).await?;
        while let Some(command) = replay.machine.next_command() {
            replay.note(command, &mut |_, _| {});
        }
        replay.whole()
    }

    pub(super) async fn feed_all(
        &mut self,
        journal: &Journal,
        watcher: Watcher<'_>,
    ) -> Result<(), JournalError> {
        self.feed_records(journal.records(), 0, watcher).await?;
        self.finish_unless_unreplayed(journal, watcher).await;
        Ok(())
    }

    /// Feeds the records from `from` on, up to its next pause. If it has paused, `from` is then the
    /// record to go on with.
    pub fn feed_turn(
        &mut self,
        journal: &Journal,
        from: &mut usize,
        watcher: Watcher<'_>,
    ) -> Poll<Result<(), JournalError>> {
        let context = &mut Context::from_waker(Waker::noop());
        let fed = pin!(self.feed_records(journal.records(), *from, watcher)).poll(context)?;
        if fed.is_pending() {
            *from = self.place;
            return Poll::Pending;
        }
        *from = journal.records().len();
        at_once(self.finish_unless_unreplayed(journal, watcher));
        Poll::Ready(Ok(()))
    }

    /// The last work of a run that was ended without a replay may be what has killed its processes.
    async fn finish_unless_unreplayed(&mut self, journal: &Journal, watcher: Watcher<'_>) {
        if !journal.has_ended_unreplayed() {
            self.finish_work(watcher).await;
        }
    }

    /// Does the work that follows from the last record.
    pub(crate) async fn finish_work(&mut self, watcher: Watcher<'_>) {
        self.machine.set_replaying(false);
        self.machine.set_last_unit(u64::MAX);
        self.last_node = u64::MAX;
        if self.diverged.is_none() {
            self.work(REPLAY_FUEL, None, watcher).await;
        }
    }

    /// Whether the work that follows from the journal's last input has left no trace, although it
    /// leads to more than a wait. That work is then no part of the run's past.
    pub(crate) async fn ends_before_work(journal: &Journal) -> Result<bool, JournalError> {
        let records = journal.records();
        let is_trace = |record: &Record| {
            !matches!(record, Record::Found { .. } | Record::Continued { .. })
                && !record.is_for_salvage()
                && !record.is_imposed_end()
        };
        let last = records.iter().rposition(is_trace).filter(|last| records[*last].is_input());
        let Some(last) = last else { return Ok(false) };
        let (mut replay, from) = Self::shortest(journal)?;
        replay.feed_records(&records[..=last], from, &mut |_, _| {}).await?;
        let issued_before = replay.issued;
        replay.finish_work(&mut |_, _| {}).await;
        let mut new = replay.open.range(issued_before + 1..);
        Ok(replay.machine.end().is_some()
            || replay.machine.has_work()
            || new.any(|(_, issued)| !matches!(issued.command, Command::Timer(..))))
    }

    /// Takes in what the records up to the next input say of the work that comes before them.
    fn look_ahead(&mut self, records: &[Record]) {
        let (mut last_node, mut last_unit) = (None, u64::MAX);
        // The beginning of an undo is an input, and also tells where the work before it has stopped.
        let next_input = records.iter().position(Record::is_input);
        for record in &records[..next_input.map_or(records.len(), |next| next + 1)] {
            let stop = match record {
                Record::Found { finding, .. } => {
                    self.machine.adopt(finding.clone());
                    None
                }
                // The run may have done some more before it would have started the next node.
                Record::Ended { reach: Reach::Counted { nodes, units }, .. }
                | Record::Undoing { reach: Reach::Counted { nodes, units }, .. } => {
                    last_unit = last_unit.min(*units);
                    Some(nodes.saturating_add(1))
                }
                Record::Switched { switch, .. } => match switch.point {
                    SwitchPoint::BeforeWork => Some(0),
                    SwitchPoint::AfterNode(node) => Some(node),
                    SwitchPoint::AfterWork => Some(u64::MAX),
                },
                _ => None,
            };
            last_node = last_node.or(stop);
        }
        self.machine.set_last_unit(last_unit);
        let is_last_work = next_input.is_none();
        let is_skipped = is_last_work && self.skips_last_work;
        self.last_node = if is_skipped { 0 } else { last_node.unwrap_or(u64::MAX) };
    }

    /// Leaves the work that follows from the last record undone.
    pub(crate) async fn feed_records(
        &mut self,
        records: &[Record],
        from: usize,
        watcher: Watcher<'_>,
    ) -> Result<(), JournalError> {
        let from = from.max(1);
        self.look_ahead(records.get(from..).unwrap_or_default());
        for (number, record) in records.iter().enumerate().skip(from) {
            self.place = number;
            self.machine.set_replaying(true);
            match record {
                Record::Sent { .. } | Record::Asked { .. } => {
                    self.work(usize::MAX, record.subject(), watcher).await
                }
                // The first release did not record how far the run had come.
                Record::Ended { reach: Reach::Unstated, .. } if record.is_imposed_end() => {
                    self.work(REPLAY_FUEL, None, watcher).await
                }
                Record::Start(_) | Record::Found { .. } | Record::NotUnderstood => {}
                Record::Ended { reach: Reach::Unknown, .. } | Record::Continued { .. } => {}
                Record::Replaced { .. } | Record::Salvaged { .. } => {}
                _ if record.is_for_salvage() => {}
                _ => self.work(usize::MAX, None, watcher).await,
            }
            self.pause_at = self.pause_at.saturating_sub(RECORD);
            if record.is_input() || matches!(record, Record::Switched { .. }) {
                self.look_ahead(&records[number + 1..]);
            }
            let Err(fault) = self.apply(record, &records[..number], watcher) else { continue };
            let diverged = JournalError::Diverged { record: number as u64, fault };
            // A final outcome is stored, and stands whatever a replay makes of the way there.
            match records.last() {
                Some(Record::Ended { end, .. }) if end.status.is_final() => {
                    self.end = Some(end.clone());
                    self.diverged = Some(diverged);
                    return Ok(());
                }
                _ => return Err(diverged),
            }
        }
        Ok(())
    }

    /// The commands that have had no input, in the order of their issue.
    pub fn open(&self) -> impl Iterator<Item = &Issued> {
        self.open.values()
    }

    /// The addresses of the open calls that have no record of having gone out.
    pub fn unsent(&self) -> Vec<Text> {
        let unrecorded = self.open().filter(|issued| !issued.recorded);
        unrecorded.filter_map(|issued| Some(issued.command.awaits()?.1.into())).collect()
    }

    /// The open requests, oldest first, then the timers.
    pub fn waiting(&self) -> Waiting {
        if self.machine.end().is_some() || self.end.is_some() {
            return Waiting::default();
        }
        let mut waiting: Vec<_> = self.open().filter_map(|it| it.command.waiting()).collect();
        waiting.sort_by_key(|it| it.deadline().filter(|_| it.kind() == RequestKind::Timer));
        Waiting::new(self.dormant.requests().by_age(), waiting)
    }

    /// Fails if only a part of the journal could be replayed.
    pub fn whole(mut self) -> Result<Self, JournalError> {
        match self.diverged.take() {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }

    /// Lets the machine do about `fuel` units of the work that is due, or until it has issued `wanted`.
    async fn work(&mut self, mut fuel: usize, wanted: Option<&str>, watcher: Watcher<'_>) {
        // Work with a bound has left no record, so no one may have checked its size.
        let is_new = fuel < usize::MAX;
        while fuel > 0
            && self.machine.nodes_reached() < self.last_node
            && !self.machine.is_at_last_unit()
            && !(is_new && self.machine.is_too_large(None))
        {
            let before = self.machine.effort();
            if before >= self.pause_at {
                self.pause_at = before + TURN;
                pause().await;
            }
            let has_more = self.machine.work_until(self.last_node, SLICE);
            let used = usize::try_from(self.machine.effort() - before).unwrap_or(usize::MAX);
            fuel = if has_more { fuel.saturating_sub(used.max(SLICE)) } else { 0 };
            while let Some(command) = self.machine.next_command() {
                watcher(&self.machine, Seen::Command(&command));
                self.note(command, watcher);
            }
            if wanted.is_some_and(|id| self.by_id.contains_key(id) || self.withdrawn.contains(id)) {
                return;
            }
        }
    }

    fn note(&mut self, command: Command, watcher: Watcher<'_>) {
        if let Command::Abort(ticket) = command {
            self.wake(ticket);
            let number = self.by_ticket.get(&ticket).copied();
            if let Some(aborted) = number.and_then(|number| self.take(number)) {
                watcher(&self.machine, Seen::Settled(&aborted, None));
                self.withdrawn.extend(aborted.command.awaits().map(|(_, id)| id.into()));
            }
        } else if command.awaits().is_some() {
            self.issued += 1;
            self.note_open(self.issued, command, false);
        }
    }

    fn note_open(&mut self, number: u64, command: Command, recorded: bool) {
        if let Some((ticket, id)) = command.awaits() {
            self.by_id.insert(id.into(), number);
            self.by_ticket.insert(ticket, number);
            let (at, semantics) = (self.machine.now(), self.machine.semantics());
            self.open.insert(number, Issued { command, at, recorded, semantics, number });
        }
    }

    fn take(&mut self, number: u64) -> Option<Issued> {
        let issued = self.open.remove(&number)?;
        let (ticket, id) = issued.command.awaits()?;
        self.by_id.remove(id);
        self.by_ticket.remove(&ticket);
        Some(issued)
    }

    /// The error says how the record differs from what the machine has computed.
    fn apply(
        &mut self,
        record: &Record,
        earlier: &[Record],
        watcher: Watcher<'_>,
    ) -> Result<(), String> {
        match record {
            Record::Ended { end, reach: Reach::Unknown, report, .. } => {
                self.machine.set_unreplayed_end(Some(report));
                self.end = Some(end.clone());
            }
            Record::Salvaged { at, salvaged } => {
                if self.end.take().is_some() {
                    watcher(&self.machine, Seen::Resumed);
                }
                self.claims = ClaimsMade::unknown(self.machine.flow().tables());
                let begun = salvaged.give_to(&mut self.machine, *at, earlier);
                begun.ok_or("the writes that it lists are not understood")?;
            }
            Record::Continued { at } => {
                watcher(&self.machine, Seen::Resumed);
                self.end = None;
                self.machine.set_unreplayed_end(None);
                self.machine.restart_deadline(*at);
            }
            Record::Ended { at, end, unsent, .. } => {
                for address in unsent {
                    if let Some(call) = self.by_id.get(address).and_then(|it| self.open.get_mut(it))
                    {
                        call.recorded = false;
                    }
                }
                // This ends a run that was cancelled, or that failed while a mocked call hung.
                self.machine.handle(*at, Input::Cancelled);
                self.end = Some(end.clone());
            }
            Record::Undoing { at, end, sent, .. } => {
                let is_sent = foldhash::HashSet::from_iter(sent);
                for issued in self.open.values_mut() {
                    if let Command::Call(_, attempt) = &issued.command {
                        issued.recorded &= is_sent.contains(&attempt.address);
                    }
                }
                self.machine.begin_undo(*at, end.clone(), sent);
            }
            Record::Resumed { at } => {
                watcher(&self.machine, Seen::Resumed);
                self.end = None;
                self.machine.handle(*at, Input::Resumed);
            }
            Record::Switched { at, switch } => {
                let at =
                    if switch.point == SwitchPoint::BeforeWork { self.machine.now() } else { *at };
                self.machine.switch(at, switch.semantics, switch.asks_before_writes);
            }
            Record::Found { .. } | Record::Replaced { .. } => {}
            _ if record.is_for_salvage() => {}
            Record::Message { at, message } => {
                watcher(&self.machine, Seen::Message);
                self.machine.handle(*at, Input::Message(message.clone()));
            }
            _ => return self.apply_to_command(record, watcher),
        }
        Ok(())
    }

    fn apply_to_command(&mut self, record: &Record, watcher: Watcher<'_>) -> Result<(), String> {
        let id = record.subject().ok_or("the record is not understood")?;
        let unexpected =
            || format!("nothing at `{id}` waits for a `{}` record", record.type_name());
        if !self.by_id.contains_key(id)
            && let Some((ticket, _)) = self.dormant.requests().get(id)
        {
            self.wake(ticket);
        }
        let Some(&number) = self.by_id.get(id) else {
            let announces = matches!(record, Record::Sent { .. } | Record::Asked { .. });
            return if announces && self.withdrawn.contains(id) {
                Ok(())
            } else {
                Err(unexpected())
            };
        };
        let issued = self.open.get_mut(&number).ok_or_else(unexpected)?;
        if !is_same_request(record, issued) {
            return Err(format!("the request at `{id}` is not the one that was recorded"));
        }
        if !issued.recorded && record.reused().is_none() {
            self.reuse.note_new(&issued.command, &self.machine);
        }
        let (at, input) = match (record, &mut issued.command) {
            (Record::Sent { .. }, Command::Call(..)) => {
                issued.recorded = true;
                return Ok(());
            }
            (Record::Asked { request, .. }, Command::Ask(_, open)) => {
                open.request = as_shown(request, &open.request);
                issued.recorded = true;
                return Ok(());
            }
            (Record::Result { at, reply, .. }, Command::Call(ticket, _)) => {
                (at, Input::Finished(*ticket, reply.clone()))
            }
            (Record::Interrupted { at, doubtful, .. }, Command::Call(ticket, _)) => {
                (at, Input::Interrupted(*ticket, *doubtful))
            }
            (Record::Answer { at, answer, .. }, Command::Ask(ticket, _)) => {
                (at, Input::Answered(*ticket, answer.clone()))
            }
            (Record::Timer { at, .. }, Command::Timer(ticket, _) | Command::Ask(ticket, _)) => {
                (at, Input::Fired(*ticket))
            }
            _ => return Err(unexpected()),
        };
        if let Some(entry) = record.reused().and_then(|mark| mark.entry) {
            self.reuse.use_up(entry);
        }
        if let Some(ticket) = input.ticket().filter(|_| record.reused().is_some()) {
            self.machine.note_reuse(ticket);
        }
        self.withdrawn.clear();
        let issued = self.take(number);
        if let (Input::Interrupted(ticket, false), Some(issued)) = (&input, &issued) {
            self.machine.set_started(*ticket, issued.recorded);
        }
        self.machine.handle(*at, input.clone());
        if let Some(issued) = &issued {
            if let Command::Call(_, attempt) = &issued.command {
                self.claims.note(attempt, &input);
            }
            watcher(&self.machine, Seen::Settled(issued, Some(&input)));
        }
        Ok(())
    }
}
